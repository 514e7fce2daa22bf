"""One episode, through the same use cases and with the same answers as the HTTP API."""

import os
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from kenshot.api.schemas.episodes import Episode, EpisodeSettings
from kenshot.api.schemas.queries import Answers, QueryOptions, Result
from kenshot.api.schemas.review import Report, Tuning
from kenshot.episodes.options import parse_crop
from kenshot.images.picture import Picture
from kenshot.notebook.background import BackgroundService
from kenshot.notebook.sources import Source, export_at, pictures_in
from kenshot.settings import Settings
from kenshot.stores.store import Key
from kenshot.tagging.answers import DEFAULT_TOP_K
from kenshot.tagging.tuning import Target

_KEY = Key("default", "tagger")


class Tagger:
    """Labels pictures from a few examples, in this process.

    Its workers and its temporary folder go when it is closed or collected, or Python exits.
    """

    def __init__(
        self,
        examples: Source = (),
        *,
        threshold: float | None = None,
        scorer: str | None = None,
        crop: str | None = None,
        model: str | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        workers: int | None = None,
    ) -> None:
        """`examples` is a folder or a zip with a folder per label, or an export."""
        given = {"threshold": threshold, "scorer": scorer, "crop": crop}
        stated = EpisodeSettings.model_validate({k: v for k, v in given.items() if v is not None})
        pictures, export = _pictures(examples), export_at(examples)
        background = BackgroundService(Settings.load(model=model, device=device, workers=workers))
        self._close = weakref.finalize(self, background.close)
        self._service, self._call = background.service, background.call
        try:
            self._call(self._service.enrolment.create(*_KEY, stated.stated(), pictures, export))
        except BaseException:
            self.close()
            raise

    @property
    def episode(self) -> Episode:
        """Its labels and settings."""
        return Episode.of(self._call(self._service.catalogue.episode(_KEY)), self._service.model)

    def enrol(self, *pictures: Source, label: str | None = None, crop: str | None = None) -> None:
        """Adds examples, under `label` or else their folders' names: all, or none if any is bad."""
        self._call(self._service.enrolment.add(_KEY, _pictures(pictures, label, crop)))

    def tag(
        self,
        *pictures: Source,
        threshold: float | None = None,
        crop: str | None = None,
        top_k: int = DEFAULT_TOP_K,
    ) -> list[Result]:
        """A result for each picture, in order. A bad picture's has an `error` and no `label`."""
        options = QueryOptions(threshold=threshold, top_k=top_k)
        queries = _pictures(pictures, crop=crop)
        classify = self._service.classification.classify
        classified = self._call(classify(_KEY, queries, options.threshold, top_k=options.top_k))
        return Answers.of(classified, queries, skipped=[]).results

    def report(self) -> Report:
        """How well it works, estimated from the examples, and what would improve it."""
        return Report.of(self._call(self._service.review.report(_KEY, None, None)))

    def tune(
        self,
        *validation: Source,
        max_unknown_accepted: float | None = None,
        min_known_kept: float | None = None,
    ) -> Tuning:
        """Sets the threshold for one of the two targets, from the examples or labelled pictures."""
        target, review = Target(max_unknown_accepted, min_known_kept), self._service.review
        pictures = _pictures(validation)
        tuned = self._call(review.tune(_KEY, target, pictures, None))
        return Tuning.of(tuned, self._call(review.apply(_KEY, tuned)), skipped=[])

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


def _pictures(source: Source, label: str | None = None, crop: str | None = None) -> list[Picture]:
    region = parse_crop(crop)

    def completed(picture: Picture) -> Picture:
        own_label = picture.label if label is None else label
        return replace(picture, label=own_label, crop=picture.crop or region)

    return [completed(picture) for picture in pictures_in(source)]
