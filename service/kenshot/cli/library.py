"""A user's photo library: finding its pictures, and sorting them into label folders."""

import filecmp
import glob
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kenshot.cli.terminal import progress
from kenshot.errors import BadPictureError
from kenshot.images.labelled import is_picture_file, picture_of_entry, walk
from kenshot.images.labels import folder_names
from kenshot.images.picture import Picture

_MAX_STEM_BYTES = 200  # Leaves room for a number within a file system's 255.


def find_pictures(
    paths: Sequence[Path], exclude: Sequence[str] = (), leave_out: Path | None = None
) -> list[str]:
    """Each once. What cannot be looked into is listed too, so that reading it tells the cause."""
    # Brackets are common in folders' names, so a pattern also stands for itself.
    patterns = {*exclude, *map(glob.escape, exclude)}
    found: dict[str, str] = {}
    files = (file for path in paths for file in _pictures_at(path, patterns, leave_out))
    for name in progress("Looking", map(str, files)):
        found.setdefault(identity(name), name)
    return list(found.values())


def identity(name: str) -> str:
    """The same however a path is spelled, and after it has been written as UTF-8."""
    return as_unicode(os.path.abspath(name))  # noqa: PTH100  (`resolve` would ask the disk.)


def as_unicode(name: str) -> str:
    """A file's name need not be valid UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def picture_at(name: str) -> Picture:
    return replace(picture_of_entry(Path(name)), name=name)


class LabelFolders:
    """Holds copies of pictures, or links to them, in a folder per label. It replaces nothing."""

    def __init__(self, root: Path, labels: Sequence[str], links: bool) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self._root = root
        self._links = links
        self._folders = folder_names(["unknown", *sorted(set(labels) - {"unknown"})])

    def put(self, source: Path, *labels: str) -> None:
        """Under its own name, or numbered if another file has that. It can be repeated."""
        try:
            for label in labels:
                self._put(source, label)
        except OSError as error:
            detail = f"It cannot be put into {self._root}: {error.strerror or error}."
            raise BadPictureError("unwritable_folder", detail) from error

    def _put(self, source: Path, label: str) -> None:
        if label not in self._folders:  # The episode has gained it meanwhile.
            self._folders = folder_names([*self._folders, label])
        folder = self._root / self._folders[label]
        folder.mkdir(parents=True, exist_ok=True)
        stem = source.stem.encode(errors="replace")[:_MAX_STEM_BYTES].decode(errors="ignore")
        numbered = (f"{stem} ({number}){source.suffix}" for number in itertools.count(2))
        for target in map(folder.joinpath, itertools.chain([source.name], numbered)):
            try:
                return target.symlink_to(source.resolve()) if self._links else _copy(source, target)
            except FileExistsError:
                if self._stands_for(target, source):
                    return None
        return None

    def _stands_for(self, target: Path, source: Path) -> bool:
        if self._links:
            return target.is_file() and target.samefile(source)
        return target.is_file() and filecmp.cmp(source, target, shallow=False)


def _copy(source: Path, target: Path) -> None:
    target.touch(exist_ok=False)  # Claims the name, or fails.
    try:
        shutil.copy2(source, target)
    except BaseException:
        target.unlink()
        raise


def _pictures_at(path: Path, patterns: set[str], leave_out: Path | None) -> Iterator[Path]:
    ours = leave_out and path / os.path.relpath(leave_out.resolve(), path.resolve())

    def is_excluded(entry: Path) -> bool:
        return entry == ours or any(
            entry.match(pattern) or Path(identity(str(entry))).match(pattern)
            for pattern in patterns
        )

    if not is_excluded(path):
        yield from filter(is_picture_file, walk(path, is_excluded)) if path.is_dir() else [path]
