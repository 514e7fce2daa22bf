"""A SQLite file, used from an event loop."""

import asyncio
import contextlib
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from kenshot.errors import StoreFullError, UnavailableError

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]


class Database:
    """In WAL mode a reader never waits for the writer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._readers = ThreadPoolExecutor(2)
        self._writer = ThreadPoolExecutor(1)
        self._connections: dict[int, sqlite3.Connection] = {}

    def look_up(self, query: str, *values: object) -> Any:
        """One small value by its key, which takes less time than a thread would to wake."""
        with self._explained():
            rows = self._connection().execute(query, values).fetchall()
        return rows[0][0] if rows else None

    async def read(self, work: Work[T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self._transact, "BEGIN", work))

    async def write(self, work: Work[T]) -> T:
        return await asyncio.wrap_future(
            self._writer.submit(self._transact, "BEGIN IMMEDIATE", work)
        )

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        for connection in self._connections.values():
            connection.close()

    def _transact(self, begin: str, work: Work[T]) -> T:
        with self._explained(), self._connection() as connection:
            connection.execute(begin)
            return work(connection)

    def _connection(self) -> sqlite3.Connection:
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
