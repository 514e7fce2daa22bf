"""What a store keeps, and what Kenshot needs of it. The rules live above it, in `episodes`.

The records' JSON is part of the stored format. A field that an older format lacks has a default.
"""

import functools
import json
import logging
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self, TypeVar
from urllib.parse import quote

from kenshot.errors import DamagedError, NotFoundError, SetupError

T = TypeVar("T")

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
# As many as a store can move without stalling anyone.
COPIES_AT_ONCE = 32
# Far longer than the largest enrolment or restore takes.
ABANDONED_AFTER_SECONDS = 24 * 3600
# An episode's change is kept for so long, or until those after it weigh more than this.
CHANGE_SECONDS, CHANGE_WEIGHT = 3600, 5000
# Letters of either case, digits, and three signs: safe in a URL, a Redis key and a file name.
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$"


def check_format(found: int, place: str) -> None:
    if found > FORMAT_VERSION:
        raise SetupError(
            "newer_format",
            f"{place} was written by a newer Kenshot, in format {found}; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade Kenshot. Nothing was changed.",
        )


class Key(NamedTuple):
    namespace: str
    id: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.id}"

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.split("/"))


class _Record:
    def to_json(self) -> str:
        return _compact(vars(self))


def _compact(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, separators=(",", ":"))


def _parse(key: Key, record: str | bytes, make: Callable[..., T]) -> T:
    try:
        return make(**json.loads(record))
    except (ValueError, TypeError) as error:
        raise damaged(key.id) from error


@dataclass(frozen=True)
class Episode(_Record):
    id: str
    version: str
    """Random, so that not even a store restored from a backup repeats one."""
    labels: Mapping[str, int]
    """How many supports each has. One that has none is here only if it has a `LabelRecord`."""
    threshold: float
    scorer: str | None
    """None follows the model's default."""
    crop: str | None
    expires_at: float | None
    keep_queries: int = 0
    sample_count: int = 0
    content_version: str = ""
    """The version at which anything last changed that a scorer is prepared from."""
    first_version: str = ""
    """Tells it from an earlier or later episode of the same id."""
    label_record_count: int = 0
    multi_label: bool = False
    validation_count: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "content_version", self.content_version or self.version)

    @property
    def picture_count(self) -> int:
        return sum(self.labels.values()) + self.sample_count + self.validation_count

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def parse_episode(key: Key, record: str | bytes) -> Episode:
    return _parse(key, record, Episode)


@dataclass(frozen=True)
class _Labelled(_Record):
    id: str
    label: str
    file: str | None
    sha256: str
    """Of the original file."""
    crop: str | None
    """The part of the original that the copy shows."""
    copy_id: str
    """Names its copy and that copy's features. No other picture ever has the same."""
    former_labels: list[str] = field(default_factory=list)
    """Those that a correction has moved it from."""
    sent_by: str | None = None
    """The program that looks after it, by its own name."""


@dataclass(frozen=True)
class Support(_Labelled):
    @property
    def slot(self) -> str:
        return self.id


@dataclass(frozen=True)
class ValidationPicture(_Labelled):
    """One to measure on, which no scorer reads. The episode need not have its label."""

    @property
    def slot(self) -> str:
        return f"validation:{self.id}"

    def to_json(self) -> str:
        return _compact(vars(self) | {"validation": True})


@dataclass(frozen=True)
class Sample(_Record):
    """An unlabelled picture. Its fields are as a support's."""

    id: str
    file: str | None
    sha256: str
    crop: str | None
    copy_id: str
    added_at: float

    @property
    def slot(self) -> str:
        return f"sample:{self.id}"


@dataclass(frozen=True)
class LabelRecord(_Record):
    """What has been said of a label. It is kept apart from `Episode`, which queries read."""

    label: str
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """Each text, with the id of a copy of it. Its embedding is cached as that copy's features."""
    metadata: str | None = None
    """A JSON object. As text it takes little memory, and every answer gets one of its own."""

    @property
    def slot(self) -> str:
        return label_slot(self.label)


def label_slot(label: str) -> str:
    return f"label:{quote(label)}"  # The log parts slots by spaces.


Labelled = Support | ValidationPicture
Member = Labelled | Sample
Entry = Member | LabelRecord
"""A store keeps all kinds in one table, each under its `slot`."""
M = TypeVar("M", bound=Member)


def parse_entries(key: Key, records: Iterable[str | bytes]) -> list[Entry]:
    def entry(validation: bool = False, **fields: Any) -> Entry:
        if validation:
            return ValidationPicture(**fields)
        if "descriptions" in fields:
            return LabelRecord(**fields)
        return Support(**fields) if "label" in fields else Sample(**fields)

    return [_parse(key, record, entry) for record in records]


def texts_by_copy(entries: Iterable[Entry]) -> dict[str, str]:
    """The descriptions of the labels among them."""
    records = (entry for entry in entries if isinstance(entry, LabelRecord))
    return {copy_id: text for record in records for text, copy_id in record.descriptions.items()}


def copy_ids_of(entries: Iterable[Entry]) -> list[str]:
    ids: list[str] = []
    for entry in entries:
        ids += entry.descriptions.values() if isinstance(entry, LabelRecord) else [entry.copy_id]
    return ids


@dataclass(frozen=True)
class PastQuery(_Record):
    id: str
    """A later query's is greater."""
    asked_at: float
    file: str | None
    sha256: str
    crop: str | None
    threshold: float
    result: Mapping[str, Any]
    """As the caller got it, without the labels' metadata."""


def parse_history(key: Key, records: Iterable[str | bytes]) -> list[PastQuery]:
    """Nothing depends on a past query, so one that is damaged costs only itself."""
    queries = []
    for record in records:
        try:
            queries.append(_parse(key, record, PastQuery))
        except DamagedError:
            log.warning("A past query of the episode %s is damaged, and is left out.", key)
    return queries


@dataclass(frozen=True)
class PastChange(_Record):
    """What the list of an episode's changes says of one."""

    id: str
    made_at: float
    action: str
    summary: str
    labels: list[str]
    undoes: str | None


def parse_changes(key: Key, records: Iterable[str | bytes]) -> list[PastChange]:
    return [_parse(key, record, PastChange) for record in records]


class KeptChange(NamedTuple):
    """What is kept of a write, so that it can be undone, or answered again."""

    record: PastChange
    reversal: str
    weight: int
    """The room that it takes with all that it holds, in pictures."""
    idempotency_key: str | None = None
    answer: str | None = None


@dataclass(frozen=True)
class Change:
    """One write, which holds only if the episode is still at `previous`."""

    previous: str | None
    """None for an episode that must not exist yet."""
    episode: Episode
    put: Sequence[Entry] = ()
    removed: Sequence[str] = ()
    """Slots."""
    adopted_copies: Sequence[str] = ()
    """Staged or held so far, and all of them must still be."""
    released_copies: Sequence[str] = ()
    clears: bool = False
    """Whether all entries and their copies go first, even those that cannot be read."""
    history_from: Key | None = None
    """An episode that must exist, and gives up its history to take the place of this one's."""
    removed_queries: Sequence[str] = ()
    restored_queries: Sequence[str] = ()
    """Those of them that are held go back into the history."""
    kept: KeptChange | None = None
    """It holds the released copies and removed queries until it is forgotten.

    Without it they go at once, and so do all earlier changes, which could no longer be judged.
    """

    @property
    def alters_content(self) -> bool:
        return self.episode.content_version == self.episode.version

    @property
    def touched(self) -> list[str]:
        return [*(entry.slot for entry in self.put), *self.removed]

    def log_entry(self) -> str | None:
        """The version before and the slots touched; None if reading all is as quick."""
        if self.previous is None or self.clears or len(self.touched) > _MAX_LOGGED_SLOTS:
            return None
        return " ".join([self.previous, *self.touched])


LOG_LENGTH = 64
_MAX_LOGGED_SLOTS = 256


@dataclass(frozen=True)
class Update:
    """What brings a reader to the episode's present version."""

    episode: Episode
    entries: Sequence[Entry]
    touched: Sequence[str] | None
    """The slots that `entries` replaces, or None if it is all that there are."""


@dataclass(frozen=True)
class Snapshot:
    """An episode with its pictures and labels, at one version."""

    episode: Episode
    members: Mapping[str, Member]
    """By slot."""
    label_records: Mapping[str, LabelRecord] = field(default_factory=dict)
    """By slot."""

    @classmethod
    def after(cls, update: Update, before: Self | None) -> Self:
        if before and before.episode.version == update.episode.version:
            return before
        episode, members, records = update.episode, {}, {}
        if before and update.touched is not None:
            members, records = dict(before.members), dict(before.label_records)
            for slot in update.touched:
                members.pop(slot, None)
                records.pop(slot, None)
        for entry in update.entries:
            if isinstance(entry, LabelRecord):
                records[entry.slot] = entry
            else:
                members[entry.slot] = entry
        if (len(members), len(records)) != (episode.picture_count, episode.label_record_count):
            raise damaged(episode.id)
        return cls(episode, members, records)

    def with_change(self, change: Change) -> Self:
        return self.after(Update(change.episode, change.put, change.touched), self)

    @property
    def entries(self) -> dict[str, Entry]:
        """By slot, in a dictionary of the caller's own."""
        return {**self.members, **self.label_records}

    @functools.cached_property
    def metadata_length(self) -> int:
        return sum(len(record.metadata or "") for record in self.label_records.values())

    def entry(self, slot: str) -> Entry | None:
        return self.members.get(slot) or self.label_records.get(slot)

    def label_record(self, label: str) -> LabelRecord:
        """A blank one, if nothing has been said of the label."""
        return self.label_records.get(label_slot(label)) or LabelRecord(label)

    def metadata_of(self, label: str) -> dict[str, Any]:
        record = self.label_records.get(label_slot(label)) if self.label_records else None
        return json.loads(record.metadata) if record and record.metadata else {}

    @functools.cached_property
    def supports(self) -> dict[str, Support]:
        """By id and in that order, so that nothing depends on the order of enrolment."""
        return _by_id(member for member in self.members.values() if isinstance(member, Support))

    @functools.cached_property
    def samples(self) -> dict[str, Sample]:
        """As `supports`."""
        return _by_id(member for member in self.members.values() if isinstance(member, Sample))

    @functools.cached_property
    def validation(self) -> dict[str, ValidationPicture]:
        """As `supports`."""
        return _by_id(each for each in self.members.values() if isinstance(each, ValidationPicture))

    @functools.cached_property
    def unseen_validation(self) -> list[ValidationPicture]:
        """Without those that are supports too, which would flatter any figure."""
        seen = {(support.crop, support.sha256) for support in self.supports.values()}
        return [each for each in self.validation.values() if (each.crop, each.sha256) not in seen]

    def support(self, support_id: str) -> Support:
        if not isinstance(support := self.members.get(support_id), Support):
            raise not_found(self.episode.id, "support", support_id)
        return support

    def sample(self, sample_id: str) -> Sample:
        if sample_id not in self.samples:
            raise not_found(self.episode.id, "sample", sample_id)
        return self.samples[sample_id]

    def validation_picture(self, picture_id: str) -> ValidationPicture:
        if picture_id not in self.validation:
            raise not_found(self.episode.id, "validation picture", picture_id)
        return self.validation[picture_id]

    def with_label(self, label: str) -> list[Support]:
        if label not in self.episode.labels:
            raise not_found(self.episode.id, "label", label)
        return [support for support in self.supports.values() if support.label == label]

    def change(
        self, put: Sequence[Entry] = (), removed: Sequence[str] = (), **settings: Any
    ) -> Change:
        """The write that would put those entries, empty those slots, and alter those settings."""
        touched = {*(entry.slot for entry in put), *removed}
        old = [entry for slot in touched if (entry := self.entry(slot))]
        recorded = {r.label for slot, r in self.label_records.items() if slot not in touched}
        recorded.update(entry.label for entry in put if isinstance(entry, LabelRecord))
        labels = Counter(dict.fromkeys(recorded, 0) | dict(self.episode.labels))
        labels.update(entry.label for entry in put if isinstance(entry, Support))
        labels.subtract(entry.label for entry in old if isinstance(entry, Support))
        gained = Counter(map(type, put))
        gained.subtract(map(type, old))
        previous, version = self.episode.version or None, secrets.token_hex(12)
        episode = replace(
            self.episode,
            version=version,
            first_version=self.episode.first_version if previous else version,
            labels={label: n for label, n in sorted(labels.items()) if n or label in recorded},
            sample_count=self.episode.sample_count + gained[Sample],
            validation_count=self.episode.validation_count + gained[ValidationPicture],
            label_record_count=len(recorded),
            **settings,
        )
        if not previous or _content(self.episode, old) != _content(episode, put):
            episode = replace(episode, content_version=version)
        old_copies, new_copies = set(copy_ids_of(old)), set(copy_ids_of(put))
        adopted, released = list(new_copies - old_copies), list(old_copies - new_copies)
        return Change(previous, episode, put, removed, adopted, released)


def _content(episode: Episode, entries: Sequence[Entry]) -> object:
    """What a scorer reads of them, which is neither metadata nor a validation picture."""
    return episode.multi_label, {
        entry.slot: entry.descriptions if isinstance(entry, LabelRecord) else entry
        for entry in entries
        if isinstance(entry, Support | Sample)
        or (isinstance(entry, LabelRecord) and entry.descriptions)
    }


def _by_id(members: Iterable[M]) -> dict[str, M]:
    return {member.id: member for member in sorted(members, key=lambda member: member.id)}


def not_found(episode_id: str, kind: str, name: str) -> NotFoundError:
    code = f"{kind.replace(' ', '_')}_not_found"
    return NotFoundError(code, f"The episode {episode_id!r} has no {kind} {name!r}.")


def damaged(episode_id: str) -> DamagedError:
    return DamagedError(
        "episode_damaged",
        f"Part of the episode {episode_id!r} is missing or damaged in the store. "
        "Restore a backup, or delete the episode and enrol it again.",
    )


class Staged(NamedTuple):
    copy_id: str
    copy: bytes
    features: Mapping[str, bytes]
    """By the fingerprint of the encoder that made them."""


class Store(Protocol):
    """Each call is atomic, and each write is durable when it returns.

    A store that is down raises `UnavailableError`, and one that is full, `StoreFullError`. What
    cannot be read raises `DamagedError`.
    """

    name: str

    async def upgrade(self) -> None:
        """Brings an older format to the present one. Until then the store may only be read.

        It shuts out the older release, so it comes after all that could refuse the work.
        """

    async def check(self) -> list[str]:
        """Raises unless the store takes writes, and returns the ways in which it risks data."""

    async def version(self, key: Key) -> str | None: ...

    async def episode(self, key: Key) -> Episode | None: ...

    async def update(self, key: Key, since: str | None) -> Update | None:
        """Only what changed after the version `since`, if that is recent enough."""

    async def episodes(self, namespace: str, after: str, limit: int) -> list[Episode]:
        """In the order of their ids, expired ones too."""

    async def keys(self, expired_by: float | None = None) -> list[Key]:
        """Of every namespace: all, or those that expire by that time."""

    async def commit(self, key: Key, change: Change) -> bool:
        """False, with nothing changed, if its conditions do not hold.

        It cuts the history to `keep_queries`, and drops the prepared episodes if it alters content.
        """

    async def delete(self, key: Key, version: str) -> bool:
        """With all that belongs to it. False if it is at another version."""

    async def scrub(self) -> None:
        """Works towards erasing what has been deleted from the store's files. Call it often."""

    async def stage(self, key: Key, pictures: Sequence[Staged]) -> None:
        """Keeps copies and their features for a commit to adopt. The episode need not exist."""

    async def unstage(self, key: Key, copy_ids: Sequence[str]) -> None:
        """Drops those of the copies that no commit has adopted."""

    async def unstage_older(self, before: float) -> None:
        """Drops what a write that died has left."""

    async def copies(self, key: Key, copy_ids: Sequence[str]) -> list[bytes | None]: ...

    async def features(
        self, key: Key, fingerprint: str, copy_ids: Sequence[str]
    ) -> list[bytes | None]: ...

    async def add_features(
        self, key: Key, fingerprint: str, features: Mapping[str, bytes], overwrite: bool = False
    ) -> None:
        """By copy id. Passes over copies that are gone."""

    async def fingerprints(self, key: Key) -> list[str]:
        """Those under which the episode has features."""

    async def prune_features(self, key: Key, keep: Sequence[str]) -> int:
        """Drops the features of every other fingerprint, and returns how many that was."""

    async def prepared(self, key: Key, name: str) -> bytes | None: ...

    async def put_prepared(self, key: Key, version: str, name: str, data: bytes) -> None:
        """Not kept if the episode has moved on."""

    async def history(self, key: Key, ids: Sequence[str] | None = None) -> list[PastQuery]:
        """All of it, or those of the ids that it has; in any order."""

    async def history_copies(self, key: Key, ids: Sequence[str]) -> list[bytes | None]: ...

    async def add_history(
        self, key: Key, episode: Episode, queries: Sequence[tuple[PastQuery, bytes]]
    ) -> bool:
        """With their copies, and cut to `keep_queries`. False if the episode has moved on."""

    async def changes(self, key: Key) -> list[PastChange]:
        """Those that are kept, the newest first. None is missing between them."""

    async def reversals(self, key: Key, change_ids: Sequence[str]) -> list[str | None]: ...

    async def answer(self, key: Key, idempotency_key: str) -> str | None:
        """That of the kept change which had this key."""

    async def forget_changes(self, key: Key) -> None:
        """With all that they hold."""

    async def forget_changes_older(self, before: float) -> None:
        """Of every episode."""


async def add_to_history(
    store: Store, key: Key, episode: Episode, queries: Sequence[tuple[PastQuery, bytes]]
) -> None:
    """At whichever version the episode has reached, but never to another of its id."""
    while not await store.add_history(key, episode, queries):
        now = await store.episode(key)
        if now is None or now.first_version != episode.first_version:
            return
        episode = now


def pieces(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
