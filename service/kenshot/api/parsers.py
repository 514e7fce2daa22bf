"""The body parsers: pictures as JSON, as a multipart form, or one as the bare body."""

import base64
import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated, Any, Self
from urllib.parse import unquote

from pydantic import BaseModel, FailFast, Field, model_validator
from pydantic_core import PydanticCustomError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from kenshot.api.fetching import Fetcher
from kenshot.api.problems import ID_RULE, invalid_parameter, too_many_files, validating
from kenshot.api.slots import Slot
from kenshot.episodes.options import parse_crop
from kenshot.errors import BadPictureError, InvalidError, TooLargeError
from kenshot.images.formats import HEAD_BYTES, is_zip, require_picture
from kenshot.images.picture import Picture
from kenshot.images.spool import Span
from kenshot.schema import CropText, Input, Label, is_json_within
from kenshot.stores.store import ID_PATTERN

Id = Annotated[str, Field(pattern=ID_PATTERN, description=ID_RULE, examples=["pets"])]
SentBy = Annotated[
    Id | None,
    Field(
        description="A name for your program, by which it can tell its own pictures in the list.",
        examples=["nightly-sync"],
    ),
]
FileName = Annotated[str, Field(max_length=4096)]
IMAGE_EXAMPLE = "data:image/jpeg;base64,/9j/4AAQSkZJRg…"

# Up to these, a body is parsed on the event loop, as that is quicker than calling a thread.
_INLINE_JSON_BYTES, _INLINE_PARTS = 1 << 18, 16
# JSON has to be whole in memory, so the largest bodies take turns in one thread.
_LARGE_JSON_BYTES, _LARGE_JSON_THREAD = 16 << 20, ThreadPoolExecutor(1)
_MAX_TEXT_BYTES, _MAX_URL_LENGTH = 4096, 8192
_OTHER_FIELDS = 32
_LISTED_FIELD = re.compile(r"(images|labels|words)\[\d*\]")
_EXTENDED_NAME = re.compile(rb"(?i)filename\*=utf-8'[\w-]*'([^\s;]+)")
_QUOTED = re.compile(rb'"(?:\\.|[^"\\])*"')


class SentPicture(Input):
    image: str | None = Field(None, examples=[IMAGE_EXAMPLE])
    """The file in base64, or as a data URL. Give this or `url`."""
    url: str | None = Field(None, max_length=_MAX_URL_LENGTH)
    """Where to fetch the file from, under a prefix that the service's KENSHOT_FETCH_FROM lists."""
    crop: CropText | None = None

    @model_validator(mode="after")
    def _require_one_source(self) -> Self:
        if (self.image is None) == (self.url is None):
            raise PydanticCustomError("one_source", "Give either `image` or `url`")
        return self


class QueryPicture(SentPicture):
    id: FileName | None = Field(None, examples=["who.jpg"])
    """Comes back in its result. By default, its position from 0."""


class LabelledPicture(SentPicture):
    label: Label | None = None
    id: Id | None = None
    """Replaces any support of this id. By default it follows from the label, crop and bytes."""
    file: FileName | None = None
    """A file name to remember it by."""


QueryPictures = Annotated[list[QueryPicture], FailFast()]
LabelledPictures = Annotated[list[LabelledPicture], FailFast()]


class Parser:
    """Reads a body into one spool, and says what it held."""

    def __init__(self, slot: Slot) -> None:
        self.fields: dict[str, Any] = {}
        self.files: list[tuple[Picture, Span]] = []
        """Any of which may be a zip."""
        self._slot, self._spool, self._settings = slot, slot.spool, slot.settings
        self._limit = self._settings.max_request_bytes, "KENSHOT_MAX_REQUEST_BYTES"

    async def parse(self) -> None:
        await self._slot.receive(*self._limit)

    def _add_file(self, picture: Picture, content: Span) -> None:
        self._slot.add_files(1)
        self.files.append((picture, content))


class BareParser(Parser):
    async def parse(self) -> None:
        await super().parse()
        body = self._spool.since(0)
        if head := body.read(at_most=HEAD_BYTES):
            if not is_zip(head):
                require_picture(head)  # Ahead of any complaint that takes it for one.
            self._add_file(Picture("The body", body.size, body.read, is_named=False), body)


class JsonParser(Parser):
    def __init__(self, slot: Slot, schema: type[BaseModel], list_name: str):
        super().__init__(slot)
        self._schema = schema
        self._list_name = list_name
        self._addresses: dict[int, str] = {}
        """By their place among the files."""
        self._limit = min((self._settings.max_json_bytes, "KENSHOT_MAX_JSON_BYTES"), self._limit)

    async def parse(self) -> None:
        await super().parse()
        body = self._spool.since(0)
        if (
            body.size <= _INLINE_JSON_BYTES
            and sum(map(body.read().count, b"{[,")) <= 8 * _INLINE_PARTS
        ):
            self._decode()
        else:
            thread = _LARGE_JSON_THREAD if body.size > _LARGE_JSON_BYTES else None
            await self._slot.in_thread(self._decode, thread)
        if self._addresses:
            await self._fetch()

    async def _fetch(self) -> None:
        fetched = await Fetcher(self._slot).fetch_all(list(self._addresses.values()))
        for place, file in zip(self._addresses, fetched, strict=True):
            picture, nothing = self.files[place]
            if isinstance(file, BadPictureError):
                self.files[place] = picture.spoilt(file), nothing
            else:
                self.files[place] = replace(picture, size=file.size, read=file.read), file

    def _decode(self) -> None:
        text, limit = self._spool.since(0).read() or b"{}", self._settings.max_files
        if not is_json_within(text, limit):
            raise TooLargeError(
                "too_many_files",
                f"The JSON holds more values than {limit:,} pictures need (KENSHOT_MAX_FILES).",
            )
        with validating():
            body = self._schema.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
        del text
        for sent in getattr(body, self._list_name):
            self._add(sent, f"{self._list_name}[{len(self.files)}]")
        self.fields = body.model_dump(
            exclude_none=True, exclude_unset=True, exclude={self._list_name}
        )

    def _add(self, sent: QueryPicture | LabelledPicture, place: str) -> None:
        label, file = (sent.label, sent.file) if isinstance(sent, LabelledPicture) else (None, None)
        if sent.url is not None:
            self._addresses[len(self.files)] = sent.url
        data, crop = _from_base64(sent.image or ""), parse_crop(sent.crop)
        span = self._spool.append(data or b"")
        picture = Picture(file or place, span.size, span.read, label, sent.id, crop, bool(file))
        if data is None:
            fault = "`image` is not base64 or a data URL. An address goes in `url`."
            picture = picture.spoilt(BadPictureError("invalid_base64", fault))
        self._add_file(picture, span)


class FormParser(Parser):
    """Starlette's would cost a descriptor or a megabyte a file."""

    def __init__(self, slot: Slot) -> None:
        super().__init__(slot)
        self._header, self._value = bytearray(), bytearray()
        self._disposition = b""
        content_type = slot.body.request.headers["content-type"]
        self._boundary = parse_options_header(content_type)[1].get(b"boundary", b"")
        self._start = self._texts = 0
        self._is_complete = False

    async def parse(self) -> None:
        if not self._boundary:
            raise _malformed(
                "its Content-Type names no boundary; let your HTTP client set that header"
            )
        try:
            parser = MultipartParser(
                self._boundary,
                {
                    "on_header_field": lambda data, a, b: self._header.extend(data[a:b]),
                    "on_header_value": lambda data, a, b: self._value.extend(data[a:b]),
                    "on_header_end": self._end_header,
                    "on_part_data": self._add_to_part,
                    "on_part_end": self._end_part,
                    "on_end": self._end,
                },
            )
            await self._slot.receive(*self._limit, parser.write, self._has_few_parts)
        except FormParserError as error:
            raise _malformed(str(error)) from None
        if not self._is_complete:
            raise _malformed("it ends before its closing boundary")
        # A browser sends a list that was left unfilled as one empty field.
        if self.fields.get("labels") == [""]:
            del self.fields["labels"]
        if [(picture.is_named, picture.size) for picture, _ in self.files] == [(False, 0)]:
            self.files.clear()

    def _has_few_parts(self, chunk: bytes) -> bool:
        return chunk.count(self._boundary) <= _INLINE_PARTS

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._header, self._value = bytearray(), bytearray()

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        self._spool.append(memoryview(data)[start:end])

    def _end_part(self) -> None:
        name, file = _names(self._disposition)
        span = self._spool.since(self._start)
        if name == "images":
            place = f"images[{len(self.files)}]"
            picture = Picture(file or place, span.size, span.read, is_named=bool(file))
            self._add_file(picture, span)
        else:
            self._add_field(name, _text(name, span))
        if self._texts - _OTHER_FIELDS > self._settings.max_files:
            raise too_many_files(self._settings.max_files)
        self._disposition, self._start = b"", self._spool.size

    def _add_field(self, name: str, text: str) -> None:
        """An empty field is one that a form has left unfilled."""
        self._texts += 1
        if name == "labels" or (name == "words" and text):
            self.fields.setdefault(name, []).append(text)
        elif text and self.fields.setdefault(name, text) != text:
            hint = " Use `labels` to give one for each picture." if name == "label" else ""
            raise invalid_parameter(f"`{name[:80]}` was given more than once.{hint}")

    def _end(self) -> None:
        self._is_complete = True


def _from_base64(text: str) -> bytes | None:
    prefix = re.match(r"\s*data:[^,]*,", text)
    with contextlib.suppress(ValueError):
        letters = text[prefix.end() if prefix else 0 :].encode("ascii").translate(None, b" \t\r\n=")
        return base64.b64decode(letters + b"=" * (-len(letters) % 4), b"-_", validate=True)
    return None


def _names(disposition: bytes) -> tuple[str, str]:
    """Of a part's field and of its file."""
    options = parse_options_header(disposition)[1]
    field, file = (options.get(key, b"").decode(errors="replace") for key in (b"name", b"filename"))
    # axios sends a list as `images[]`, and PHP as `images[0]`.
    if listed := _LISTED_FIELD.fullmatch(field):
        field = listed[1]
    # .NET puts a name that is not ASCII in `filename*`, which python-multipart passes over.
    if b"*=" in disposition and (extended := _EXTENDED_NAME.search(_QUOTED.sub(b"", disposition))):
        return field, unquote(extended[1])
    # The three escapes that browsers and curl apply.
    return field, file.replace("%22", '"').replace("%0D", "\r").replace("%0A", "\n")


def _text(name: str, content: Span) -> str:
    if content.size <= _MAX_TEXT_BYTES:
        with contextlib.suppress(UnicodeDecodeError):
            return content.read().decode()
    raise invalid_parameter(
        f"The field {name[:80]!r} is not UTF-8 text of up to {_MAX_TEXT_BYTES} bytes. "
        "Pictures go in the field `images`."
    )


def _malformed(fault: str) -> InvalidError:
    return InvalidError("invalid_form", f"The form cannot be read: {fault}.")
