"""What a store keeps, and what Kenshot needs of it. The rules live above it, in `episodes`.

The records' JSON is part of the stored format. A field that format 1 lacks has a default.
"""

import functools
import json
import logging
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self, TypeVar

from kenshot.errors import DamagedError, NotFoundError, SetupError

T = TypeVar("T")

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
# As many as a store can move without stalling anyone.
COPIES_AT_ONCE = 32
# Far longer than the largest enrolment or restore takes.
ABANDONED_AFTER_SECONDS = 24 * 3600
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
        return json.dumps(vars(self), separators=(",", ":"))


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
    threshold: float
    scorer: str | None
    """None follows the model's default."""
    crop: str | None
    expires_at: float | None
    keep_queries: int = 0
    sample_count: int = 0
    content_version: str = ""
    """The version at which the supports or samples last changed."""
    first_version: str = ""
    """Tells it from an earlier or later episode of the same id."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "content_version", self.content_version or self.version)

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def parse_episode(key: Key, record: str | bytes) -> Episode:
    return _parse(key, record, Episode)


@dataclass(frozen=True)
class Support(_Record):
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

    @property
    def slot(self) -> str:
        return self.id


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


Member = Support | Sample
"""A store keeps both kinds in one table, each under its `slot`."""
M = TypeVar("M", Support, Sample)


def parse_members(key: Key, records: Iterable[str | bytes]) -> list[Member]:
    def member(**fields: Any) -> Member:
        return Support(**fields) if "label" in fields else Sample(**fields)

    return [_parse(key, record, member) for record in records]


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
    """As the caller got it."""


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
class Change:
    """One write, which holds only if the episode is still at `previous`."""

    previous: str | None
    """None for an episode that must not exist yet."""
    episode: Episode
    put: Sequence[Member] = ()
    removed: Sequence[str] = ()
    """Slots."""
    adopted_copies: Sequence[str] = ()
    """Staged so far, and all of them must still be."""
    released_copies: Sequence[str] = ()
    clears: bool = False
    """Whether all members and their copies go first, even those that cannot be read."""
    history_from: Key | None = None
    """An episode that must exist, and gives up its history to take the place of this one's."""

    def log_entry(self) -> str | None:
        """The version before and the slots touched; None if reading all is as quick."""
        touched = [*(member.slot for member in self.put), *self.removed]
        if self.previous is None or self.clears or len(touched) > _MAX_LOGGED_SLOTS:
            return None
        return " ".join([self.previous, *touched])


LOG_LENGTH = 64
_MAX_LOGGED_SLOTS = 256


@dataclass(frozen=True)
class Update:
    """What brings a reader to the episode's present version."""

    episode: Episode
    members: Sequence[Member]
    touched: Sequence[str] | None
    """The slots that `members` replaces, or None if it is all that there are."""


@dataclass(frozen=True)
class Snapshot:
    """An episode with its supports and samples, at one version."""

    episode: Episode
    members: Mapping[str, Member]
    """By slot."""

    @classmethod
    def after(cls, update: Update, before: Self | None) -> Self:
        if before and before.episode.version == update.episode.version:
            return before
        members = {}
        if before and update.touched is not None:
            members = dict(before.members)
            for slot in update.touched:
                members.pop(slot, None)
        members.update((member.slot, member) for member in update.members)
        if len(members) != sum(update.episode.labels.values()) + update.episode.sample_count:
            raise damaged(update.episode.id)
        return cls(update.episode, members)

    @functools.cached_property
    def supports(self) -> dict[str, Support]:
        """By id and in that order, so that nothing depends on the order of enrolment."""
        return _by_id(member for member in self.members.values() if isinstance(member, Support))

    @functools.cached_property
    def samples(self) -> dict[str, Sample]:
        """As `supports`."""
        return _by_id(member for member in self.members.values() if isinstance(member, Sample))

    def support(self, support_id: str) -> Support:
        if not isinstance(support := self.members.get(support_id), Support):
            raise not_found(self.episode.id, "support", support_id)
        return support

    def sample(self, sample_id: str) -> Sample:
        if sample_id not in self.samples:
            raise not_found(self.episode.id, "sample", sample_id)
        return self.samples[sample_id]

    def with_label(self, label: str) -> list[Support]:
        if label not in self.episode.labels:
            raise not_found(self.episode.id, "label", label)
        return [support for support in self.supports.values() if support.label == label]

    def change(
        self, put: Sequence[Member] = (), removed: Sequence[str] = (), **settings: Any
    ) -> Change:
        """The write that would put those members, empty those slots, and alter those settings."""
        touched = {*(member.slot for member in put), *removed}
        old = [self.members[slot] for slot in touched if slot in self.members]
        labels = Counter(self.episode.labels)
        labels.update(member.label for member in put if isinstance(member, Support))
        labels.subtract(member.label for member in old if isinstance(member, Support))
        previous, version = self.episode.version or None, secrets.token_hex(12)
        episode = replace(
            self.episode,
            version=version,
            content_version=version if touched or not previous else self.episode.content_version,
            first_version=self.episode.first_version if previous else version,
            labels={label: count for label, count in sorted(labels.items()) if count},
            sample_count=len(self.members) + len(put) - len(old) - labels.total(),
            **settings,
        )
        old_copies, new_copies = ({member.copy_id for member in side} for side in (old, put))
        adopted, released = list(new_copies - old_copies), list(old_copies - new_copies)
        return Change(previous, episode, put, removed, adopted, released)


def _by_id(members: Iterable[M]) -> dict[str, M]:
    return {member.id: member for member in sorted(members, key=lambda member: member.id)}


def not_found(episode_id: str, kind: str, name: str) -> NotFoundError:
    return NotFoundError(f"{kind}_not_found", f"The episode {episode_id!r} has no {kind} {name!r}.")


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

        It cuts the history to `keep_queries`, and drops the prepared episodes if a slot changes.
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

    async def remove_history(self, key: Key, ids: Sequence[str]) -> int:
        """Returns how many of them it had."""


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
