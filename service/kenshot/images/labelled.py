"""Folders and zips of labelled pictures."""

import functools
import os
import stat
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Self

from kenshot.errors import BadPictureError
from kenshot.images import zips
from kenshot.images.formats import HEAD_BYTES, is_named_as_picture, is_named_as_raw, picture_format
from kenshot.images.labels import LabelFrom, labels_of
from kenshot.images.picture import Picture

INDEX_NAME = "kenshot.json"
"""In an export, the file that holds what the folders' names cannot."""

# What systems and programs keep among a user's files. An export's folders never have such names.
_LITTER_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin"}
_LITTER_NAMES |= {"@eadir", "#recycle", "#snapshot"}  # Synology's.
_LITTER_NAMES |= {"@recycle", "@recently-snapshot"}  # QNAP's.
_PREVIEW_SUFFIXES = ".lrdata", ".cot", ".thm"  # Lightroom's, Capture One's, and cameras' of videos.


@dataclass
class Collection:
    """What one folder or zip holds."""

    pictures: list[Picture] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The files that are not pictures."""
    strays: list[Picture] = field(default_factory=list)
    """The pictures that lie beside the label folders."""
    root: str = ""
    """What the pictures' names start with, and no label comes from."""
    uncertain_names: set[str] = field(default_factory=set)

    def admits(self, name: str, head: Callable[[], bytes]) -> bool:
        """Whether a listed file is a picture. Any other, unless it is litter, is noted."""
        path = PurePosixPath(name)
        if name.endswith("/") or _is_litter(path.name):
            return False
        is_hidden = any(map(_is_litter, path.parts))
        if not is_hidden and _is_picture(path, head):
            return True
        if not is_hidden or is_named_as_picture(path):  # Its folder may have been meant as a label.
            self.skipped.append(name)
        return False

    def labelled(self, label_from: LabelFrom | None = None) -> Self:
        """With labels from the pictures' paths. If none has one, they stay as they are."""
        paths = [picture.name.removeprefix(self.root) for picture in self.pictures]
        labels = labels_of(paths, label_from)
        self._refuse_uncertain(labels)
        pictures, strays = [], []
        for picture, label in zip(self.pictures, labels, strict=True):
            if label is None:
                strays.append(picture)
            else:
                pictures.append(replace(picture, label=label))
        return replace(self, pictures=pictures, strays=strays) if pictures else self

    def _refuse_uncertain(self, labels: list[str | None]) -> None:
        for picture, label in zip(self.pictures, labels, strict=True):
            may_hide_folders = "\\" in picture.name and "/" not in picture.name
            is_doubtful = may_hide_folders or not (label or "").isascii()
            if is_doubtful and picture.name in self.uncertain_names:
                raise zips.unknown_encoding(
                    f"The zip does not say which code page its names are in, as in {picture.name}."
                )


def read_collection(
    path: Path, label_from: LabelFrom | None = None, zip_encoding: str | None = None
) -> Collection:
    """The pictures of a folder or a zip with their labels, in the order of their names."""
    return list_collection(path, zip_encoding).labelled(label_from)


def list_collection(path: Path, zip_encoding: str | None = None) -> Collection:
    """The same without labels."""
    if path.is_dir():
        collection = Collection(root=f"{path}/")
        for file in walk(path):
            if is_picture_file(file):
                collection.pictures.append(picture_of_entry(file))
            else:
                collection.skipped.append(str(file))
    else:
        collection = list_zip(zips.open_zip(path, str(path)), zip_encoding)
    collection.pictures.sort(key=lambda picture: picture.name)
    return collection


def list_zip(archive: zipfile.ZipFile, zip_encoding: str | None = None) -> Collection:
    """The pictures of a zip, in its own order. Each is unpacked only when it is read."""
    collection = Collection()
    for info, name, is_name_certain in zips.members(archive, zip_encoding):
        if collection.admits(name, functools.partial(zips.unpack, archive, info, HEAD_BYTES)):
            zips.check_readable(info)
            read = functools.partial(zips.unpack, archive, info)
            collection.pictures.append(Picture(name, info.file_size, read))
            if not is_name_certain:
                collection.uncertain_names.add(name)
    return collection


def walk(folder: Path, is_excluded: Callable[[Path], bool] = lambda _: False) -> Iterator[Path]:
    """The files below a folder, but for hidden ones, bins and previews.

    What cannot be looked into counts as a picture file, so that reading it tells the cause.
    """

    def below(path: Path, above: list[Path]) -> Iterator[Path]:
        try:
            mode = path.stat().st_mode
            entries = sorted(path.iterdir()) if stat.S_ISDIR(mode) else []
        except OSError:
            yield path
            return
        if stat.S_ISREG(mode):
            yield path
        elif entries:
            real = path.resolve()
            if not any(each.is_relative_to(real) for each in above):  # Else a link leads back.
                for entry in entries:
                    if not (_is_litter(entry.name) or is_excluded(entry)):
                        yield from below(entry, [*above, real])

    return below(folder, [])


def is_picture_file(path: Path) -> bool:
    def head() -> bytes:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)

    try:
        return _is_picture(path, head)
    except OSError:
        return True


def picture_of_entry(path: Path) -> Picture:
    """One that cannot be reached is a bad picture when it is read, and so costs no other."""

    def read() -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            link = f", which links to {path.readlink()}," if os.path.islink(path) else ""  # noqa: PTH114
            detail = f"{path}{link} cannot be read: {error.strerror}."
            raise BadPictureError("unreadable_file", detail) from error

    try:
        return replace(Picture.of_file(path), read=read)
    except OSError:
        return Picture(str(path), 0, read)


def is_index(name: str) -> bool:
    return PurePosixPath(name.replace("\\", "/")).name == INDEX_NAME


def _is_litter(name: str) -> bool:
    is_hidden = name.startswith(".") and name != ".."
    return is_hidden or name.lower() in _LITTER_NAMES or name.lower().endswith(_PREVIEW_SUFFIXES)


def _is_picture(path: PurePath, head: Callable[[], bytes]) -> bool:
    """A file named as a picture counts as one, so that a broken one is reported, not skipped."""
    if is_named_as_raw(path):
        return False
    return is_named_as_picture(path) or picture_format(head()) is not None
