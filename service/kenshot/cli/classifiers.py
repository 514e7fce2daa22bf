"""What answers for `kenshot tag`: an episode on a server, or a model right here."""

import contextlib
import functools
import hashlib
import itertools
import json
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kenshot.cli.batches import Reply, read_picture, send_batches, send_in_batches
from kenshot.cli.client import Client, Json, episode_path, without_none
from kenshot.cli.terminal import counted, progress, remark
from kenshot.errors import InvalidError
from kenshot.images.labelled import is_index, read_collection
from kenshot.images.picture import Picture

_AT_ONCE = 64


@dataclass(frozen=True)
class Classifier:
    name: str | None
    """One word that tells it from others, and stays when its examples change. None without any."""
    labels: list[str]
    multi_label: bool
    classify: Callable[[Iterable[Picture]], Iterator[tuple[Picture, Reply]]]
    describe: Callable[[], Json]
    """Gives all that its answers depend on."""
    words: Sequence[str] = ()
    """The labels that were given with --words."""


@contextlib.contextmanager
def on_server(client: Client, episode_id: str, options: Json, find: bool) -> Iterator[Classifier]:
    path = episode_path(episode_id)
    episode = client.call("GET", path)
    route = f"{path}/{'detections' if find else 'queries'}"
    # A library would push everything else out of the history, and stay on the server.
    params = options if find else options | {"keep": False}

    def send(batch: Sequence[Picture]) -> list[Json]:
        files = [("images", ("picture", picture.read())) for picture in batch]
        answers = client.call_with_retries("POST", route, params=params, files=files)
        return list(answers["results"])

    def describe() -> Json:
        lists = ["supports", "samples"] if episode["samples"] else ["supports"]
        stored = (each for name in lists for each in client.list_all(f"{path}/{name}"))
        examples = _digest((each.get("label"), each["sha256"], each["crop"]) for each in stored)
        model = client.call("GET", "v1/models")["model"]
        labels, settings = client.list_all(f"{path}/labels"), episode | without_none(options)
        return {"episode": episode_id, **_facts(model, examples, labels, settings)}

    classify = functools.partial(send_in_batches, send=send)
    yield Classifier(
        episode_id, list(episode["labels"]), episode["multi_label"], classify, describe
    )


@contextlib.contextmanager
def in_process(
    examples: Path | None, words: Sequence[str], reading: Json, options: Json, find: bool
) -> Iterator[Classifier]:
    """`reading` holds `label_from` and `zip_encoding`."""
    pictures = _examples_at(examples, reading) if examples else []
    # A zip goes whole, since it may be an export.
    whole, pieces = (examples, []) if examples and zipfile.is_zipfile(examples) else ((), pictures)
    remark("Loading the model…")
    from kenshot import Tagger
    from kenshot.settings import Settings

    with Tagger(whole, words=words, cache=True, **reading, **options) as tagger:
        unsent = iter(progress("Learning", pieces))
        while piece := list(itertools.islice(unsent, _AT_ONCE)):
            tagger.enrol(piece)

        def send(batch: Sequence[Picture]) -> list[Json]:
            checked = [replace(each, read=functools.partial(read_picture, each)) for each in batch]
            results = tagger.find(checked) if find else tagger.tag(checked)
            return [result.model_dump(exclude_unset=True) for result in results]

        def classify(queries: Iterable[Picture]) -> Iterator[tuple[Picture, Reply]]:
            rest = iter(queries)
            return send_batches(iter(lambda: list(itertools.islice(rest, _AT_ONCE)), []), send)

        def describe() -> Json:
            files = ((each.label, hashlib.sha256(each.read()).hexdigest()) for each in pictures)
            labels = (label.model_dump() for label in tagger.labels)
            return _facts(Settings.load().model, _digest(files), labels, episode.model_dump())

        episode = tagger.episode
        name = f"examples:{_digest([os.fspath(examples.resolve())])}" if examples else None
        yield Classifier(name, list(episode.labels), episode.multi_label, classify, describe, words)


def _examples_at(path: Path, reading: Json) -> list[Picture]:
    collection = read_collection(path, **reading)
    pictures = [picture for picture in collection.pictures if picture.label is not None]
    is_export = path.is_file() and any(map(is_index, collection.skipped))
    if not (pictures or is_export):  # An export may hold only descriptions.
        raise InvalidError(
            "no_pictures",
            f"{path} has no folder of pictures for any label. If each file's name is its "
            "label, add --label-from file.",
        )
    if collection.strays and not zipfile.is_zipfile(path):
        remark(f"Left out {counted(len(collection.strays), 'example')} in no label's folder.")
    return pictures


def _facts(model: str, examples: str, labels: Iterable[Json], settings: Json) -> Json:
    """What the episode does not use is None, as in a record that does not name it."""
    texts = [(each["label"], each["descriptions"]) for each in labels if each["descriptions"]]
    words = {
        "descriptions": _digest(texts) if texts else None,
        "--multi-label": settings["multi_label"] or None,
    }
    chosen = {f"--{name}": settings[name] for name in ("threshold", "scorer", "crop")}
    return {"model": model, "examples": examples, **words, **chosen}


def _digest(items: Iterable[object]) -> str:
    """The same in any order."""
    return hashlib.sha256("\n".join(sorted(map(json.dumps, items))).encode()).hexdigest()[:16]
