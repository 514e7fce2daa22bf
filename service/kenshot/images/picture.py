"""A picture file that has not been read yet, the part of it to look at, and its limits."""

import os
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import NoReturn, Self

from kenshot.errors import BadPictureError, InvalidError

MAX_PICTURE_BYTES = 128 << 20
MAX_PIXELS = 250_000_000
PICTURE_SECONDS = 60.0


# A detector's box, rounded to a few decimals, can pass the edge by this much.
_OVERHANG = 0.002


@dataclass(frozen=True)
class Crop:
    """A rectangle in fractions of the upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            x, y, width, height = map(float, text.split(","))
        except ValueError:
            pass
        else:
            if _fits(x, width) and _fits(y, height):
                return cls(x, y, width, height)
        raise InvalidError(
            "invalid_crop",
            f"The crop {text!r} is not x,y,width,height in fractions of the picture that stay "
            "inside it. The middle quarter is 0.25,0.25,0.5,0.5.",
        )

    def __str__(self) -> str:
        return ",".join(f"{fraction:.15g}" for fraction in astuple(self))

    @property
    def area(self) -> float:
        return self.width * self.height

    def share_in(self, other: Self) -> float:
        """How much of it lies in the other, from 0 to 1."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(0, width) * max(0, height) / self.area

    def overlap(self, other: Self) -> float:
        """Their intersection over their union."""
        shared = self.share_in(other) * self.area
        return shared / (self.area + other.area - shared)

    def part(self, inner: Self) -> Self:
        """A crop of this crop, in fractions of the whole picture."""
        x, y = self.x + inner.x * self.width, self.y + inner.y * self.height
        return type(self)(x, y, inner.width * self.width, inner.height * self.height)

    def box(self, width: int, height: int) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in a picture of that size; never empty."""
        left, right = _span(self.x, self.width, width)
        top, bottom = _span(self.y, self.height, height)
        return left, top, right, bottom


WHOLE = Crop(0, 0, 1, 1)


def _fits(start: float, length: float) -> bool:
    return 0 <= start < 1 and length > 0 and start + length <= 1 + _OVERHANG


def _span(start: float, length: float, pixels: int) -> tuple[int, int]:
    first = min(round(start * pixels), pixels - 1)
    return first, min(max(round((start + length) * pixels), first + 1), pixels)


@dataclass(frozen=True)
class Picture:
    """The bytes stay where they are until a worker is free, which keeps memory bounded."""

    name: str
    size: int
    read: Callable[[], bytes]
    label: str | None = None
    id: str | None = None
    crop: Crop | None = None
    is_named: bool = True
    """False if it came without a file name, and `name` only says where in a request it was."""
    stamp: bytes | None = None
    """For a file on disk: what tells it, as it is now, from any other without reading it."""
    fault: BadPictureError | None = None
    """What reading it raises, if it is `spoilt`."""

    @property
    def file_name(self) -> str | None:
        return self.name if self.is_named else None

    def spoilt(self, error: BadPictureError) -> Self:
        """One that fails when it is read, so that a fault found early spoils no other."""

        def fail() -> NoReturn:
            raise error

        return replace(self, read=fail, stamp=None, fault=error)

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> Self:
        return cls(name, len(data), lambda: data)

    @classmethod
    def of_file(cls, path: Path, label: str | None = None) -> Self:
        status = path.stat()
        return cls(str(path), status.st_size, path.read_bytes, label, stamp=_stamp(path, status))


def _stamp(path: Path, status: os.stat_result) -> bytes | None:
    """None while another write could still leave the file's times as they are."""
    tick = 2 if status.st_mtime.is_integer() else 0.1  # FAT counts in steps of two seconds.
    if abs(time.time() - status.st_ctime) < tick:
        return None
    # Editors can keep the time of the last write, but not that of the last change.
    facts = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return repr((os.fspath(path.absolute()), facts)).encode()
