"""Episodes in one SQLite file: the store that needs no set-up."""

import asyncio
import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self, TypeVar

from kenshot.errors import SetupError, StoreFullError, UnavailableError
from kenshot.stores.store import (
    FORMAT_VERSION,
    LOG_LENGTH,
    Change,
    Episode,
    Key,
    Staged,
    Support,
    Update,
    check_format,
)

T = TypeVar("T")
Work = Callable[[Connection], T]

FILE_NAME = "episodes.sqlite3"

_OF_EPISODE = "episode TEXT NOT NULL REFERENCES episodes ON DELETE CASCADE"
_OF_COPY = "copy TEXT NOT NULL REFERENCES copies ON DELETE CASCADE"
_SCHEMA = (
    "TABLE episodes (key TEXT PRIMARY KEY, version TEXT, expires_at REAL, record TEXT)",
    "INDEX episodes_by_expiry ON episodes (expires_at) WHERE expires_at IS NOT NULL",
    f"TABLE supports ({_OF_EPISODE}, id TEXT, record TEXT, PRIMARY KEY (episode, id))",
    f"TABLE log (number INTEGER PRIMARY KEY, {_OF_EPISODE}, entry TEXT)",
    "INDEX log_by_episode ON log (episode)",
    f"TABLE prepared ({_OF_EPISODE}, name TEXT, data BLOB, PRIMARY KEY (episode, name))",
    "TABLE copies (id TEXT PRIMARY KEY, episode TEXT, data BLOB)",
    "INDEX copies_by_episode ON copies (episode, id)",
    f"TABLE staged ({_OF_COPY} PRIMARY KEY, time REAL)",
    f"TABLE features ({_OF_COPY}, fingerprint TEXT, data BLOB, PRIMARY KEY (copy, fingerprint))",
)
_LISTED = "(SELECT value FROM json_each(?))"
_VERSION = "SELECT version FROM episodes WHERE key = ?"
_RECORD = "SELECT record FROM episodes WHERE key = ?"


class _Database:
    """The file, used from an event loop. In WAL mode a reader never waits for the writer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._readers = ThreadPoolExecutor(2)
        self._writer = ThreadPoolExecutor(1)
        self._connections: dict[int, Connection] = {}

    def look_up(self, query: str, *values: object) -> Any:
        """One small value by its key, which takes less time than a thread would to wake."""
        with self._explained():
            rows = self._connection().execute(query, values).fetchall()
        return rows[0][0] if rows else None

    async def read(self, work: Work[T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self._transact, "BEGIN", work))

    async def write(self, work: Work[T]) -> T:
        done = self._writer.submit(self._transact, "BEGIN IMMEDIATE", work)
        return await asyncio.wrap_future(done)

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        for connection in self._connections.values():
            connection.close()

    def _transact(self, begin: str, work: Work[T]) -> T:
        with self._explained(), self._connection() as connection:
            connection.execute(begin)
            return work(connection)

    def _connection(self) -> Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            connection = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                f"PRAGMA journal_size_limit = {16 << 20};"
            )
            self._connections[thread] = connection
        return self._connections[thread]

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                raise StoreFullError(
                    "store_full",
                    "The disk that holds the episodes is full or refuses writes, so nothing was "
                    "changed. Free some space and try again.",
                ) from error
            raise UnavailableError("store_unavailable", f"SQLite failed: {error}.") from error


class SqliteStore:
    name = "sqlite"

    def __init__(self, database: _Database) -> None:
        self._database = database

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, folder: Path) -> AsyncIterator[Self]:
        with contextlib.closing(_Database(folder / FILE_NAME)) as database:
            store = cls(database)
            try:
                _make_private(folder)
                if database.look_up("PRAGMA user_version") == 0:
                    await database.write(_create_schema)
                await store.check()
            except (OSError, UnavailableError) as error:
                raise SetupError(
                    "store_unavailable",
                    f"{database.path} cannot be used (KENSHOT_DATA_DIR): {error}",
                ) from error
            yield store

    async def check(self) -> list[str]:
        check_format(self._database.look_up("PRAGMA user_version"), "The SQLite database")
        return []

    async def version(self, key: Key) -> str | None:
        version: str | None = self._database.look_up(_VERSION, str(key))
        return version

    async def episode(self, key: Key) -> Episode | None:
        record = self._database.look_up(_RECORD, str(key))
        return Episode.from_json(record) if record else None

    async def update(self, key: Key, since: str | None) -> Update | None:
        def read(db: Connection) -> Update | None:
            if not (records := _column(db, _RECORD, str(key))):
                return None
            episode = Episode.from_json(records[0])
            touched = [] if since == episode.version else _touched_since(db, key, since)
            query = "SELECT record FROM supports WHERE episode = ?"
            if touched is None:
                supports = _column(db, query, str(key))
            else:
                supports = _column(db, f"{query} AND id IN {_LISTED}", str(key), _json(touched))
            return Update(episode, [Support.from_json(support) for support in supports], touched)

        return await self._database.read(read)

    async def episodes(self, namespace: str, after: str, limit: int) -> list[Episode]:
        query = "SELECT record FROM episodes WHERE key > ? AND key < ? ORDER BY key LIMIT ?"
        records = await self._select(query, f"{namespace}/{after}", f"{namespace}/~", limit)
        return [Episode.from_json(record) for record in records]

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

    async def add_features(self, key: Key, fingerprint: str, features: Mapping[str, bytes]) -> None:
        query = "INSERT OR IGNORE INTO features SELECT id, ?, ? FROM copies WHERE id = ?"
        rows = [(fingerprint, data, copy_id) for copy_id, data in features.items()]
        await self._database.write(lambda db: db.executemany(query, rows).rowcount)

    async def prune_features(self, key: Key, keep: Sequence[str]) -> int:
        query = f"""DELETE FROM features WHERE fingerprint NOT IN {_LISTED}
                    AND copy IN (SELECT id FROM copies WHERE episode = ?)"""
        return await self._change(query, _json(keep), str(key))

    async def prepared(self, key: Key, version: str, name: str) -> bytes | None:
        query = f"SELECT data FROM prepared WHERE episode = ? AND name = ? AND ({_VERSION}) = ?"
        return next(iter(await self._select(query, str(key), name, str(key), version)), None)

    async def put_prepared(self, key: Key, version: str, name: str, data: bytes) -> None:
        query = """INSERT OR IGNORE INTO prepared
                   SELECT key, ?, ? FROM episodes WHERE key = ? AND version = ?"""
        await self._change(query, name, data, str(key), version)

    async def _select(self, query: str, *values: object) -> list[Any]:
        return await self._database.read(lambda db: _column(db, query, *values))

    async def _change(self, query: str, *values: object) -> int:
        return await self._database.write(lambda db: db.execute(query, values).rowcount)


def _make_private(folder: Path) -> None:
    """The file holds users' photos, so other accounts on the machine may not read it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / FILE_NAME).exists():
        (folder / FILE_NAME).touch(mode=0o600)


def _create_schema(db: Connection) -> None:
    if _column(db, "PRAGMA user_version") == [0]:  # Another process may have come first.
        for definition in _SCHEMA:
            db.execute(f"CREATE {definition}")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _commit(db: Connection, key: str, change: Change) -> bool:
    episode, adopted = change.episode, _json(change.adopted_copies)
    staged = _column(db, f"SELECT copy FROM staged WHERE copy IN {_LISTED}", adopted)
    version = next(iter(_column(db, _VERSION, key)), None)
    if version != change.previous or len(staged) != len(change.adopted_copies):
        return False
    db.execute(
        """INSERT INTO episodes VALUES (:key, :version, :expires_at, :record) ON CONFLICT (key)
           DO UPDATE SET version = :version, expires_at = :expires_at, record = :record""",
        {**vars(episode), "key": key, "record": episode.to_json()},
    )
    db.execute(
        f"DELETE FROM supports WHERE episode = ? AND id IN {_LISTED}", (key, _json(change.removed))
    )
    db.executemany(
        "INSERT OR REPLACE INTO supports VALUES (?, ?, ?)",
        ((key, support.id, support.to_json()) for support in change.put),
    )
    db.execute(f"DELETE FROM staged WHERE copy IN {_LISTED}", (adopted,))
    db.execute(f"DELETE FROM copies WHERE id IN {_LISTED}", (_json(change.released_copies),))
    db.execute("DELETE FROM prepared WHERE episode = ?", (key,))
    if entry := change.log_entry():
        db.execute("INSERT INTO log (episode, entry) VALUES (?, ?)", (key, entry))
    db.execute(
        """DELETE FROM log WHERE number IN
           (SELECT number FROM log WHERE episode = ? ORDER BY number DESC LIMIT -1 OFFSET ?)""",
        (key, LOG_LENGTH if entry else 0),
    )
    return True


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
