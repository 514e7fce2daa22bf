"""Episodes and supports as a user sees them, without what only a store needs."""

from datetime import UTC, datetime
from typing import Self

from pydantic import Field

from kenshot.episodes.options import scorer_of
from kenshot.schema import CropText, Label, Output, ScorerName, Skipped, Threshold
from kenshot.stores import store
from kenshot.tagging.model import Model


class Episode(Output):
    """A set of labelled examples, and how queries are compared with them."""

    id: str
    labels: dict[str, int] = Field(examples=[{"cat": 5, "dog": 4}])
    """How many supports each label has. Counter-examples are counted under `unknown`."""
    threshold: Threshold
    scorer: ScorerName
    crop: CropText | None
    expires_at: datetime | None

    @classmethod
    def of(cls, episode: store.Episode, model: Model) -> Self:
        expiry = datetime.fromtimestamp(episode.expires_at, UTC) if episode.expires_at else None
        return cls(
            id=episode.id,
            labels=dict(episode.labels),
            threshold=episode.threshold,
            scorer=scorer_of(episode, model),
            crop=episode.crop,
            expires_at=expiry,
        )


class Support(Output):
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
    def of(cls, support: store.Support, created: bool) -> Self:
        return cls(**dict(Support.model_validate(support)), created=created)


class AddedSupports(Output):
    """What became of the pictures sent."""

    supports: list[EnrolledSupport]
    """In the order sent."""
    skipped: Skipped


class CreatedEpisode(AddedSupports, Episode):
    """A new episode, and what became of the pictures sent with it."""


class _Page(Output):
    next_cursor: str | None
    """Send it as `cursor` for the next page. Null on the last."""


class EpisodePage(_Page):
    """Episodes, in the order of their ids."""

    items: list[Episode]


class SupportPage(_Page):
    """Supports, in the order of their ids."""

    items: list[Support]
