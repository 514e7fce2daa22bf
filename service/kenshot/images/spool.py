"""Many files in one temporary file, so that they cost one descriptor and little memory."""

import asyncio
import contextlib
import io
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kenshot.errors import StoreFullError

_PIECE_BYTES = 1 << 20


@contextlib.contextmanager
def temporary_space() -> Iterator[None]:
    """Around writes to a temporary file."""
    try:
        yield
    except OSError as error:
        raise StoreFullError(
            "disk_full",
            f"The server cannot write to its temporary folder ({error.strerror}), so nothing was "
            "changed. Free some space there.",
        ) from error


class Spool:
    def __init__(self, in_memory_bytes: int = 1 << 20) -> None:
        self.size = 0
        self._in_memory_bytes = in_memory_bytes
        self._file = tempfile.SpooledTemporaryFile(in_memory_bytes)  # noqa: SIM115
        self._lock = threading.Lock()

    def has_room_in_memory(self, size: int = 0) -> bool:
        return self.size + size <= self._in_memory_bytes

    def append(self, data: bytes | memoryview) -> "Span":
        """Past its room in memory this waits for the disk, so call it in a thread."""
        with self._lock, temporary_space():
            self._file.seek(self.size)
            self._file.write(data)
            self._file.flush()
            self.size += len(data)
            return self.since(self.size - len(data))

    def extend(self, other: "Spool") -> "Span":
        """With all of the other. Nothing else may append meanwhile."""
        start = self.size
        for offset in range(0, other.size, _PIECE_BYTES):
            self.append(other.read(offset, _PIECE_BYTES))
        return self.since(start)

    def since(self, start: int) -> "Span":
        return Span(self, start, self.size - start)

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def close(self) -> None:
        # Closing tries again to write what a full disk refused.
        with self._lock, contextlib.suppress(OSError):
            self._file.close()

    async def aclose(self) -> None:
        """Freeing a large file's blocks takes a while."""
        if self.has_room_in_memory():
            self.close()
        else:
            await asyncio.to_thread(self.close)


@dataclass(frozen=True)
class Span:
    """One of a spool's files."""

    spool: Spool
    start: int
    size: int

    def read(self, offset: int = 0, at_most: int | None = None) -> bytes:
        rest = max(0, self.size - offset)
        return self.spool.read(self.start + offset, rest if at_most is None else min(rest, at_most))

    def open(self) -> io.RawIOBase:
        return _SpanFile(self)


class _SpanFile(io.RawIOBase):
    def __init__(self, span: Span) -> None:
        self._span = span
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._span.size)[whence]
        if position < 0:
            raise OSError("Cannot seek before the start.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._span.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
