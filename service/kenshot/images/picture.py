"""A picture file that has not been read yet."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn, Self

from kenshot.errors import BadPictureError
from kenshot.images.crop import Crop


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

    @property
    def file_name(self) -> str | None:
        return self.name if self.is_named else None

    def spoilt(self, error: BadPictureError) -> Self:
        """One that fails when it is read, so that a fault found early spoils no other."""

        def fail() -> NoReturn:
            raise error

        return replace(self, read=fail)

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> Self:
        return cls(name, len(data), lambda: data)

    @classmethod
    def of_file(cls, path: Path, label: str | None = None) -> Self:
        return cls(str(path), path.stat().st_size, path.read_bytes, label)
