"""Puts copies of pictures, or links to them, in a folder per label. It replaces nothing."""

import filecmp
import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

from kenshot.images.labelled import folder_names

_MAX_STEM_BYTES = 200  # Leaves room for a number within a file system's 255.


class Shelves:
    def __init__(self, root: Path, labels: Sequence[str], links: bool) -> None:
        self._root = root
        self._links = links
        self._folders = folder_names(["unknown", *sorted(set(labels) - {"unknown"})])

    def put(self, source: Path, label: str) -> None:
        """Under its own name, or numbered if another file has that. It can be repeated."""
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
        if not target.is_file():
            return False
        return (
            target.samefile(source) if self._links else filecmp.cmp(source, target, shallow=False)
        )


def _copy(source: Path, target: Path) -> None:
    target.touch(exist_ok=False)  # Claims the name, or fails.
    try:
        shutil.copy2(source, target)
    except BaseException:
        target.unlink()
        raise
