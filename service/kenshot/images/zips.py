"""Reading a zip: its members' names, and their bytes."""

import codecs
import contextlib
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO, NamedTuple

from kenshot.errors import BadPictureError, InvalidError

_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800
_UNICODE_PATH_FIELD = 0x7075
_UNIX, _MACOS = 3, 19
_FAULTS = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError
# By Python's names. Its other codecs, such as `hex` and `unicode-escape`, are not code pages.
_CODE_PAGES = r"cp\d|gb|big5|shift_jis|euc_|koi8|iso8859|mac-|tis-620|utf-8$"


class Member(NamedTuple):
    info: zipfile.ZipInfo
    name: str
    """With / between its parts."""
    is_name_certain: bool = True
    """False if the zip does not say what its letters beyond ASCII are. Such a name will do to tell
    a picture by. It keeps any backslash, which in Shift-JIS or GBK may be half of a letter."""


def open_zip(file: Path | IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except _FAULTS as error:
        raise InvalidError(
            "damaged_zip", f"{name} is not a zip, or is truncated or damaged. Make it again."
        ) from error


def members(archive: zipfile.ZipFile, encoding: str | None = None) -> list[Member]:
    """`encoding` is the code page of the names that are not declared as Unicode."""
    if encoding is not None:
        _check_code_page(encoding)
    names = {info: _declared_name(info) for info in archive.infolist()}
    undeclared = [info for info, name in names.items() if name is None]
    if encoding is None and all(map(_is_from_utf8_system, undeclared)):
        encoding = "utf-8"
    names |= {info: _decoded_name(info, encoding) for info in undeclared if encoding}
    return [
        Member(info, _name_bytes(info).decode("cp850"), is_name_certain=False)
        if name is None
        else Member(info, name.replace("\\", "/"))
        for info, name in names.items()
    ]


def unknown_encoding(cause: str) -> InvalidError:
    return InvalidError(
        "unknown_zip_encoding",
        f"{cause} Give `zip_encoding` (--zip-encoding), the code page of the system that made "
        "the zip: cp850 in western Europe, cp866 for Russian, gbk for Chinese, cp932 for "
        "Japanese, cp949 for Korean, or utf-8.",
    )


def check_readable(member: zipfile.ZipInfo) -> None:
    is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & _ENCRYPTED or not is_plain:
        raise InvalidError(
            "unsupported_zip",
            f"{member.filename} is encrypted or packed by an unusual method. "
            "Make the zip without a password, with Deflate or no compression.",
        )


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int | None = None) -> bytes:
    """At most the size that the zip declares, whatever the member would inflate to."""
    check_readable(member)
    try:
        with archive.open(member) as file:
            return file.read(member.file_size if size is None else size)
    except _FAULTS as error:
        raise BadPictureError(
            "damaged_zip", f"The zip is damaged at {member.filename}. Make it again."
        ) from error


def _check_code_page(encoding: str) -> None:
    with contextlib.suppress(LookupError, ValueError):
        if re.match(_CODE_PAGES, codecs.lookup(encoding).name):
            return
    raise unknown_encoding(f"{encoding!r} is not a code page.")


def _name_bytes(info: zipfile.ZipInfo) -> bytes:
    """`zipfile` reads a name without the flag in cp437, which has a letter for each byte."""
    return info.orig_filename.encode("cp437")


def _declared_name(info: zipfile.ZipInfo) -> str | None:
    """By the flag, or by the Unicode Path field of PKWARE's APPNOTE, section 4.6.9."""
    if info.flag_bits & _NAMED_IN_UTF8:
        return info.filename
    # Its version, and a checksum by which to tell that the member was not renamed since.
    start = struct.pack("<BI", 1, zlib.crc32(_name_bytes(info)))
    position = 0
    while position + 4 <= len(info.extra):
        kind, size = struct.unpack_from("<HH", info.extra, position)
        field = info.extra[position + 4 : (position := position + 4 + size)]
        if kind == _UNICODE_PATH_FIELD and field.startswith(start) and size > len(start):
            with contextlib.suppress(UnicodeDecodeError):
                return field.removeprefix(start).decode()
    return info.filename if info.filename.isascii() else None


def _is_from_utf8_system(info: zipfile.ZipInfo) -> bool:
    """macOS and Linux have no code page: they write their own UTF-8, and omit the flag."""
    name = _name_bytes(info)
    return info.create_system in (_UNIX, _MACOS) and name.decode(errors="ignore").encode() == name


def _decoded_name(info: zipfile.ZipInfo, encoding: str) -> str:
    try:
        return _name_bytes(info).decode(encoding)
    except UnicodeDecodeError:
        raise unknown_encoding(f"The name {_name_bytes(info)!r} is not in {encoding}.") from None
