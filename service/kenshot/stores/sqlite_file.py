"""A SQLite file, used from an event loop."""

import asyncio
import contextlib
import os
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from sqlite3 import Connection, OperationalError
from typing import Any, TypeVar

from kenshot.errors import DamagedError, StoreFullError, UnavailableError

T = TypeVar("T")
Work = Callable[[Connection], T]

# SQLite replays a -wal file over whichever database lies beside it. To notice that, each write
# counts itself in the header's application id, and notes the count that the main file has reached.
_COUNTS = 1 << 31
_APPLICATION_ID_OFFSET = 68
WRITE_COUNTER = (
    "CREATE TABLE writes (latest INTEGER, in_main_file INTEGER)",
    f"INSERT INTO writes VALUES (abs(random() % {_COUNTS}), 0)",
)

_PROBE_BYTES = 256 << 10
_WAIT_FOR_READERS_MS = 50
_FULL = "The disk that holds the episodes is full or refuses writes"


def move_durably(file: Path, target: Path) -> None:
    """Even after a power cut, `target` is either whole or as it was."""

    def flush(path: Path) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    flush(file)
    file.replace(target)
    with contextlib.suppress(OSError):  # Not every file system can flush a folder.
        flush(target.parent)


class SqliteFile:
    """In WAL mode a reader never waits for the writer."""

    def __init__(self, path: Path, read_only: bool) -> None:
        self.path = path
        self._read_only = read_only
        self._readers = ThreadPoolExecutor(2)
        self._writer = ThreadPoolExecutor(1)
        self._connections: dict[int, Connection] = {}
        # Held to the end, because closing it would drop this process's locks on the file.
        self._main_file = os.open(path, os.O_RDONLY)

    def check_log_belongs(self) -> None:
        """To be called first: a connection that may write would copy the log into the file."""
        if not self.path.with_name(f"{self.path.name}-wal").exists():
            return
        with self._explained(), contextlib.closing(self._connect(read_only=True)) as db:
            db.execute("BEGIN")
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'writes'").fetchall():
                return
            latest, least = db.execute("SELECT latest, in_main_file FROM writes").fetchone()
            if (self._count_in_main_file() - least) % _COUNTS > (latest - least) % _COUNTS:
                raise UnavailableError(
                    "store_unavailable",
                    f"{self.path.name}-wal belongs to another file, as when a backup is copied "
                    "into place after a crash. Nothing was changed. To use this file, move the "
                    "-wal and -shm files beside it away; `kenshot restore` is the safe way.",
                )

    async def check_has_room(self) -> None:
        """A write to the database would not tell: it can fit into space that the log reuses."""

        def probe() -> None:
            with tempfile.TemporaryFile(dir=self.path.parent) as file:
                file.write(bytes(_PROBE_BYTES))

        try:
            await asyncio.wrap_future(self._readers.submit(probe))
        except OSError as error:
            raise UnavailableError("store_full", f"{_FULL}: {error.strerror}.") from error

    def look_up(self, query: str, *values: object) -> Any:
        """One small value by its key, which takes less time than a thread would to wake."""
        with self._explained():
            rows = self._connection().execute(query, values).fetchall()
        return rows[0][0] if rows else None

    async def read(self, work: Work[T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self._transact, "BEGIN", work))

    async def write(self, work: Work[T]) -> T:
        def counted(db: Connection) -> T:
            result = work(db)
            count = (db.execute("SELECT latest FROM writes").fetchone()[0] + 1) % _COUNTS
            query = "UPDATE writes SET latest = ?, in_main_file = ?"
            db.execute(query, (count, self._count_in_main_file()))
            db.execute(f"PRAGMA application_id = {count}")
            return result

        done = self._writer.submit(self._transact, "BEGIN IMMEDIATE", counted)
        return await asyncio.wrap_future(done)

    async def empty_log(self) -> None:
        """The log holds what was written, even once deleted. A long read makes this do nothing."""

        def checkpoint() -> None:
            with self._explained(), contextlib.closing(self._connect(read_only=False)) as db:
                db.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_READERS_MS}")  # Writers wait too.
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        await asyncio.wrap_future(self._writer.submit(checkpoint))

    def copy_to(self, target: Path) -> None:
        """What has been committed. For use within `write`, so that nothing changes meanwhile."""
        partial = target.with_name(f"{target.name}.partial")
        try:
            partial.unlink(missing_ok=True)  # From a process that was killed.
            partial.touch(mode=0o600)
            with contextlib.closing(self._connect(read_only=True)) as db:
                db.execute("VACUUM INTO ?", [str(partial.absolute())])
            move_durably(partial, target)
        finally:
            partial.unlink(missing_ok=True)

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        for connection in self._connections.values():
            connection.close()
        os.close(self._main_file)

    def _count_in_main_file(self) -> int:
        return int.from_bytes(os.pread(self._main_file, 4, _APPLICATION_ID_OFFSET))

    def _transact(self, begin: str, work: Work[T]) -> T:
        with self._explained(), self._connection() as connection:
            connection.execute(begin)
            return work(connection)

    def _connection(self) -> Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self._connect(self._read_only)
        return self._connections[thread]

    def _connect(self, read_only: bool) -> Connection:
        address = f"{self.path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
        connection = sqlite3.connect(
            address, timeout=30, isolation_level=None, check_same_thread=False, uri=True
        )
        if not read_only:
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                f"PRAGMA journal_size_limit = {16 << 20}; PRAGMA secure_delete = ON;"
            )
        return connection

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            # Only text that is not UTF-8 gives an OperationalError without a code.
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_CORRUPT or (not code and isinstance(error, OperationalError)):
                cause = error if code else "it holds unreadable text"
                raise DamagedError(
                    "episode_damaged", f"The SQLite file is damaged: {cause}. Restore a backup."
                ) from error
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
                raise StoreFullError(
                    "store_full",
                    f"{_FULL}, so the write was undone. Free some space and try again.",
                ) from error
            raise UnavailableError("store_unavailable", f"SQLite failed: {error}.") from error
