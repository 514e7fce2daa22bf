"""Episodes and their pictures as a user sees them, without what only a store needs."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Self, TypeVar

from pydantic import Field

from kenshot.episodes.options import KeepQueries, scorer_of
from kenshot.episodes.planning import Placed
from kenshot.schema import (
    CropText,
    Descriptions,
    Label,
    Metadata,
    MultiLabel,
    Output,
    ScorerName,
    Skipped,
    Threshold,
    Version,
    Written,
)
from kenshot.stores import store
from kenshot.tagging.answers import Result
from kenshot.tagging.model import Model

T = TypeVar("T")


# Not `Episode`: a generated Go client would call its constructor `NewEpisode`, which is taken.
class EpisodeInfo(Output):
    """A set of labelled examples, and how queries are compared with them."""

    id: str
    version: Version
    labels: dict[str, int] = Field(examples=[{"cat": 5, "dog": 4}])
    """How many supports each label has. Counter-examples are counted under `unknown`."""
    samples: int
    """How many unlabelled pictures it has."""
    validation: int
    """How many validation pictures it has."""
    threshold: Threshold
    scorer: ScorerName
    crop: CropText | None
    expires_at: datetime | None
    keep_queries: KeepQueries
    multi_label: MultiLabel

    @classmethod
    def of(cls, episode: store.Episode, model: Model) -> Self:
        expiry = datetime.fromtimestamp(episode.expires_at, UTC) if episode.expires_at else None
        return cls(
            id=episode.id,
            version=episode.version,
            labels=dict(episode.labels),
            samples=episode.sample_count,
            validation=episode.validation_count,
            threshold=episode.threshold,
            scorer=scorer_of(episode, model),
            crop=episode.crop,
            expires_at=expiry,
            keep_queries=episode.keep_queries,
            multi_label=episode.multi_label,
        )


class WrittenEpisode(Written, EpisodeInfo):
    """An episode as a write has left it."""


class LabelInfo(Output):
    """One of an episode's labels."""

    label: Label
    supports: int
    """How many it has."""
    descriptions: Descriptions
    metadata: Metadata

    @classmethod
    def of(cls, snapshot: store.Snapshot, label: str) -> Self:
        return cls(
            label=label,
            supports=snapshot.episode.labels[label],
            descriptions=list(snapshot.label_record(label).descriptions),
            metadata=snapshot.metadata_of(label),
        )


class WrittenLabels(Written):
    """The labels that were sent, as they are now."""

    labels: list[LabelInfo]
    """In the order sent."""


class _StoredPicture(Output):
    id: str
    file: str | None
    """The name under which it was sent."""
    sha256: str
    """Of the file that was sent."""
    crop: CropText | None


class Support(_StoredPicture):
    """A labelled example."""

    label: Label
    sent_by: str | None
    """The first `sent_by` that it was sent with."""


class WrittenSupport(Written, Support):
    """A picture that has been given a label."""


class WrittenSupports(Written):
    """Pictures that have been given a label."""

    supports: list[Support]
    """In the order sent."""

    def only(self) -> WrittenSupport:
        (support,) = self.supports
        return WrittenSupport(**dict(support), version=self.version, change=self.change)


class EnrolledSupport(Support):
    """A support as a request has left it."""

    created: bool
    """False if the episode had this picture already."""
    corrected: bool
    """True if it was sent under a label that it has since been moved from, and was left alone."""
    moved_from: list[str]
    """With `relabel`: the labels that it has left."""

    @classmethod
    def of(cls, placed: Placed) -> Self:
        return cls(
            **dict(Support.model_validate(placed.member)),
            created=placed.created,
            corrected=placed.corrected,
            moved_from=placed.moved_from,
        )


class ValidationPicture(Support):
    """A labelled picture that the report and tuning measure on, and nothing is learned from."""


class AddedValidationPicture(EnrolledSupport):
    """A validation picture as a request has left it."""


class AddedValidation(Written):
    """What became of the pictures sent for validation."""

    validation: list[AddedValidationPicture]
    """In the order sent."""
    skipped: Skipped


class Sample(_StoredPicture):
    """An unlabelled picture."""

    added_at: datetime
    result: Result
    """Its answer at present."""

    @classmethod
    def of(cls, sample: store.Sample, result: Result) -> Self:
        added_at = datetime.fromtimestamp(sample.added_at, UTC)
        return cls(**dict(_StoredPicture.model_validate(sample)), added_at=added_at, result=result)


class AddedSample(_StoredPicture):
    """A picture that was sent as a sample."""

    created: bool
    """False if the episode had this picture already."""
    label: str | None
    """Null, unless the picture is a support. Then it stays one, and `id` is that support's."""

    @classmethod
    def of(cls, placed: Placed) -> Self:
        label = placed.member.label if isinstance(placed.member, store.Support) else None
        shown = _StoredPicture.model_validate(placed.member)
        return cls(**dict(shown), created=placed.created, label=label)


class AddedSamples(Written):
    """What became of the pictures sent as samples."""

    samples: list[AddedSample]
    """In the order sent."""
    skipped: Skipped


class PastQuery(_StoredPicture):
    """A query in the history, with the answer that it got."""

    asked_at: datetime
    threshold: Threshold
    result: Result


class AddedSupports(Written):
    """What became of the pictures sent."""

    supports: list[EnrolledSupport]
    """In the order sent."""
    skipped: Skipped


class CreatedEpisode(AddedSupports, EpisodeInfo):
    """A new episode, and what became of the pictures sent with it."""


class ReplacedEpisode(CreatedEpisode):
    """An episode that is now what was sent, and what became of the pictures."""

    created: bool
    """True if there was no such episode."""


class ChangeInfo(Output):
    """A recent write."""

    id: str
    """It is also the version that the write led to."""
    made_at: datetime
    action: str = Field(examples=["add_supports"])
    summary: str = Field(examples=["Added 3 supports. Removed 1 sample."])
    labels: list[str]
    """Up to 20 of those that it bears on."""
    undoes: str | None
    """If it is an undo: the change that it took back."""
    undone: bool


class _Page(Output):
    next_cursor: str | None
    """Send it as `cursor` for the next page. Null on the last."""


class EpisodePage(_Page):
    """Episodes, in the order of their ids."""

    items: list[EpisodeInfo]


class LabelPage(_Page):
    """Labels, in the order of their characters' code points."""

    items: list[LabelInfo]


class SupportPage(_Page):
    """Supports, in the order of their ids."""

    items: list[Support]


class ValidationPage(_Page):
    """Validation pictures, in the order of their ids."""

    items: list[ValidationPicture]


class SamplePage(_Page):
    """Samples, in the order asked for."""

    items: list[Sample]


class ChangePage(_Page):
    """Changes, the newest first."""

    items: list[ChangeInfo]


class HistoryPage(_Page):
    """Past queries, in the order asked for."""

    items: list[PastQuery]


def page(
    items: Iterable[T], key: Callable[[T], str], descending: bool, cursor: str, limit: int
) -> tuple[list[T], str | None]:
    """A cursor is a sort key, so it still holds when its own item has gone."""
    if cursor:
        items = (i for i in items if (key(i) < cursor if descending else key(i) > cursor))
    found = sorted(items, key=key, reverse=descending)
    return found[:limit], key(found[limit - 1]) if len(found) > limit else None
