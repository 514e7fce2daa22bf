"""Folders and zips of labelled pictures."""

import functools
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.formats import HEAD_BYTES, is_named_as_picture, is_named_as_raw, picture_format
from kenshot.images.picture import Picture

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


_ENCRYPTED = 0x1
_ZIP_FAULTS = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError
_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir"}


@dataclass
class Collection:
    pictures: list[Picture] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The files that are not pictures."""


def read_collection(path: Path) -> Collection:
    """The pictures of a folder or a zip, in the order of their names."""
    if path.is_dir():
        collection = Collection()
        for file in walk(path):
            if is_picture_file(file):
                label = file.parent.name if file.parent != path else None
                collection.pictures.append(Picture.of_file(file, label))
            else:
                collection.skipped.append(str(file))
    else:
        collection = read_zip(open_zip(path, str(path)))
    collection.pictures.sort(key=lambda picture: picture.name)
    return collection


def walk(folder: Path, on_error: Callable[[Path, OSError], None] | None = None) -> Iterator[Path]:
    """The files below a folder, but for hidden ones and those that a system leaves behind.

    With `on_error`, it goes on past a folder that it cannot read.
    """
    try:
        with os.scandir(folder) as listing:
            entries = sorted((e.name, e.is_file(), e.is_dir()) for e in listing)
    except OSError as error:
        if on_error is None:
            raise
        on_error(folder, error)
        return
    for name, is_file, is_folder in entries:
        if _is_litter(name):
            continue
        path = folder / name
        if is_file:
            yield path
        elif is_folder and not (path.is_symlink() and _leads_back(path)):
            yield from walk(path, on_error)


def is_picture_file(path: Path) -> bool:
    def head() -> bytes:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)

    return _is_picture(path, head)


def open_zip(file: Path | IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        try:  # macOS writes names in UTF-8 without saying so; Windows, in its DOS code page.
            return zipfile.ZipFile(file, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return zipfile.ZipFile(file, metadata_encoding="cp850")
    except _ZIP_FAULTS as error:
        raise InvalidError(
            "damaged_zip", f"{name} is not a zip, or is truncated or damaged. Make it again."
        ) from error


def read_zip(archive: zipfile.ZipFile) -> Collection:
    """The pictures of a zip, in its own order. Each is unpacked only when it is read."""
    collection = Collection()
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        path = PurePosixPath(name)
        if name.endswith("/") or _is_litter(path.name):
            continue
        if any(map(_is_litter, path.parts)):
            if is_named_as_picture(path):  # Its folder may have been meant as a label.
                collection.skipped.append(name)
            continue
        _check_readable(member)
        read = functools.partial(unpack, archive, member)
        if _is_picture(path, functools.partial(read, HEAD_BYTES)):
            label = path.parent.name or None
            collection.pictures.append(Picture(name, member.file_size, read, label))
        else:
            collection.skipped.append(name)
    return collection


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int | None = None) -> bytes:
    """At most the size that the zip declares, whatever the member would inflate to."""
    _check_readable(member)
    try:
        with archive.open(member) as file:
            return file.read(member.file_size if size is None else size)
    except _ZIP_FAULTS as error:
        raise BadPictureError(
            "damaged_zip", f"The zip is damaged at {member.filename}. Make it again."
        ) from error


def _leads_back(link: Path) -> bool:
    target = link.resolve()
    return any(parent.resolve().is_relative_to(target) for parent in link.parents if parent.name)


def _check_readable(member: zipfile.ZipInfo) -> None:
    is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & _ENCRYPTED or not is_plain:
        raise InvalidError(
            "unsupported_zip",
            f"{member.filename} is encrypted or packed by an unusual method. "
            "Make the zip without a password, with Deflate or no compression.",
        )


def _is_picture(path: PurePath, head: Callable[[], bytes]) -> bool:
    """A file named as a picture counts as one, so that a broken one is reported, not skipped."""
    if is_named_as_raw(path):
        return False
    return is_named_as_picture(path) or picture_format(head()) is not None


def _is_litter(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name.lower() in _SYSTEM_NAMES
