"""Backups. One is a SQLite store in a file of its own, so either way is a copy between stores."""

import contextlib
import secrets
import sqlite3
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from kenshot.errors import ConflictError, DamagedError, KenshotError, SetupError, UnavailableError
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from kenshot.stores.sqlite_file import move_durably
from kenshot.stores.store import (
    ABANDONED_AFTER_SECONDS,
    COPIES_AT_ONCE,
    Change,
    Entry,
    Episode,
    Key,
    LabelRecord,
    Snapshot,
    Staged,
    Store,
    copy_ids_of,
    damaged,
    pieces,
)

_ATTEMPTS = 50
_DRAFTS = "~drafts"  # A namespace that no API key can have.


@dataclass
class Copied:
    episodes: int = 0
    supports: int = 0
    samples: int = 0
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """The episodes that could not be copied, each with the cause."""


async def back_up(store: Store, path: Path) -> Copied:
    """The store may be in use. `path` appears only once the backup is complete."""
    _check_is_new(path)
    with tempfile.TemporaryDirectory(prefix="partial-kenshot-backup-", dir=path.parent) as folder:
        partial = Path(folder) / FILE_NAME
        async with SqliteStore.open(partial) as backup:
            copied = await _copy(store, backup, overwrite=False)
        with contextlib.closing(sqlite3.connect(partial)) as db:
            db.execute("PRAGMA journal_mode = DELETE")  # So that it opens on a read-only disk.
        _check_is_new(path)
        move_durably(partial, path)
    return copied


async def restore_backup(path: Path, store: Store, overwrite: bool) -> Copied:
    """The store may be in use. Episodes that the backup lacks are left alone."""
    _check_backup(path)
    async with SqliteStore.open(path, read_only=True) as backup:
        if not overwrite and (taken := sorted(set(await _keys(backup)) & set(await _keys(store)))):
            raise ConflictError(
                "episode_exists",
                f"The store already has {len(taken):,} of the backup's episodes, such as "
                f"{taken[0]}. Nothing was changed. --replace puts the backup's in their place.",
            )
        await store.upgrade()
        return await _copy(backup, store, overwrite)


def _check_is_new(path: Path) -> None:
    """An earlier backup may hold the only copy of what the store has since lost."""
    if path.exists():
        raise ConflictError("file_exists", f"{path} exists. Give each backup a name of its own.")


def _check_backup(path: Path) -> None:
    try:
        address = f"{path.absolute().as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as db:
            db.execute("SELECT key, record FROM episodes LIMIT 1")
            (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        finding = str(error)
    if finding != "ok":
        raise SetupError(
            "invalid_backup",
            f"{path} is not a backup of Kenshot, or is damaged ({finding}). Nothing was changed.",
        )


async def _keys(store: Store) -> list[Key]:
    return sorted(key for key in await store.keys() if key.namespace != _DRAFTS)


async def _copy(source: Store, target: Store, overwrite: bool) -> Copied:
    copied = Copied()
    for key in await _keys(source):
        try:
            if episode := await _EpisodeCopy(key, source, target, overwrite).run():
                copied.episodes += 1
                copied.supports += sum(episode.labels.values())
                copied.samples += episode.sample_count
        except (DamagedError, ConflictError) as error:
            copied.left_out.append((str(key), error.detail))
        except KenshotError as error:
            detail = f"Stopped at {key}, with {copied.episodes:,} copied before it. {error}"
            raise type(error)(error.code, detail) from error
    return copied


@dataclass
class _EpisodeCopy:
    """Stages one whole version of an episode and its history, for a single commit to adopt."""

    key: Key
    source: Store
    target: Store
    overwrite: bool
    staged: dict[str, str] = field(default_factory=dict)
    """The copies' ids in the target, by those in the source."""

    async def run(self) -> Episode | None:
        try:
            if not (snapshot := await self._stage_a_version()):
                return None
            async with self._staged_history(snapshot.episode) as draft:
                return await self._commit(snapshot, draft)
        finally:
            await self.target.unstage(self.key, list(self.staged.values()))

    async def _stage_a_version(self) -> Snapshot | None:
        outdated = None
        for _ in range(_ATTEMPTS):
            update = await self.source.update(self.key, None)
            if update is None and self.key in await self.source.keys():
                update = await self.source.update(self.key, None)  # It may have been made anew.
                if update is None:
                    raise damaged(self.key.id)
            if update is None or update.episode.has_expired(time.time()):
                return None
            if update.episode.version == outdated:
                raise damaged(self.key.id)
            snapshot, outdated = Snapshot.after(update, None), update.episode.version
            if await self._stage(copy_ids_of(update.entries)):
                return snapshot
        raise UnavailableError("busy", f"The episode {self.key} keeps changing. Try again.")

    async def _stage(self, copy_ids: list[str]) -> bool:
        """False if a copy has gone meanwhile."""
        key, fingerprints = self.key, await self.source.fingerprints(self.key)
        for piece in pieces([c for c in copy_ids if c not in self.staged], COPIES_AT_ONCE):
            features = {f: await self.source.features(key, f, piece) for f in fingerprints}
            staged = []
            for row, copy in enumerate(await self.source.copies(key, piece)):
                if copy is None:
                    return False
                own = {f: data for f, column in features.items() if (data := column[row])}
                staged.append(Staged(secrets.token_hex(12), copy, own))
            self.staged.update(zip(piece, (each.copy_id for each in staged), strict=True))
            await self.target.stage(key, staged)
        return True

    @contextlib.asynccontextmanager
    async def _staged_history(self, episode: Episode) -> AsyncIterator[Key | None]:
        """In an empty episode of its own, which expires if this process is killed."""
        if not episode.keep_queries:
            yield None
            return
        draft = Key(_DRAFTS, secrets.token_hex(12))
        change = _anew(replace(episode, expires_at=time.time() + ABANDONED_AFTER_SECONDS), [])
        try:
            await self.target.commit(draft, change)
            for piece in pieces(await self.source.history(self.key), COPIES_AT_ONCE):
                copies = await self.source.history_copies(self.key, [query.id for query in piece])
                queries = [(query, copy) for query, copy in zip(piece, copies, strict=True) if copy]
                await self.target.add_history(draft, change.episode, queries)
            yield draft
        finally:
            await self.target.delete(draft, change.episode.version)

    async def _commit(self, snapshot: Snapshot, draft: Key | None) -> Episode:
        entries = list(map(self._with_staged_copies, snapshot.entries.values()))
        # The episode in the way is not read, since it may be too damaged for that.
        change = replace(_anew(snapshot.episode, entries), clears=True, history_from=draft)
        for _ in range(_ATTEMPTS):
            if (previous := await self.target.version(self.key)) and not self.overwrite:
                raise ConflictError(
                    "episode_exists",
                    "It was made in the store meanwhile, and stays as it is. --replace puts the "
                    "backup's in its place.",
                )
            if await self.target.commit(self.key, replace(change, previous=previous)):
                return change.episode
        raise UnavailableError("busy", f"The episode {self.key} keeps changing. Try again.")

    def _with_staged_copies(self, entry: Entry) -> Entry:
        if not isinstance(entry, LabelRecord):
            return replace(entry, copy_id=self.staged[entry.copy_id])
        staged = {text: self.staged[copy_id] for text, copy_id in entry.descriptions.items()}
        return replace(entry, descriptions=staged)


def _anew(episode: Episode, entries: list[Entry]) -> Change:
    """The write that makes a new episode with those settings."""
    blank = replace(episode, version="", labels={}, sample_count=0, validation_count=0)
    return Snapshot(blank, {}).change(entries)
