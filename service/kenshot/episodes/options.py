"""An episode's own settings: as a user states them, and as they apply to a request."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, TypedDict, cast

from pydantic import Field

from kenshot.errors import ConflictError, InvalidError
from kenshot.images.picture import WHOLE, Crop, Picture
from kenshot.runtime.text import no_words
from kenshot.schema import CropText, Input, MultiLabel, ScorerName, Threshold
from kenshot.stores.store import Episode
from kenshot.tagging.answers import DEFAULT_TOP_K, MAX_TOP_K
from kenshot.tagging.model import Model

_CENTURY_SECONDS = 100 * 365 * 24 * 3600

KeepQueries = Annotated[
    int,
    Field(
        ge=0,
        le=10_000,
        description="How many of its last queries the episode keeps in its history, each with a "
        "small copy of the picture. With 0, the default, no query is stored.",
    ),
]


class EpisodeOptions(TypedDict, total=False):
    """What is left out stays as it is."""

    threshold: float
    scorer: str | None
    crop: str | None
    ttl_seconds: int
    keep_queries: int
    multi_label: bool


class EpisodeSettings(Input):
    """What is left out stays as it is. A null `scorer` or `crop` goes back to the default."""

    threshold: Threshold | None = None
    scorer: ScorerName | None = None
    crop: CropText | None = None
    ttl_seconds: int | None = Field(None, ge=0, le=_CENTURY_SECONDS)
    """The episode is deleted this long from now. 0, the default, keeps it for ever."""
    keep_queries: KeepQueries | None = None
    multi_label: MultiLabel | None = None

    def stated(self) -> EpisodeOptions:
        stated = self.model_dump(include=set(EpisodeSettings.model_fields), exclude_unset=True)
        kept = {k: v for k, v in stated.items() if v is not None or k in ("scorer", "crop")}
        return cast(EpisodeOptions, kept)


class QueryOptions(Input):
    top_k: int = Field(DEFAULT_TOP_K, ge=1, le=MAX_TOP_K)
    """The most candidates to give for each picture."""
    threshold: Threshold | None = None


def settings_for(episode: Episode, options: EpisodeOptions, model: Model) -> dict[str, Any]:
    """The fields of the episode that the options alter, checked."""
    settings: dict[str, Any] = {**options, **expiry_for(options)}
    settings.pop("ttl_seconds", None)
    if (scorer := options.get("scorer")) is not None:
        model.scorer(scorer)
    if "crop" in settings:
        settings["crop"] = stored_crop(parse_crop(settings["crop"]))
        if episode.picture_count and settings["crop"] != episode.crop:
            raise ConflictError(
                "crop_fixed",
                "An episode's crop cannot change once it has pictures, because only the cropped "
                "part of each is stored. Make a new episode with the crop.",
            )
    return settings


def expiry_for(options: EpisodeOptions) -> dict[str, Any]:
    """As `settings_for`, of the time to live alone."""
    if (seconds := options.get("ttl_seconds")) is None:
        return {}
    return {"expires_at": time.time() + seconds if seconds else None}


def scorer_of(episode: Episode, model: Model) -> str:
    """The model's default stands in for a scorer that only another model has."""
    return episode.scorer if episode.scorer in model.scorers else model.default_scorer


def require_words(model: Model, scorer: str) -> None:
    """To leave descriptions out would give wrong answers in silence."""
    if not (readers := list(filter(model.reads_words, model.scorers))):
        raise no_words(model.manifest.name)
    if scorer not in readers:
        raise InvalidError(
            "no_words",
            f"The scorer {scorer!r} cannot use descriptions. Use {' or '.join(readers)}, or only "
            "photos.",
        )


def with_crop(picture: Picture, episode: Episode) -> Picture:
    """The picture with the episode's crop, unless it has its own."""
    if picture.crop or not episode.crop:
        return picture
    return replace(picture, crop=parse_crop(episode.crop))


def completed(pictures: Iterable[Picture], label: str | None, crop: str | None) -> list[Picture]:
    """With what was said once for them all. A picture keeps its own crop, but not its label."""
    if label is None and crop is None:
        return list(pictures)
    region = parse_crop(crop)
    return [
        replace(each, label=each.label if label is None else label, crop=each.crop or region)
        for each in pictures
    ]


def parse_crop(text: str | None) -> Crop | None:
    return None if text is None else Crop.parse(text)


def stored_crop(crop: Crop | None) -> str | None:
    return None if crop in (None, WHOLE) else str(crop)
