"""Which sidecars a photo has, and writing them."""

import contextlib
import errno
import functools
import os
import shutil
import uuid
from collections.abc import Callable, Collection
from pathlib import Path

from kenshot.cli.sidecars import embedded, tags
from kenshot.cli.sidecars.exiftool import ExifTool
from kenshot.cli.sidecars.packet import Packet
from kenshot.errors import BadPictureError
from kenshot.images.formats import PICTURE_SUFFIXES, RAW_SUFFIXES
from kenshot.tagging.answers import UNKNOWN

_WORDS = "words:"  # No episode has this id.


class Sidecars:
    def __init__(self, source: str | None, words: Collection[str] = ()) -> None:
        """`source` names the episode in one word, so that several can tag one library.

        The labels that are `words` belong to none: only a run with the same word takes one back.
        """
        self._source, self._words = source, set(words)
        self._exiftool = ExifTool(embedded.FIELDS)

    def close(self) -> None:
        self._exiftool.close()

    def put(self, photo: Path, *labels: str) -> None:
        """In place of the episode's earlier labels. `unknown` only takes those back."""
        known = set(labels) - {UNKNOWN}
        within = functools.cache(lambda: embedded.as_sidecar(self._exiftool.read(photo)))
        for path in _sidecars_of(photo):
            try:
                sidecar = Packet(data := _contents(path))
                if known and not data:
                    # Not our own record, which a program may have copied into a photo it made.
                    sidecar.fill_from(within(), lambda name: not name.startswith("kenshot:"))
                if self._update(sidecar, known, within):
                    _replace(Path(os.path.realpath(path)), sidecar.to_bytes())
            except ValueError as error:
                detail = f"{path} is not valid XMP, and was left as it is: {error}."
                raise BadPictureError("damaged_sidecar", detail) from error
            except OSError as error:
                detail = f"{path} cannot be written: {error.strerror}."
                raise BadPictureError("unwritable_sidecar", detail) from error

    def _update(self, sidecar: Packet, labels: set[str], photo: Callable[[], Packet]) -> bool:
        has_changed = False
        if words := self._words:
            has_changed |= tags.update(sidecar, _WORDS, labels & words, photo, among=words)
        if self._source:
            has_changed |= tags.update(sidecar, self._source, labels - words, photo)
        return has_changed


def _sidecars_of(photo: Path) -> list[Path]:
    """Each that it has, since Immich stays with the first that it found. Else a new one."""
    full, short = photo.with_name(f"{photo.name}.xmp"), photo.with_suffix(".xmp")
    if short == full or not (os.path.lexists(short) and _belongs_to(short, photo)):
        return [full]
    return [full, short] if os.path.lexists(full) else [short]


def _belongs_to(short: Path, photo: Path) -> bool:
    """`a.xmp` may be that of `a.nef` or of `a.png`, and `a.nef.xmp` is not that of `a.nef.jpg`."""
    with contextlib.suppress(ValueError, OSError):  # If it is the photo's, writing tells the fault.
        for suffix in Packet(short.read_bytes()).items("photoshop:SidecarForExtension"):
            return _kind(f".{suffix}") == _kind(photo.suffix)
    others = {"", *PICTURE_SUFFIXES, *RAW_SUFFIXES} - {photo.suffix.lower()}
    return not any(os.path.lexists(photo.with_suffix(x)) for s in others for x in (s, s.upper()))


def _kind(suffix: str) -> str:
    return {".jpeg": ".jpg", ".tiff": ".tif"}.get(suffix.lower(), suffix.lower())


def _contents(path: Path) -> bytes:
    return path.read_bytes() if os.path.lexists(path) else b""


def _replace(path: Path, data: bytes) -> None:
    """At one stroke, so that neither a reader nor a power cut meets half a file."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only")
    draft = path.with_name(f".kenshot-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copystat(path, draft)
                with contextlib.suppress(PermissionError):  # Only root can give a file away.
                    shutil.chown(draft, path.stat().st_uid, path.stat().st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
