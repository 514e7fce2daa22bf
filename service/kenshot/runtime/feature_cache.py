"""The features of pictures that were encoded before, in the cache folder and within a bound."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path

log = logging.getLogger(__name__)

FEATURE_CACHE_BYTES = 2 << 30
_DROPPED_AT_ONCE = 16
_DAMAGED = "SQLITE_CORRUPT", "SQLITE_NOTADB"


class FeatureCache:
    """The entries that have gone unused for longest make room for new ones.

    Each is kept as it arrives, so an interrupted run loses nothing. Several processes may share
    it. If it is damaged or cannot be written, that costs time and nothing else.
    """

    def __init__(self, cache_dir: Path, max_bytes: int = FEATURE_CACHE_BYTES) -> None:
        self._path = cache_dir / "features" / "features.db"
        self._max_bytes = max_bytes
        self._has_failed = False
        self._database = sqlite3.connect(":memory:")
        with self._forgiving():
            self._open()

    def get(self, view: str, picture: str) -> bytes | None:
        """`view` stands for how the picture was encoded, and `picture` for its file."""
        with self._forgiving():
            found = self._database.execute(
                "SELECT features, rowid, (SELECT min(rowid) FROM features), "
                "(SELECT max(rowid) FROM features) FROM features WHERE view = ? AND picture = ?",
                (view, picture),
            ).fetchone()
            if found:
                # Rows are numbered as they are written. Only the older half need be written again.
                features, number, oldest, newest = found
                if number - oldest < newest - number:
                    self.put(view, picture, features)
                return bytes(features)
        return None

    def put(self, view: str, picture: str, features: bytes) -> None:
        with self._forgiving():
            self._database.execute(
                "INSERT OR REPLACE INTO features VALUES (?, ?, ?)", (view, picture, features)
            )
            self._make_room()

    def close(self) -> None:
        with self._forgiving():
            self._make_room()
            if self._bytes("page_count") > self._max_bytes:
                self._database.execute("VACUUM")
        self._database.close()

    def _open(self) -> None:
        # It holds copies of users' photos, and an older release left it open to other accounts.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.parent.chmod(0o700)
        self._path.touch()
        self._path.chmod(0o600)
        self._database.close()
        self._database = sqlite3.connect(self._path, timeout=60, isolation_level=None)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS features"
            "(view TEXT, picture TEXT, features BLOB, PRIMARY KEY (view, picture))"
        )

    def _make_room(self) -> None:
        """With some to spare, so that the next entry does not take the file past its bound."""
        drop = "DELETE FROM features WHERE rowid IN (SELECT rowid FROM features ORDER BY 1 LIMIT ?)"
        while self._bytes("page_count") - self._bytes("freelist_count") > 0.9 * self._max_bytes:
            if not self._database.execute(drop, [_DROPPED_AT_ONCE]).rowcount:
                return

    def _bytes(self, pages: str) -> int:
        query = f"SELECT {pages} * page_size FROM pragma_{pages}, pragma_page_size"
        return int(self._database.execute(query).fetchone()[0])

    @contextlib.contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if not self._has_failed:
                log.warning("The feature cache %s failed: %s.", self._path, error)
            self._has_failed = True
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
                with contextlib.suppress(sqlite3.Error, OSError):
                    self._database.close()
                    self._path.unlink(missing_ok=True)
                    self._open()
