"""Finds the pictures to tag."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from kenshot.cli.terminal import progress
from kenshot.images.labelled import is_picture_file, walk
from kenshot.images.picture import Picture


def find_pictures(paths: Sequence[Path], leave_out: Path | None = None) -> list[str]:
    """Each once. What cannot be looked into is listed too, so that reading it tells the cause."""
    found: dict[str, str] = {}
    with progress("Looking") as bar:
        for path in paths:
            for file in _below(path, leave_out) if path.is_dir() else [path]:
                found.setdefault(identity(str(file)), str(file))
                bar.update()
    return list(found.values())


def identity(name: str) -> str:
    """The same however a path is spelled, and after it has been written as UTF-8."""
    return as_unicode(os.path.abspath(name))  # noqa: PTH100  (`resolve` would ask the disk.)


def as_unicode(name: str) -> str:
    """A file's name need not be valid UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def picture_at(name: str) -> Picture:
    path = Path(name)
    try:
        size = path.stat().st_size
    except OSError:
        size = 0
    return Picture(name, size, path.read_bytes)


def _below(folder: Path, leave_out: Path | None) -> Iterator[Path]:
    unlisted: list[Path] = []
    inside = leave_out and leave_out.resolve().is_relative_to(folder.resolve())
    ours = (
        folder / leave_out.resolve().relative_to(folder.resolve()) if leave_out and inside else None
    )
    for file in walk(folder, lambda path, _: unlisted.append(path)):
        if not (ours and file.is_relative_to(ours)) and _may_be_picture(file):
            yield file
    yield from unlisted


def _may_be_picture(file: Path) -> bool:
    try:
        return is_picture_file(file)
    except OSError:
        return True
