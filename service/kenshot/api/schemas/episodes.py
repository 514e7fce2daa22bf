"""Episodes and their supports."""

from datetime import UTC, datetime
from typing import Self, cast

from pydantic import Field

from kenshot.api.schemas.fields import (
    CropText,
    Id,
    Label,
    Request,
    Response,
    ScorerName,
    Threshold,
)
from kenshot.api.schemas.uploads import LabelledForm, LabelledPicture
from kenshot.episodes.enrolment import Enrolled
from kenshot.episodes.options import EpisodeOptions, scorer_of
from kenshot.stores import store
from kenshot.tagging.model import Model

_CENTURY_SECONDS = 100 * 365 * 24 * 3600


class EpisodeSettings(Request):
    """What is left out stays as it is. A null `scorer` or `crop` goes back to the default."""

    threshold: Threshold | None = None
    scorer: ScorerName | None = None
    crop: CropText | None = None
    ttl_seconds: int | None = Field(None, ge=0, le=_CENTURY_SECONDS)
    """The episode is deleted this long from now. 0, the default, keeps it for ever."""

    def stated(self) -> EpisodeOptions:
        stated = self.model_dump(include=set(EpisodeSettings.model_fields), exclude_unset=True)
        kept = {k: v for k, v in stated.items() if v is not None or k in ("scorer", "crop")}
        return cast(EpisodeOptions, kept)


class NewEpisodeOptions(EpisodeSettings):
    id: Id | None = None
    """By default an export keeps its own id if that is free, and otherwise one is made up."""
    label: Label | None = None
    """For every picture sent."""


class NewEpisode(NewEpisodeOptions):
    """An episode to make, with its first supports."""

    supports: list[LabelledPicture] = []


class NewEpisodeForm(NewEpisodeOptions, LabelledForm):
    """An episode to make, with its first supports as files."""


class NewSupportsOptions(Request):
    label: Label | None = None
    """For every picture sent."""
    id: Id | None = None
    """For a single picture. It replaces any support of this id."""
    crop: CropText | None = None
    """In place of the episode's."""


class NewSupports(NewSupportsOptions):
    """Supports to add."""

    supports: list[LabelledPicture] = []


class NewSupportsForm(NewSupportsOptions, LabelledForm):
    """Supports to add, as files."""


class NewLabel(Request):
    """The label to give."""

    label: Label


class Episode(Response):
    """A set of labelled examples, and how queries are compared with them."""

    id: str
    labels: dict[str, int] = Field(examples=[{"cat": 5, "dog": 4}])
    """How many supports each label has. Counter-examples are counted under `unknown`."""
    threshold: Threshold
    scorer: ScorerName
    crop: CropText | None
    expires_at: datetime | None

    @classmethod
    def of(cls, episode: store.Episode, model: Model, **more: object) -> Self:
        expiry = datetime.fromtimestamp(episode.expires_at, UTC) if episode.expires_at else None
        shown = {"scorer": scorer_of(episode, model), "expires_at": expiry}
        return cls.model_validate(vars(episode) | shown | more)


class Support(Response):
    """A labelled example."""

    id: str
    label: Label
    file: str | None
    """The name under which it was sent."""
    sha256: str
    """Of the file that was sent."""
    crop: CropText | None


class EnrolledSupport(Support):
    """A support as a request has left it."""

    created: bool
    """False if the episode had this picture under this label already."""

    @classmethod
    def all_of(cls, enrolled: Enrolled) -> list[Self]:
        return [cls(**vars(support), created=created) for support, created in enrolled.supports]


class AddedSupports(Response):
    """What became of the pictures sent."""

    supports: list[EnrolledSupport]
    """In the order sent."""
    skipped: list[str]
    """The files in a zip that are not pictures."""


class CreatedEpisode(AddedSupports, Episode):
    """A new episode, and what became of the pictures sent with it."""


class _Page(Response):
    next_cursor: str | None
    """Send it as `cursor` for the next page. Null on the last."""


class EpisodePage(_Page):
    """Episodes, in the order of their ids."""

    items: list[Episode]


class SupportPage(_Page):
    """Supports, in the order of their ids."""

    items: list[Support]
