"""The folders in which exported graphs are kept: checked before use, and bounded in size."""

import contextlib
import fcntl
import functools
import hashlib
import logging
import os
import shutil
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

log = logging.getLogger(__name__)

GRAPH_CACHE_BYTES = 2 << 30
"""Past it, the folders that have gone unused longest are removed."""
_PIECE_BYTES = 1 << 20


class GraphFolder:
    """The files that are made by one recipe."""

    def __init__(self, cache_dir: Path, recipe: str) -> None:
        self.path = cache_dir / "graphs" / hashlib.sha256(recipe.encode()).hexdigest()[:16]

    def file(self, name: str, write: Callable[[Path], None], beside: Sequence[str] = ()) -> Path:
        """It is written if it is missing or damaged, or if a file that goes `beside` it is."""
        files = [self.path / each for each in (name, *beside)]
        checksums = self.path / f"{name}.crc32"
        self.path.mkdir(parents=True, exist_ok=True)
        _hold(self.path)
        if _are_whole(files, checksums):
            return files[0]
        with FileLock(self.path / f"{name}.lock"):
            if not _are_whole(files, checksums):
                if checksums.exists():
                    log.warning("%s is damaged, and is made again.", files[0])
                for stale in checksums, *files:  # Not overwritten, since a process may map them.
                    stale.unlink(missing_ok=True)
                write(files[0])
                checksums.write_bytes(_checksums(files))
                _evict(self.path.parent)
        return files[0]


def _are_whole(files: Sequence[Path], checksums: Path) -> bool:
    try:
        return checksums.read_bytes() == _checksums(files)
    except FileNotFoundError:
        return False


def _checksums(files: Sequence[Path]) -> bytes:
    def crc32(path: Path) -> int:
        checksum = 0
        with path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                checksum = zlib.crc32(piece, checksum)
        return checksum

    return b" ".join(b"%08x" % crc32(path) for path in files)


@functools.cache
def _hold(folder: Path) -> None:
    """Until this process ends, since a worker that is replaced opens its graphs again."""
    with contextlib.suppress(OSError):  # Nothing is removed from a cache that is read-only.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
        os.utime(folder)


def _evict(cache: Path) -> None:
    total = 0
    with contextlib.suppress(FileNotFoundError):  # Another process is at work, and evicts after it.
        for folder in sorted(cache.glob("*/"), key=os.path.getmtime, reverse=True):
            size = sum(file.stat().st_size for file in folder.rglob("*"))
            if total + size <= GRAPH_CACHE_BYTES or not _remove_unless_held(folder):
                total += size


def _remove_unless_held(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder)
    except OSError:
        return False
    finally:
        os.close(descriptor)
    return True
