"""Features on disk, by picture and view, so that only a first run has to encode."""

import sqlite3
from pathlib import Path

import numpy as np

from kenshot.encoders.runtime import Floats


class FeatureCache:
    """Each entry is kept as it arrives, so an interrupted run loses nothing."""

    def __init__(self, cache_dir: Path) -> None:
        folder = cache_dir / "features"
        folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(folder / "features.db", timeout=60, isolation_level=None)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS features"
            "(view TEXT, picture TEXT, features BLOB, PRIMARY KEY (view, picture))"
        )

    def get(self, view: str, picture: str) -> Floats | None:
        """By the view's fingerprint and the picture's SHA-256."""
        row = self._database.execute(
            "SELECT features FROM features WHERE view = ? AND picture = ?", (view, picture)
        ).fetchone()
        return np.frombuffer(row[0], np.float32) if row else None

    def put(self, view: str, picture: str, features: Floats) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO features VALUES (?, ?, ?)", (view, picture, features.tobytes())
        )

    def close(self) -> None:
        self._database.close()
