"""What answers for `kenshot tag`: an episode on a server, or examples and a model right here."""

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
from kenshot.images.labelled import read_collection
from kenshot.images.picture import Picture

_AT_ONCE = 64


@dataclass(frozen=True)
class Classifier:
    name: str
    """One word that tells it from others, and stays when its examples change."""
    labels: list[str]
    classify: Callable[[Iterable[Picture]], Iterator[tuple[Picture, Reply]]]
    describe: Callable[[], Json]
    """Gives all that its answers depend on."""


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
        return {"episode": episode_id, **_facts(model, examples, episode | without_none(options))}

    classify = functools.partial(send_in_batches, send=send)
    yield Classifier(episode_id, list(episode["labels"]), classify, describe)


@contextlib.contextmanager
def in_process(examples: Path, reading: Json, options: Json, find: bool) -> Iterator[Classifier]:
    """`reading` holds `label_from` and `zip_encoding`."""
    collection = read_collection(examples, **reading)
    if not (pictures := [picture for picture in collection.pictures if picture.label is not None]):
        raise InvalidError(
            "no_pictures",
            f"{examples} has no folder of pictures for any label. If each file's name is its "
            "label, add --label-from file.",
        )
    # A zip goes whole, since it may be an export.
    whole, pieces = (examples, []) if zipfile.is_zipfile(examples) else ((), pictures)
    if pieces and collection.strays:
        remark(f"Left out {counted(len(collection.strays), 'example')} in no label's folder.")
    remark("Loading the model…")
    from kenshot import Tagger
    from kenshot.settings import Settings

    with Tagger(whole, cache=True, **reading, **options) as tagger:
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
            return _facts(Settings.load().model, _digest(files), tagger.episode.model_dump())

        name = f"examples:{_digest([os.fspath(examples.resolve())])}"
        yield Classifier(name, list(tagger.episode.labels), classify, describe)


def _facts(model: str, examples: str, settings: Json) -> Json:
    chosen = {f"--{name}": settings[name] for name in ("threshold", "scorer", "crop")}
    return {"model": model, "examples": examples, **chosen}


def _digest(items: Iterable[object]) -> str:
    """The same in any order."""
    return hashlib.sha256("\n".join(sorted(map(json.dumps, items))).encode()).hexdigest()[:16]
