"""Kenshot inside a program or a notebook: one episode, with the API's answers and no server."""

import asyncio
import contextlib
import io
import logging
import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Coroutine, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypeVar, get_args

from PIL import Image, ImageOps

from kenshot.episodes.exports import Index
from kenshot.episodes.labels import (
    LabelSettings,
    LabelUpdate,
    LabelWrites,
    checked,
    described_by_name,
)
from kenshot.episodes.options import EpisodeSettings, QueryOptions, completed
from kenshot.episodes.results import ChangeInfo, EpisodeInfo, LabelInfo, Sample, ValidationPicture
from kenshot.episodes.review import Report, Tuning
from kenshot.episodes.samples import SampleOrder
from kenshot.episodes.service import Service
from kenshot.errors import SetupError
from kenshot.images.labelled import Collection, list_collection
from kenshot.images.labels import LabelFrom
from kenshot.images.picture import Picture
from kenshot.images.zips import open_zip
from kenshot.runtime.caching_encoder import CachingEncoder
from kenshot.runtime.encoder import Encoder
from kenshot.settings import Settings
from kenshot.stores.store import Key
from kenshot.tagging.answers import DEFAULT_TOP_K, Result
from kenshot.tagging.detections import DEFAULT_MAX_OBJECTS, Detection, DetectionOptions
from kenshot.tagging.tuning import Target

log = logging.getLogger(__name__)

T = TypeVar("T")
Source: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | Picture | Iterable[Source]"
"""A picture file, a folder, a zip, a file's bytes, a Pillow image, or a list of those."""


_KEY = Key("default", "tagger")


class Tagger:
    """Labels pictures from a few examples or words, in this process.

    A call that writes gives the id of its change, for `undo`, or None if it altered nothing.
    Its workers and its temporary folder go when it is closed or collected, or Python exits.
    """

    def __init__(
        self,
        examples: Source = (),
        *,
        words: str | Iterable[str] = (),
        describe_by_name: bool = False,
        multi_label: bool | None = None,
        threshold: float | None = None,
        scorer: str | None = None,
        crop: str | None = None,
        model: str | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        workers: int | None = None,
        label_from: LabelFrom | None = None,
        zip_encoding: str | None = None,
        cache: bool = False,
    ) -> None:
        """`examples` is a folder or a zip with a folder per label, or an export.

        Each of `words` is a label that its own text describes. Their first use fetches the model's
        text half.

        `label_from` and `zip_encoding` are as in the API, and hold for all that it is given. With
        `cache`, pictures' features are kept in the cache folder for later runs.
        """
        self._reader = _Reader(label_from, zip_encoding)
        given = {"threshold": threshold, "scorer": scorer, "crop": crop, "multi_label": multi_label}
        stated = EpisodeSettings.model_validate({k: v for k, v in given.items() if v is not None})
        parts, export = list(_parts(examples)), _export_at(examples)
        pictures, words = (
            list(self._reader.labelled(parts)),
            [words] if isinstance(words, str) else words,
        )
        labels = LabelWrites(described_by_name(words) + _labels_in(parts), describe_by_name)
        settings = Settings.load(model=model, device=device, workers=workers)
        background = _BackgroundService(settings, CachingEncoder if cache else Encoder)
        self._close = weakref.finalize(self, background.close)
        self._service, self._call = background.service, background.call
        try:
            create = self._service.enrolment.create
            self._call(create(*_KEY, stated.stated(), pictures, export, labels))
        except BaseException:
            self.close()
            raise

    @property
    def episode(self) -> EpisodeInfo:
        """Its labels and settings."""
        return self._call(self._service.catalogue.episode(_KEY))

    @property
    def labels(self) -> list[LabelInfo]:
        """Each with its count of examples, its descriptions and its metadata."""
        return self._call(self._service.catalogue.labels(_KEY, "", sys.maxsize)).items

    def write_label(
        self,
        label: str,
        *,
        descriptions: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> str | None:
        """Makes or updates a label. What is left out stays as it is.

        With `descriptions` it needs no example. Its `metadata` comes back in its answers.
        """
        updates = checked(
            [LabelSettings(label=label, descriptions=descriptions, metadata=metadata)]
        )
        return self._call(self._service.enrolment.write_labels(_KEY, updates)).change

    def enrol(
        self,
        *pictures: Source,
        label: str | None = None,
        crop: str | None = None,
        describe_by_name: bool = False,
    ) -> str | None:
        """Adds examples, under `label` or else their folders' names: all, or none if any is bad."""
        read = self._reader.labelled if label is None else self._reader.unlabelled
        parts = list(_parts(pictures))
        supports = completed(read(parts), label, crop)
        labels = LabelWrites([] if label else _labels_in(parts), describe_by_name)
        return self._call(self._service.enrolment.add(_KEY, supports, labels=labels)).change

    def replace(self, examples: Source) -> str | None:
        """Makes its labels and examples those of a folder or a zip, or all of it an export's.

        Only new pictures are encoded.
        """
        parts, export = list(_parts(examples)), _export_at(examples)
        pictures, labels = list(self._reader.labelled(parts)), LabelWrites(_labels_in(parts))
        return self._call(
            self._service.enrolment.replace(_KEY, {}, pictures, export, labels)
        ).change

    def add_samples(self, *pictures: Source, crop: str | None = None) -> str | None:
        """Adds unlabelled pictures like those to be tagged: all, or none if any is bad."""
        samples = completed(self._reader.unlabelled(pictures), None, crop)
        return self._call(self._service.enrolment.add_samples(_KEY, samples)).change

    def samples(
        self, limit: int = 10, order: SampleOrder | None = None, label: str | None = None
    ) -> list[Sample]:
        """With their present answers: those whose label would help most, or a label's likeliest."""
        order = order or ("useful" if label is None else "likeliest")
        return self._call(self._service.samples.page(_KEY, order, "", limit, label)).items

    def label_sample(self, sample_id: str, label: str) -> str | None:
        """Makes it an example."""
        return self._call(self._service.samples.label(_KEY, [sample_id], label)).change

    def tag(
        self,
        *pictures: Source,
        threshold: float | None = None,
        crop: str | None = None,
        top_k: int = DEFAULT_TOP_K,
    ) -> list[Result]:
        """A result for each picture, in order. A bad picture's has an `error` and no `label`."""
        options = QueryOptions(threshold=threshold, top_k=top_k)
        queries = completed(self._reader.unlabelled(pictures), None, crop)
        classify = self._service.classification.classify
        return self._call(classify(_KEY, queries, options.threshold, top_k=options.top_k)).results

    def find(
        self,
        *pictures: Source,
        threshold: float | None = None,
        crop: str | None = None,
        max_objects: int = DEFAULT_MAX_OBJECTS,
    ) -> list[Detection]:
        """The `objects` in each picture, in order. A bad picture has an `error` and none."""
        options = DetectionOptions(threshold=threshold, max_objects=max_objects)
        queries = completed(self._reader.unlabelled(pictures), None, crop)
        detect = self._service.finding.detect
        return self._call(detect(_KEY, queries, options.threshold, options.max_objects)).results

    def add_validation(
        self, *pictures: Source, label: str | None = None, crop: str | None = None
    ) -> str | None:
        """Keeps labelled pictures for `report` and `tune` to measure on. None is learned from."""
        read = self._reader.labelled if label is None else self._reader.unlabelled
        validation = completed(read(pictures), label, crop)
        return self._call(self._service.enrolment.add_validation(_KEY, validation)).change

    @property
    def validation(self) -> list[ValidationPicture]:
        """The validation pictures that it keeps."""
        return self._call(self._service.catalogue.validation(_KEY, None, "", sys.maxsize)).items

    def report(self) -> Report:
        """How well it works, and what would improve it."""
        return self._call(self._service.review.report(_KEY, None, None))

    def tune(
        self,
        *validation: Source,
        max_unknown_accepted: float | None = None,
        min_known_kept: float | None = None,
    ) -> Tuning:
        """Sets the threshold for one of the two targets, on labelled pictures or else its own."""
        target = Target(max_unknown_accepted, min_known_kept)
        pictures = list(self._reader.labelled(validation))
        return self._call(self._service.review.tune(_KEY, target, pictures, None, apply=True))

    @property
    def changes(self) -> list[ChangeInfo]:
        """Those of the last hour, the newest first."""
        return self._call(self._service.changes.page(_KEY, "", sys.maxsize)).items

    def undo(self, change: str) -> str | None:
        """Puts back what it altered, unless a later change has touched the same things."""
        return self._call(self._service.changes.undo(_KEY, change)).change

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes a new zip, which a `Tagger` or a server takes back."""
        with Path(path).open("xb") as file:
            self._call(self._service.catalogue.export(_KEY, file))

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _BackgroundService:
    """On an event loop of its own, since the caller may be inside one already.

    Its episodes are in a temporary folder, whatever store the settings name.
    """

    def __init__(self, settings: Settings, encoder_class: type[Encoder]) -> None:
        self._encoder_class = encoder_class
        self._opened: Future[Service] = Future()
        self._closing: Future[None] = Future()
        # A daemon, or Python would wait for it before running the exit handler that closes it.
        self._thread = threading.Thread(target=self._run, args=[settings], daemon=True)
        self._thread.start()
        try:
            self.service = self._opened.result()
        except BaseException:
            self._closing.set_result(None)
            raise

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        if self._closing.done():
            work.close()
            raise SetupError("closed", "This tagger has been closed. Make a new one.")
        outcome = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return outcome.result()
        finally:
            outcome.cancel()  # After Ctrl-C, the work should stop too.

    def close(self) -> None:
        self._closing.set_result(None)
        if threading.current_thread() is not self._thread:  # The collector runs in any thread.
            self._thread.join()

    def _run(self, settings: Settings) -> None:
        asyncio.run(self._serve(settings))

    async def _serve(self, settings: Settings) -> None:
        self._loop = asyncio.get_running_loop()
        async with contextlib.AsyncExitStack() as stack:
            try:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="kenshot-"))
                private = settings.model_copy(update={"data_dir": Path(folder), "redis_url": None})
                opening = Service.open(private, self._encoder_class, callers_wait=True)
                self._opened.set_result(await stack.enter_async_context(opening))
            except Exception as error:
                self._opened.set_exception(error)
            else:
                await asyncio.wrap_future(self._closing)


@dataclass(frozen=True)
class _Reader:
    label_from: LabelFrom | None
    zip_encoding: str | None

    def __post_init__(self) -> None:
        if self.label_from not in (None, *get_args(LabelFrom)):
            raise ValueError(f"label_from is one of {get_args(LabelFrom)}.")

    def labelled(self, source: Source) -> Iterator[Picture]:
        return self._pictures(source, wants_labels=True)

    def unlabelled(self, source: Source) -> Iterator[Picture]:
        """No folder's name is looked at, so none can be refused."""
        return self._pictures(source, wants_labels=False)

    def _pictures(self, source: Source, wants_labels: bool) -> Iterator[Picture]:
        for part in _parts(source):
            yield from self._at(part, wants_labels) if isinstance(part, Path) else [part]

    def _at(self, path: Path, wants_labels: bool) -> list[Picture]:
        collection = (
            list_collection(path, self.zip_encoding)
            if path.is_dir() or _is_zip(path)
            else Collection([Picture.of_file(path)], root=f"{path.parent}/")
        )
        if export := _export_at(path):
            collection = collection.labelled("folder")
        elif wants_labels:
            collection = collection.labelled(self.label_from)
        for stray in collection.strays:
            log.warning("%s is in no label's folder, and was left out.", stray.name)
        return [export.restore(each) if export else each for each in collection.pictures]


def _parts(source: Source) -> Iterator[Path | Picture]:
    if isinstance(source, str | os.PathLike):
        yield Path(source).expanduser()
    elif isinstance(source, Picture):
        yield source
    elif isinstance(source, bytes | Image.Image):
        data = source if isinstance(source, bytes) else _as_file(source)
        yield Picture("A picture", len(data), lambda: data, is_named=False)
    elif isinstance(source, Iterable) and not hasattr(source, "shape"):
        for part in source:
            yield from _parts(part)
    else:
        raise TypeError(
            f"A picture is a path, bytes or a Pillow image, not {type(source).__name__}. "
            "PIL.Image.fromarray takes an array."
        )


def _export_at(source: Source) -> Index | None:
    if not (isinstance(source, str | os.PathLike) and _is_zip(path := Path(source).expanduser())):
        return None
    with open_zip(path, str(path)) as archive:
        return Index.find(archive)


def _labels_in(parts: Iterable[Path | Picture]) -> list[LabelUpdate]:
    """What those that are exports say of their labels."""
    exports = filter(None, map(_export_at, parts))
    return [update for export in exports for update in export.label_updates()]


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _as_file(image: Image.Image) -> bytes:
    """TIFF holds every mode without loss, and the colour profile."""
    file = io.BytesIO()
    ImageOps.exif_transpose(image).save(file, "TIFF", compression="raw")
    return file.getvalue()
