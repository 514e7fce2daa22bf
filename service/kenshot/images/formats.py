"""Which kinds of file Kenshot reads, told by their first bytes."""

import re
from pathlib import PurePath

from kenshot.errors import BadPictureError

HEAD_BYTES = 512
RAW = "a camera's RAW file; export it as a JPEG"

# By Pillow's names. Nothing else is opened: some of its other formats run outside programs.
_PICTURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(.{4}){0,6}avi[fs]",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
    "TIFF": rb"(II[*+]\0|MM\0[*+])(?!....CR)",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0\0\0",
}
_OTHERS = {
    "empty": rb"\Z",
    "a PDF; export its page as a picture": rb"%PDF",
    "an SVG drawing; export it as a PNG": rb".*<svg",
    "a JPEG XL picture, which Kenshot cannot read; save it as a JPEG": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "compressed with gzip; send it unpacked": rb"\x1f\x8b\x08",
    "a web page": rb"(?i)\s*<(!doctype )?html",
    RAW: rb"II\*\0....CR|....ftypcrx|FUJIFILM|II(RO|U\0)",
    "a video; send a frame of it": rb"....(ftyp|moov)|\x1aE\xdf\xa3|RIFF....AVI",
    "a zip inside a zip; unpack it first": rb"PK\x03\x04",
    "JSON; send it with Content-Type: application/json": rb'\s*\{\s*"',
    "a form's text; with curl, use -F in place of -d": rb"\w+=[ -~]*\Z",
    "only a file's name; with curl, put @ before it": rb"[^\0\n]+\.\w{3,4}\Z",
}
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif"}
PICTURE_SUFFIXES |= {".tif", ".tiff", ".gif", ".bmp"}
# Many of these begin as a TIFF does.
RAW_SUFFIXES = {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq"}
RAW_SUFFIXES |= {".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2"}
RAW_SUFFIXES |= {".rwl", ".sr2", ".srf", ".srw", ".x3f"}


def picture_format(data: bytes) -> str | None:
    return _first_match(_PICTURES, data)


def require_picture(data: bytes) -> str:
    """Its format. For any other file, the error says what it is instead."""
    if kind := picture_format(data):
        return kind
    other = _first_match(_OTHERS, data) or "not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP"
    raise BadPictureError("not_a_picture", f"The file is {other}.")


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_named_as_picture(path: PurePath) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def is_named_as_raw(path: PurePath) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def _first_match(patterns: dict[str, bytes], data: bytes) -> str | None:
    head = data[:HEAD_BYTES]
    return next((name for name, start in patterns.items() if re.match(start, head, re.S)), None)
