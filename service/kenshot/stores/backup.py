"""Backups. One is a SQLite store in a file of its own, so either way is a copy between stores."""

import contextlib
import secrets
import sqlite3
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from kenshot.errors import ConflictError, KenshotError, SetupError, UnavailableError
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from kenshot.stores.store import (
    COPIES_AT_ONCE,
    Episode,
    Key,
    Member,
    Snapshot,
    Staged,
    Store,
    add_to_history,
    damaged,
    pieces,
)

_ATTEMPTS = 50


@dataclass
class Copied:
    episodes: int = 0
    supports: int = 0
    samples: int = 0
    damaged: list[tuple[str, str]] = field(default_factory=list)
    """The episodes that could not be copied, each with the cause."""


async def back_up(store: Store, path: Path) -> Copied:
    """The store may be in use. `path` appears only once the backup is complete."""
    _check_is_new(path)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        partial = Path(folder) / FILE_NAME
        async with SqliteStore.open(partial) as backup:
            copied = await _copy(store, backup)
        with contextlib.closing(sqlite3.connect(partial)) as db:
            db.execute("PRAGMA journal_mode = DELETE")  # So that it opens on a read-only disk.
        partial.replace(path)
    return copied


async def restore_backup(path: Path, store: Store, overwrite: bool) -> Copied:
    """The store may be in use. Episodes that the backup lacks are left alone."""
    _check_backup(path)
    async with SqliteStore.open(path, read_only=True) as backup:
        if not overwrite and (taken := sorted(set(await backup.keys()) & set(await store.keys()))):
            raise ConflictError(
                "episode_exists",
                f"The store already has {len(taken):,} of the backup's episodes, such as "
                f"{taken[0]}. Nothing was changed. --replace puts the backup's in their place.",
            )
        return await _copy(backup, store)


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


async def _copy(source: Store, target: Store) -> Copied:
    copied = Copied()
    for key in sorted(await source.keys()):
        try:
            if episode := await _EpisodeCopy(key, source, target).run():
                copied.episodes += 1
                copied.supports += sum(episode.labels.values())
                copied.samples += episode.sample_count
        except KenshotError as error:
            if error.code != "episode_damaged":
                raise
            copied.damaged.append((str(key), error.detail))
    return copied


@dataclass
class _EpisodeCopy:
    """Commits one whole version of an episode, in place of any that the target has."""

    key: Key
    source: Store
    target: Store
    staged: dict[str, str] = field(default_factory=dict)
    """The copies' ids in the target, by those in the source."""

    async def run(self) -> Episode | None:
        try:
            if not (snapshot := await self._stage_a_version()):
                return None
            episode = await self._commit(snapshot)
        finally:
            await self.target.unstage(self.key, list(self.staged.values()))
        if episode.keep_queries:
            await self._copy_history(episode)
        return episode

    async def _stage_a_version(self) -> Snapshot | None:
        outdated = None
        for _ in range(_ATTEMPTS):
            update = await self.source.update(self.key, None)
            if update is None or update.episode.has_expired(time.time()):
                return None
            if update.episode.version == outdated:
                raise damaged(self.key.id)
            snapshot, outdated = Snapshot.after(update, None), update.episode.version
            if await self._stage([m.copy_id for m in update.members]):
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

    async def _commit(self, snapshot: Snapshot) -> Episode:
        members: list[Member] = [
            replace(member, copy_id=self.staged[member.copy_id])
            for member in snapshot.members.values()
        ]
        # Planned as a new episode, since the one in the way may be too damaged to build on.
        new = Snapshot(replace(snapshot.episode, version="", labels={}), {}).change(members)
        for _ in range(_ATTEMPTS):
            change = new
            if old := await self.target.update(self.key, None):
                change = replace(
                    new,
                    previous=old.episode.version,
                    removed=[m.slot for m in old.members if m.slot not in snapshot.members],
                    released_copies=[member.copy_id for member in old.members],
                )
            history = [query.id for query in await self.target.history(self.key)]
            if await self.target.commit(self.key, change):
                await self.target.remove_history(self.key, history)
                return change.episode
        raise UnavailableError("busy", f"The episode {self.key} keeps changing. Try again.")

    async def _copy_history(self, episode: Episode) -> None:
        for piece in pieces(await self.source.history(self.key), COPIES_AT_ONCE):
            copies = await self.source.history_copies(self.key, [query.id for query in piece])
            queries = [(query, copy) for query, copy in zip(piece, copies, strict=True) if copy]
            await add_to_history(self.target, self.key, episode, queries)
