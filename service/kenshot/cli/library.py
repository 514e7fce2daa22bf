"""A user's photo library: finding its pictures, and sorting them into label folders."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from kenshot.cli.terminal import progress
from kenshot.images.labelled import is_picture_file, walk
from kenshot.images.labels import folder_names
from kenshot.images.picture import Picture

_MAX_STEM_BYTES = 200  # Leaves room for a number within a file system's 255.


def find_pictures(paths: Sequence[Path], leave_out: Path | None = None) -> list[str]:
    """Each once. What cannot be looked into is listed too, so that reading it tells the cause."""
    found: dict[str, str] = {}
    files = (file for p in paths for file in (_below(p, leave_out) if p.is_dir() else [p]))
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
    try:
        return replace(Picture.of_file(Path(name)), name=name)
    except OSError:  # Reading it will tell the cause.
        return Picture(name, 0, Path(name).read_bytes)


class LabelFolders:
    """Holds copies of pictures, or links to them, in a folder per label. It replaces nothing."""

    def __init__(self, root: Path, labels: Sequence[str], links: bool) -> None:
        self._root = root
        self._links = links
        self._folders = folder_names(["unknown", *sorted(set(labels) - {"unknown"})])

    def put(self, source: Path, *labels: str) -> None:
        """Under its own name, or numbered if another file has that. It can be repeated."""
        for label in labels:
            self._put(source, label)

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


def _below(folder: Path, leave_out: Path | None) -> Iterator[Path]:
    unlisted: list[Path] = []
    ours = leave_out and folder / os.path.relpath(leave_out.resolve(), folder.resolve())
    for file in walk(folder, lambda path, _: unlisted.append(path)):
        if not (ours and file.is_relative_to(ours)) and _may_be_picture(file):
            yield file
    yield from unlisted


def _may_be_picture(file: Path) -> bool:
    try:
        return is_picture_file(file)
    except OSError:
        return True
