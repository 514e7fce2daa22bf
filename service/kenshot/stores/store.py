"""What a store keeps, and what Kenshot needs of it. The rules live above it, in `episodes`.

The records' JSON is part of the stored format.
"""

import json
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

from kenshot.errors import KenshotError, NotFoundError, SetupError

FORMAT_VERSION = 1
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

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls(**json.loads(text))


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

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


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
    """Names its copy and that copy's features. No other support ever has the same."""


@dataclass(frozen=True)
class Change:
    """One write, which holds only if the episode is still at `previous`."""

    previous: str | None
    """None for an episode that must not exist yet."""
    episode: Episode
    put: Sequence[Support] = ()
    removed: Sequence[str] = ()
    adopted_copies: Sequence[str] = ()
    """Staged so far, and all of them must still be."""
    released_copies: Sequence[str] = ()

    def log_entry(self) -> str | None:
        """The version before and the supports touched; None if reading all is as quick."""
        touched = [*(support.id for support in self.put), *self.removed]
        if self.previous is None or len(touched) > _MAX_LOGGED_SUPPORTS:
            return None
        return " ".join([self.previous, *touched])


LOG_LENGTH = 64
_MAX_LOGGED_SUPPORTS = 256


@dataclass(frozen=True)
class Update:
    """What brings a reader to the episode's present version."""

    episode: Episode
    supports: Sequence[Support]
    touched: Sequence[str] | None
    """The ids that `supports` replaces, or None if it is all that there are."""


@dataclass(frozen=True)
class Snapshot:
    """An episode with its supports, at one version."""

    episode: Episode
    supports: Mapping[str, Support]

    @classmethod
    def after(cls, update: Update, before: Self | None) -> Self:
        supports = {}
        if before and update.touched is not None:
            supports = dict(before.supports)
            for support_id in update.touched:
                supports.pop(support_id, None)
        supports.update((support.id, support) for support in update.supports)
        if len(supports) != sum(update.episode.labels.values()):
            raise damaged(update.episode.id)
        return cls(update.episode, supports)

    def support(self, support_id: str) -> Support:
        if support_id not in self.supports:
            raise NotFoundError(
                "support_not_found",
                f"The episode {self.episode.id!r} has no support {support_id!r}.",
            )
        return self.supports[support_id]

    def with_label(self, label: str) -> list[Support]:
        if label not in self.episode.labels:
            raise NotFoundError(
                "label_not_found", f"The episode {self.episode.id!r} has no label {label!r}."
            )
        return [support for support in self.supports.values() if support.label == label]

    def in_order(self) -> list[Support]:
        """By id, so that nothing depends on the order of enrolment."""
        return [self.supports[support_id] for support_id in sorted(self.supports)]

    def change(
        self, put: Sequence[Support] = (), removed: Sequence[str] = (), **settings: Any
    ) -> Change:
        """The write that would put and remove those supports, and alter those settings."""
        touched = [*(support.id for support in put), *removed]
        old = [self.supports[support_id] for support_id in touched if support_id in self.supports]
        labels = Counter(self.episode.labels)
        labels.update(support.label for support in put)
        labels.subtract(support.label for support in old)
        old_copies, new_copies = ({support.copy_id for support in side} for side in (old, put))
        counts = {label: count for label, count in sorted(labels.items()) if count}
        return Change(
            self.episode.version or None,
            replace(self.episode, version=secrets.token_hex(12), labels=counts, **settings),
            put,
            removed,
            adopted_copies=list(new_copies - old_copies),
            released_copies=list(old_copies - new_copies),
        )


def damaged(episode_id: str) -> KenshotError:
    return KenshotError(
        "episode_damaged",
        f"Part of the episode {episode_id!r} is missing from the store. "
        "Restore a backup, or delete the episode and enrol it again.",
    )


class Staged(NamedTuple):
    copy_id: str
    copy: bytes
    features: Mapping[str, bytes]
    """By the fingerprint of the encoder that made them."""


class Store(Protocol):
    """Each call is atomic, and each write is durable when it returns.

    A store that is down raises `UnavailableError`, and one that is full, `StoreFullError`.
    """

    name: str

    async def check(self) -> list[str]:
        """Raises unless the store can be used, and returns the ways in which it risks data."""

    async def version(self, key: Key) -> str | None: ...

    async def episode(self, key: Key) -> Episode | None: ...

    async def update(self, key: Key, since: str | None) -> Update | None:
        """Only what changed after the version `since`, if that is recent enough."""

    async def episodes(self, namespace: str, after: str, limit: int) -> list[Episode]:
        """In the order of their ids, expired ones too."""

    async def keys(self, expired_by: float | None = None) -> list[Key]:
        """Of every namespace: all, or those that expire by that time."""

    async def commit(self, key: Key, change: Change) -> bool:
        """False, with nothing changed, if its conditions do not hold."""

    async def delete(self, key: Key, version: str) -> bool:
        """With all that belongs to it. False if it is at another version."""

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

    async def add_features(self, key: Key, fingerprint: str, features: Mapping[str, bytes]) -> None:
        """By copy id. Overwrites nothing, and passes over copies that are gone."""

    async def prune_features(self, key: Key, keep: Sequence[str]) -> int:
        """Drops the features of every other fingerprint, and returns how many that was."""

    async def prepared(self, key: Key, version: str, name: str) -> bytes | None: ...

    async def put_prepared(self, key: Key, version: str, name: str, data: bytes) -> None:
        """Kept until the next commit; not at all if the episode has moved on."""
