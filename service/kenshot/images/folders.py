"""The layout in which labelled pictures are written: a folder per label."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

INDEX_NAME = "kenshot.json"
"""In an export, the file that holds what the folders' names cannot."""

_MAX_FOLDER_LENGTH = 50  # Characters of up to four bytes, within a file system's 255.
_RESERVED_ON_WINDOWS = r"(?i)(con|prn|aux|nul|com\d|lpt\d|__macosx)"


def is_index(name: str) -> bool:
    return PurePosixPath(name.replace("\\", "/")).name == INDEX_NAME


def folder_names(labels: Sequence[str]) -> dict[str, str]:
    """For each label, a name like it that any system can unpack and that no other label has."""
    folders: dict[str, str] = {}
    taken: set[str] = set()
    for label in labels:
        stem = re.sub(r"[^\w ,()+&-]", "_", label[:_MAX_FOLDER_LENGTH]).strip(" -") or "_"
        folder, number = stem, 1
        while folder.casefold() in taken or re.fullmatch(_RESERVED_ON_WINDOWS, folder):
            number += 1
            folder = f"{stem} ({number})"
        taken.add(folder.casefold())
        folders[label] = folder
    return folders
