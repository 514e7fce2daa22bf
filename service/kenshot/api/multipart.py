"""Reads a form into one spool. Starlette's reader costs a descriptor or a megabyte a file."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from kenshot.errors import InvalidError, TooLargeError
from kenshot.images.spool import Span, Spool

FILES = "images"

_MAX_TEXT_BYTES = 4096
_OTHER_FIELDS = 32


@dataclass
class FormParts:
    files: list[tuple[str | None, Span]] = field(default_factory=list)
    """Each with its name."""
    texts: list[tuple[str, str]] = field(default_factory=list)


async def read_form(
    content_type: str, body: AsyncIterator[bytes], spool: Spool, max_files: int
) -> FormParts:
    reader = _Reader(spool, max_files)
    if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
        raise _malformed("its Content-Type names no boundary; let your HTTP client set that header")
    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": reader.add_to_header,
                "on_header_value": reader.add_to_value,
                "on_header_end": reader.end_header,
                "on_part_data": reader.add_to_part,
                "on_part_end": reader.end_part,
                "on_end": reader.end,
            },
        )
        async for chunk in body:
            parser.write(chunk)
    except FormParserError as error:
        raise _malformed(str(error)) from None
    if not reader.is_complete:
        raise _malformed("it ends before its closing boundary")
    return reader.parts


def too_many_files(limit: int) -> TooLargeError:
    return TooLargeError(
        "too_many_files",
        f"The request holds over {limit:,} files (KENSHOT_MAX_FILES). Send fewer at a time.",
    )


class _Reader:
    def __init__(self, spool: Spool, max_files: int) -> None:
        self.parts = FormParts()
        self.is_complete = False
        self._spool = spool
        self._max_files = max_files
        self._header = self._value = b""
        self._disposition: dict[bytes, bytes] = {}
        self._start = spool.size

    def add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def add_to_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(self._value)[1]
        self._header = self._value = b""

    def add_to_part(self, data: bytes, start: int, end: int) -> None:
        self._spool.append(memoryview(data)[start:end])

    def end_part(self) -> None:
        name = self._disposition.get(b"name", b"").decode(errors="replace")
        content = self._spool.since(self._start)
        if name == FILES:
            self.parts.files.append((_file_name(self._disposition.get(b"filename")), content))
        else:
            self.parts.texts.append((name, _text(name, content)))
        if max(len(self.parts.files), len(self.parts.texts) - _OTHER_FIELDS) > self._max_files:
            raise too_many_files(self._max_files)
        self._disposition, self._start = {}, self._spool.size

    def end(self) -> None:
        self.is_complete = True


def _file_name(sent: bytes | None) -> str | None:
    """Undoes the three escapes that browsers and curl apply."""
    name = (sent or b"").replace(b"%22", b'"').replace(b"%0D", b"\r").replace(b"%0A", b"\n")
    return name.decode(errors="replace") or None


def _text(name: str, content: Span) -> str:
    try:
        if content.size <= _MAX_TEXT_BYTES:
            return content.read().decode()
    except UnicodeDecodeError:
        pass
    raise InvalidError(
        "invalid_parameter",
        f"The field {name[:80]!r} is not UTF-8 text of up to {_MAX_TEXT_BYTES} bytes. "
        f"Pictures go in the field `{FILES}`.",
    )


def _malformed(fault: str) -> InvalidError:
    return InvalidError("invalid_form", f"The form cannot be read: {fault}.")
