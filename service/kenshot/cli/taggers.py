"""What answers for `kenshot tag`: a server, or a model in this process."""

import contextlib
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kenshot.cli.batches import Send
from kenshot.cli.remote import Json, Remote, episode_path
from kenshot.cli.terminal import counted, progress, remark
from kenshot.errors import InvalidError
from kenshot.images.labelled import read_collection
from kenshot.images.picture import Picture

_ENROLLED_AT_ONCE = 64


@dataclass(frozen=True)
class Answering:
    labels: list[str]
    send: Send[Json]


@dataclass(frozen=True)
class Question:
    threshold: float | None
    scorer: str | None
    crop: str | None


@contextlib.contextmanager
def on_server(remote: Remote, episode_id: str, question: Question) -> Iterator[Answering]:
    path = episode_path(episode_id)

    def send(batch: Sequence[Picture]) -> list[Json]:
        files = [("images", ("picture", picture.read())) for picture in batch]
        answers = remote.insist("POST", f"{path}/queries", params=vars(question), files=files)
        return list(answers["results"])

    with remote:
        yield Answering(list(remote.call("GET", path)["labels"]), send)


@contextlib.contextmanager
def in_process(examples: Path, question: Question) -> Iterator[Answering]:
    pictures = read_collection(examples).pictures
    if not (labelled := [picture for picture in pictures if picture.label is not None]):
        raise InvalidError("no_pictures", f"{examples} has no folder of pictures for any label.")
    if loose := len(pictures) - len(labelled):
        remark(f"Left out {counted(loose, 'example')} that lay in no label's folder.")
    remark("Loading the model…")
    from kenshot import Tagger

    # A zip goes whole, since it may be an export.
    whole, pieces = (examples, []) if zipfile.is_zipfile(examples) else ((), labelled)
    with Tagger(whole, **vars(question)) as tagger:
        with progress("Learning", len(pieces)) as bar:
            for start in range(0, len(pieces), _ENROLLED_AT_ONCE):
                tagger.enrol(piece := pieces[start : start + _ENROLLED_AT_ONCE])
                bar.update(len(piece))

        def send(batch: Sequence[Picture]) -> list[Json]:
            return [result.model_dump(exclude_unset=True) for result in tagger.tag(batch)]

        yield Answering(list(tagger.episode.labels), send)
