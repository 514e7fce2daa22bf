"""From pictures' paths to their labels, and from labels back to the names of folders."""

import collections
import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal

from kenshot.errors import InvalidError

LabelFrom = Literal["folder", "top_folder", "file"]

_Folder = tuple[str, ...]
"""Its path, from the top down."""

_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_MAX_FOLDER_LENGTH = 50  # Characters of up to four bytes, within a file system's 255.
_RESERVED_ON_WINDOWS = r"(?i)(con|prn|aux|nul|com\d|lpt\d|__macosx)"
_KEPT_IN_FOLDER_NAMES = " _,()+&-\u200c\u200d"  # Persian and Sinhala spell with the two joiners.


def labels_of(paths: Sequence[str], label_from: LabelFrom | None = None) -> list[str | None]:
    """A label for each of the paths of one folder or zip; None for a picture that has none.

    Without `label_from` it is the folder that holds the picture, unless that would be ambiguous.
    """
    if label_from == "file":
        return [PurePosixPath(path).stem for path in paths]
    folders = [tuple(name for name in p.split("/")[:-1] if name not in ("", ".")) for p in paths]
    if label_from == "top_folder":
        level = _top_level(set(folders))
        return [folder[level] if len(folder) > level else None for folder in folders]
    label_folders = _label_folders(set(folders))
    if label_from is None:
        _refuse_ambiguity(label_folders)
    return [folder[-1] if folder in label_folders else None for folder in folders]


def folder_names(labels: Sequence[str]) -> dict[str, str]:
    """For each label, a name like it that any system can unpack and that no other label has."""
    folders: dict[str, str] = {}
    taken: set[str] = set()
    repeats = collections.Counter[str]()
    for label in labels:
        folder = stem = "".join(map(_portable, label[:_MAX_FOLDER_LENGTH])).strip(" -") or "_"
        while folder.casefold() in taken or re.fullmatch(_RESERVED_ON_WINDOWS, folder):
            repeats[stem.casefold()] += 1
            folder = f"{stem} ({repeats[stem.casefold()] + 1})"
        taken.add(folder.casefold())
        folders[label] = folder
    return folders


def _label_folders(folders: set[_Folder]) -> set[_Folder]:
    """Of the folders that hold pictures, those whose pictures are not strays.

    A folder with others inside it only wraps them, unless a label's folder stands beside it.
    """
    ordered = sorted(folders - {()})
    wrappers = {
        folder
        for folder, following in itertools.pairwise(ordered)
        if following[: len(folder)] == folder
    }
    beside = collections.Counter(folder[:-1] for folder in ordered if not _is_split(folder[-1]))
    return {
        folder
        for folder in ordered
        if folder not in wrappers or beside[folder[:-1]] > (0 if _is_split(folder[-1]) else 1)
    }


def _top_level(folders: set[_Folder]) -> int:
    """The first below any folder that wraps everything, and below train, val and test."""
    depth = max(map(len, folders), default=0)
    for level in range(depth - 1):
        folders = {folder for folder in folders if len(folder) > level}
        names = {folder[level] for folder in folders}
        # A lone folder right above the pictures' folders is taken for a lone label.
        if not (level < depth - 2 if len(names) == 1 else all(map(_is_split, names))):
            return level
    return max(depth - 1, 0)


def _refuse_ambiguity(folders: set[_Folder]) -> None:
    first_of_name: dict[str, tuple[_Folder, list[str]]] = {}
    for folder in sorted(folders):
        parents = [name for name in folder[:-1] if not _is_split(name)]
        first, its_parents = first_of_name.setdefault(folder[-1].casefold(), (folder, parents))
        if parents != its_parents:
            raise InvalidError(
                "ambiguous_labels",
                f"{'/'.join(first)} and {'/'.join(folder)} would both get the label "
                f"“{first[-1]}”. Say where labels come from with `label_from` (--label-from): "
                "`top_folder`, `folder` for the one that holds the picture, or `file`.",
            )


def _is_split(name: str) -> bool:
    return name.lower() in _SPLITS


def _portable(character: str) -> str:
    """Letters and digits stay, and so do marks: many scripts write their vowels with them."""
    is_kept = unicodedata.category(character)[0] in "LMN" or character in _KEPT_IN_FOLDER_NAMES
    return character if is_kept else "_"
