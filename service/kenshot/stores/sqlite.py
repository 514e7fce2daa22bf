"""Episodes in one SQLite file: the store that needs no set-up."""

import contextlib
import json
import logging
import math
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

from kenshot.errors import DamagedError, KenshotError, SetupError, UnavailableError
from kenshot.stores.sqlite_file import WRITE_COUNTER, SqliteFile
from kenshot.stores.store import (
    CHANGE_WEIGHT,
    FORMAT_VERSION,
    LOG_LENGTH,
    Change,
    Episode,
    Key,
    PastChange,
    PastQuery,
    Staged,
    Update,
    check_format,
    parse_changes,
    parse_entries,
    parse_episode,
    parse_history,
)

log = logging.getLogger(__name__)

FILE_NAME = "episodes.sqlite3"

_OF_EPISODE = "episode TEXT NOT NULL REFERENCES episodes ON DELETE CASCADE"
_OF_COPY = "copy TEXT NOT NULL REFERENCES copies ON DELETE CASCADE"
# What leads to each format from the one before.
_MIGRATIONS = {
    1: (
        "CREATE TABLE episodes (key TEXT PRIMARY KEY, version TEXT, expires_at REAL, record TEXT)",
        "CREATE INDEX episodes_by_expiry ON episodes (expires_at) WHERE expires_at IS NOT NULL",
        f"CREATE TABLE supports ({_OF_EPISODE}, id TEXT, record TEXT, PRIMARY KEY (episode, id))",
        f"CREATE TABLE log (number INTEGER PRIMARY KEY, {_OF_EPISODE}, entry TEXT)",
        "CREATE INDEX log_by_episode ON log (episode)",
        f"CREATE TABLE prepared ({_OF_EPISODE}, name TEXT, data BLOB, PRIMARY KEY (episode, name))",
        "CREATE TABLE copies (id TEXT PRIMARY KEY, episode TEXT, data BLOB)",
        "CREATE INDEX copies_by_episode ON copies (episode, id)",
        f"CREATE TABLE staged ({_OF_COPY} PRIMARY KEY, time REAL)",
        f"""CREATE TABLE features
            ({_OF_COPY}, fingerprint TEXT, data BLOB, PRIMARY KEY (copy, fingerprint))""",
    ),
    2: (
        f"""CREATE TABLE history
            ({_OF_EPISODE}, id TEXT, record TEXT, copy BLOB, PRIMARY KEY (episode, id))""",
        "DELETE FROM prepared",
        *WRITE_COUNTER,
    ),
    # A change's position is the weight of it and all before it. What it holds has the same.
    3: (
        f"""CREATE TABLE changes ({_OF_EPISODE}, position INTEGER, id TEXT, made_at REAL,
            idempotency_key TEXT, record TEXT, reversal TEXT, answer TEXT,
            PRIMARY KEY (episode, position))""",
        "CREATE INDEX changes_by_id ON changes (episode, id)",
        "CREATE INDEX changes_by_key ON changes (episode, idempotency_key)",
        "CREATE INDEX changes_by_time ON changes (made_at)",
        f"CREATE TABLE held_copies ({_OF_COPY} PRIMARY KEY, episode TEXT, position INTEGER)",
        "CREATE INDEX held_copies_by_position ON held_copies (episode, position)",
        f"""CREATE TABLE held_history ({_OF_EPISODE}, position INTEGER, id TEXT, record TEXT,
            copy BLOB, PRIMARY KEY (episode, id))""",
    ),
}
_LISTED = "(SELECT value FROM json_each(?))"
_VERSION = "SELECT version FROM episodes WHERE key = ?"
_RECORD = "SELECT record FROM episodes WHERE key = ?"


class SqliteStore:
    name = "sqlite"

    def __init__(self, database: SqliteFile) -> None:
        self._database = database

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, path: Path, read_only: bool = False) -> AsyncIterator[Self]:
        """Unless `read_only`, makes the store if there is none. An older format stays as it is."""
        with contextlib.ExitStack() as stack:
            try:
                if not read_only:
                    _make_private(path)
                database = stack.enter_context(contextlib.closing(SqliteFile(path, read_only)))
                database.check_log_belongs()
                check_format(found := database.look_up("PRAGMA user_version"), str(path))
                if not found and not read_only:
                    await database.write(_migrate)
            except (OSError, DamagedError, UnavailableError) as error:
                raise SetupError("store_unavailable", f"{path} cannot be used: {error}") from error
            yield cls(database)

    async def upgrade(self) -> None:
        """Keeps the older format in a file beside the store, for going back to its release."""
        path = self._database.path

        def copy_and_migrate(db: Connection) -> None:
            (found,) = _column(db, "PRAGMA user_version")
            if found < FORMAT_VERSION:  # Unless another process came first.
                self._database.copy_to(path.with_stem(f"{path.stem}.format-{found}"))
                _migrate(db)

        if self._database.look_up("PRAGMA user_version") < FORMAT_VERSION:
            try:
                await self._database.write(copy_and_migrate)
            except (OSError, KenshotError) as error:
                raise SetupError(
                    "store_unavailable",
                    f"{path} could not be upgraded, which needs room for a copy of it, and is as "
                    f"it was: {error}",
                ) from error
        for copy in path.parent.glob(path.with_stem(f"{path.stem}.format-*").name):
            log.info(
                "%s is the store as it was before an upgrade, with any pictures that have been "
                "deleted since. Delete it once you will not go back to the older Kenshot.",
                copy,
            )

    async def check(self) -> list[str]:
        check_format(self._database.look_up("PRAGMA user_version"), "The SQLite database")
        await self._database.check_has_room()
        return []

    async def version(self, key: Key) -> str | None:
        version: str | None = self._database.look_up(_VERSION, str(key))
        return version

    async def episode(self, key: Key) -> Episode | None:
        record = self._database.look_up(_RECORD, str(key))
        return None if record is None else parse_episode(key, record)

    async def update(self, key: Key, since: str | None) -> Update | None:
        def read(db: Connection) -> Update | None:
            if not (records := _column(db, _RECORD, str(key))):
                return None
            episode = parse_episode(key, records[0])
            touched = [] if since == episode.version else _touched_since(db, key, since)
            query = "SELECT record FROM supports WHERE episode = ?"
            if touched is None:
                entries = _column(db, query, str(key))
            else:
                entries = _column(db, f"{query} AND id IN {_LISTED}", str(key), _json(touched))
            return Update(episode, parse_entries(key, entries), touched)

        return await self._database.read(read)

    async def episodes(self, namespace: str, after: str, limit: int) -> list[Episode]:
        query = "SELECT key, record FROM episodes WHERE key > ? AND key < ? ORDER BY key LIMIT ?"
        values = f"{namespace}/{after}", f"{namespace}/~", limit
        rows = await self._database.read(lambda db: db.execute(query, values).fetchall())
        return [parse_episode(Key.parse(key), record) for key, record in rows]

    async def keys(self, expired_by: float | None = None) -> list[Key]:
        if expired_by is None:
            keys = await self._select("SELECT key FROM episodes")
        else:
            keys = await self._select("SELECT key FROM episodes WHERE expires_at <= ?", expired_by)
        return [Key.parse(key) for key in keys]

    async def commit(self, key: Key, change: Change) -> bool:
        return await self._database.write(lambda db: _commit(db, str(key), change))

    async def delete(self, key: Key, version: str) -> bool:
        def write(db: Connection) -> bool:
            query = "DELETE FROM episodes WHERE key = ? AND version = ?"
            if not db.execute(query, (str(key), version)).rowcount:
                return False
            db.execute("DELETE FROM copies WHERE episode = ?", (str(key),))
            return True

        return await self._database.write(write)

    async def scrub(self) -> None:
        await self._database.empty_log()

    async def stage(self, key: Key, pictures: Sequence[Staged]) -> None:
        def write(db: Connection) -> None:
            for copy_id, copy, features in pictures:
                db.execute("INSERT INTO copies VALUES (?, ?, ?)", (copy_id, str(key), copy))
                db.execute("INSERT INTO staged VALUES (?, ?)", (copy_id, time.time()))
                rows = [(copy_id, *item) for item in features.items()]
                db.executemany("INSERT INTO features VALUES (?, ?, ?)", rows)

        await self._database.write(write)

    async def unstage(self, key: Key, copy_ids: Sequence[str]) -> None:
        query = f"DELETE FROM copies WHERE id IN (SELECT copy FROM staged WHERE copy IN {_LISTED})"
        await self._change(query, _json(copy_ids))

    async def unstage_older(self, before: float) -> None:
        query = "DELETE FROM copies WHERE id IN (SELECT copy FROM staged WHERE time < ?)"
        await self._change(query, before)

    async def copies(self, key: Key, copy_ids: Sequence[str]) -> list[bytes | None]:
        query = """SELECT (SELECT data FROM copies WHERE id = listed.value AND episode = ?)
                   FROM json_each(?) AS listed ORDER BY listed.key"""
        return await self._select(query, str(key), _json(copy_ids))

    async def features(
        self, key: Key, fingerprint: str, copy_ids: Sequence[str]
    ) -> list[bytes | None]:
        query = """SELECT (SELECT data FROM features WHERE copy = listed.value AND fingerprint = ?)
                   FROM json_each(?) AS listed ORDER BY listed.key"""
        return await self._select(query, fingerprint, _json(copy_ids))

    async def add_features(
        self, key: Key, fingerprint: str, features: Mapping[str, bytes], overwrite: bool = False
    ) -> None:
        query = f"""INSERT OR {"REPLACE" if overwrite else "IGNORE"} INTO features
                    SELECT id, ?, ? FROM copies WHERE id = ?"""
        rows = [(fingerprint, data, copy_id) for copy_id, data in features.items()]
        await self._database.write(lambda db: db.executemany(query, rows).rowcount)

    async def fingerprints(self, key: Key) -> list[str]:
        query = """SELECT DISTINCT fingerprint FROM features
                   WHERE copy IN (SELECT id FROM copies WHERE episode = ?)"""
        return await self._select(query, str(key))

    async def prune_features(self, key: Key, keep: Sequence[str]) -> int:
        query = f"""DELETE FROM features WHERE fingerprint NOT IN {_LISTED}
                    AND copy IN (SELECT id FROM copies WHERE episode = ?)"""
        return await self._change(query, _json(keep), str(key))

    async def prepared(self, key: Key, name: str) -> bytes | None:
        query = "SELECT data FROM prepared WHERE episode = ? AND name = ?"
        return next(iter(await self._select(query, str(key), name)), None)

    async def put_prepared(self, key: Key, version: str, name: str, data: bytes) -> None:
        query = """INSERT OR REPLACE INTO prepared
                   SELECT key, ?, ? FROM episodes WHERE key = ? AND version = ?"""
        await self._change(query, name, data, str(key), version)

    async def history(self, key: Key, ids: Sequence[str] | None = None) -> list[PastQuery]:
        query, values = "SELECT record FROM history WHERE episode = ?", [str(key)]
        if ids is not None:
            query, values = f"{query} AND id IN {_LISTED}", [*values, _json(ids)]
        return await self._database.read(lambda db: parse_history(key, _column(db, query, *values)))

    async def history_copies(self, key: Key, ids: Sequence[str]) -> list[bytes | None]:
        query = """SELECT (SELECT copy FROM history WHERE episode = ? AND id = listed.value)
                   FROM json_each(?) AS listed ORDER BY listed.key"""
        return await self._select(query, str(key), _json(ids))

    async def add_history(
        self, key: Key, episode: Episode, queries: Sequence[tuple[PastQuery, bytes]]
    ) -> bool:
        def write(db: Connection) -> bool:
            if _column(db, _VERSION, str(key)) != [episode.version]:
                return False
            rows = ((str(key), query.id, query.to_json(), copy) for query, copy in queries)
            db.executemany("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?)", rows)
            _cut_history(db, str(key), episode.keep_queries)
            return True

        return await self._database.write(write)

    async def changes(self, key: Key) -> list[PastChange]:
        query = "SELECT record FROM changes WHERE episode = ? ORDER BY position DESC"
        return await self._database.read(
            lambda db: parse_changes(key, _column(db, query, str(key)))
        )

    async def reversals(self, key: Key, change_ids: Sequence[str]) -> list[str | None]:
        query = """SELECT (SELECT reversal FROM changes WHERE episode = ? AND id = listed.value)
                   FROM json_each(?) AS listed ORDER BY listed.key"""
        return await self._select(query, str(key), _json(change_ids))

    async def answer(self, key: Key, idempotency_key: str) -> str | None:
        query = "SELECT answer FROM changes WHERE episode = ? AND idempotency_key = ?"
        return next(iter(await self._select(query, str(key), idempotency_key)), None)

    async def forget_changes(self, key: Key) -> None:
        await self._database.write(lambda db: _forget_changes(db, str(key), math.inf))

    async def forget_changes_older(self, before: float) -> None:
        def write(db: Connection) -> None:
            query = """SELECT episode, max(position) FROM changes INDEXED BY changes_by_time
                       WHERE made_at < ? GROUP BY episode"""
            for key, position in db.execute(query, (before,)).fetchall():
                _forget_changes(db, key, position)

        await self._database.write(write)

    async def _select(self, query: str, *values: object) -> list[Any]:
        return await self._database.read(lambda db: _column(db, query, *values))

    async def _change(self, query: str, *values: object) -> int:
        return await self._database.write(lambda db: db.execute(query, values).rowcount)


def _make_private(path: Path) -> None:
    """The file holds users' photos, so other accounts on the machine may not read it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)


def _migrate(db: Connection) -> None:
    """In one transaction, so a process that is killed leaves the old format whole."""
    (found,) = _column(db, "PRAGMA user_version")  # Another process may have come first.
    for number in range(found + 1, FORMAT_VERSION + 1):
        for statement in (*_MIGRATIONS[number], f"PRAGMA user_version = {number}"):
            db.execute(statement)


def _commit(db: Connection, key: str, change: Change) -> bool:
    episode, adopted = change.episode, _json(change.adopted_copies)
    query = f"""SELECT copy FROM staged WHERE copy IN {_LISTED}
                UNION SELECT copy FROM held_copies WHERE copy IN {_LISTED}"""
    adoptable = _column(db, query, adopted, adopted)
    version = next(iter(_column(db, _VERSION, key)), None)
    if version != change.previous or len(adoptable) != len(change.adopted_copies):
        return False
    if change.history_from and not _column(db, _VERSION, str(change.history_from)):
        return False
    db.execute(
        """INSERT INTO episodes VALUES (:key, :version, :expires_at, :record) ON CONFLICT (key)
           DO UPDATE SET version = :version, expires_at = :expires_at, record = :record""",
        {**vars(episode), "key": key, "record": episode.to_json()},
    )
    if change.clears:
        db.execute("DELETE FROM supports WHERE episode = ?", (key,))
        query = "DELETE FROM copies WHERE episode = ? AND id NOT IN (SELECT copy FROM staged)"
        db.execute(query, (key,))
    if change.history_from:
        _cut_history(db, key, 0)
        query = "UPDATE history SET episode = ? WHERE episode = ?"
        db.execute(query, (key, str(change.history_from)))
    db.execute(
        f"DELETE FROM supports WHERE episode = ? AND id IN {_LISTED}", (key, _json(change.removed))
    )
    db.executemany(
        "INSERT OR REPLACE INTO supports VALUES (?, ?, ?)",
        ((key, each.slot, each.to_json()) for each in change.put),
    )
    for table in "staged", "held_copies":
        db.execute(f"DELETE FROM {table} WHERE copy IN {_LISTED}", (adopted,))
    _keep_change(db, key, change)
    if change.alters_content:
        db.execute("DELETE FROM prepared WHERE episode = ?", (key,))
    _cut_history(db, key, episode.keep_queries)
    if entry := change.log_entry():
        db.execute("INSERT INTO log (episode, entry) VALUES (?, ?)", (key, entry))
    db.execute(
        """DELETE FROM log WHERE number IN
           (SELECT number FROM log WHERE episode = ? ORDER BY number DESC LIMIT -1 OFFSET ?)""",
        (key, LOG_LENGTH if entry else 0),
    )
    return True


def _keep_change(db: Connection, key: str, change: Change) -> None:
    kept, last = change.kept, "SELECT coalesce(max(position), 0) FROM changes WHERE episode = ?"
    position = _column(db, last, key)[0] + (kept.weight if kept else 0)
    db.execute(
        f"INSERT INTO held_copies SELECT id, episode, ? FROM copies WHERE id IN {_LISTED}",
        (position, _json(change.released_copies)),
    )
    listed = f"WHERE episode = ? AND id IN {_LISTED}"
    restored, removed = (key, _json(change.restored_queries)), (key, _json(change.removed_queries))
    query = f"INSERT INTO history SELECT episode, id, record, copy FROM held_history {listed}"
    db.execute(query, restored)
    db.execute(f"DELETE FROM held_history {listed}", restored)
    query = f"INSERT INTO held_history SELECT episode, ?, id, record, copy FROM history {listed}"
    db.execute(query, (position, *removed))
    db.execute(f"DELETE FROM history {listed}", removed)
    if kept:
        record = kept.record
        row = record.id, record.made_at, kept.idempotency_key, record.to_json()
        query = "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        db.execute(query, (key, position, *row, kept.reversal, kept.answer))
    _forget_changes(db, key, position - CHANGE_WEIGHT - 1 if kept else position)


def _forget_changes(db: Connection, key: str, last_position: float) -> None:
    up_to = "WHERE episode = ? AND position <= ?"
    for query in (
        f"DELETE FROM copies WHERE id IN (SELECT copy FROM held_copies {up_to})",
        f"DELETE FROM held_history {up_to}",
        f"DELETE FROM changes {up_to}",
    ):
        db.execute(query, (key, last_position))


def _cut_history(db: Connection, key: str, length: int) -> None:
    query = """DELETE FROM history WHERE episode = ?1 AND id <=
               (SELECT id FROM history WHERE episode = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)"""
    db.execute(query, (key, length))


def _touched_since(db: Connection, key: Key, version: str | None) -> list[str] | None:
    touched: set[str] = set()
    query = "SELECT entry FROM log WHERE episode = ? ORDER BY number DESC"
    for entry in _column(db, query, str(key)):
        previous, *ids = entry.split()
        touched.update(ids)
        if previous == version:
            return list(touched)
    return None


def _column(db: Connection, query: str, *values: object) -> list[Any]:
    return [row[0] for row in db.execute(query, values)]


def _json(values: Sequence[str]) -> str:
    return json.dumps(list(values))
