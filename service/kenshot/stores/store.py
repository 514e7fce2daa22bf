"""What Kenshot needs of a store. The rules live above it, in `episodes`."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from kenshot.stores.records import Change, Episode, Key, Staged, Update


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

    async def stage(self, key: Key, fingerprint: str, pieces: Sequence[Staged]) -> None:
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

    async def prune_features(self, key: Key, keep: str) -> int:
        """Drops the features of every other fingerprint, and returns how many that was."""

    async def prepared(self, key: Key, version: str, name: str) -> bytes | None: ...

    async def put_prepared(self, key: Key, version: str, name: str, data: bytes) -> None:
        """Kept until the next commit; not at all if the episode has moved on."""
