"""The three ways to send pictures, each opened to the same thing."""

import asyncio
import base64
import contextlib
import functools
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from fastapi import Request
from pydantic import BaseModel

from kenshot.api.bodies import chunks, validating
from kenshot.api.multipart import read_form, too_many_files
from kenshot.api.problems import unknown_parameter
from kenshot.api.schemas.uploads import LabelledPicture, QueryPicture
from kenshot.episodes.options import parse_crop
from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.formats import HEAD_BYTES, is_zip, require_picture
from kenshot.images.picture import Picture
from kenshot.images.spool import Span, Spool
from kenshot.settings import Settings

_INLINE_JSON_BYTES = 1 << 18
_COMMAS_A_PICTURE = 16
_JSON_THREAD = ThreadPoolExecutor(1)


@dataclass
class Envelope:
    fields: dict[str, Any] = field(default_factory=dict)
    files: list[tuple[Picture, Span]] = field(default_factory=list)
    """Any of which may be a zip."""
    is_bare: bool = False


async def open_bare(request: Request, spool: Spool, settings: Settings) -> Envelope:
    async for chunk in chunks(request, settings.max_request_bytes, "KENSHOT_MAX_REQUEST_BYTES"):
        spool.append(chunk)
    body = spool.since(0)
    head = body.read(at_most=HEAD_BYTES)
    if head and not is_zip(head):
        require_picture(head)  # Ahead of any complaint that takes it for one, such as of its label.
    picture = Picture("The body", body.size, body.read, is_named=False)
    return Envelope(files=[(picture, body)] if body.size else [], is_bare=True)


async def open_form(
    request: Request, spool: Spool, settings: Settings, takes_labels: bool
) -> Envelope:
    body = chunks(request, settings.max_request_bytes, "KENSHOT_MAX_REQUEST_BYTES")
    form = await read_form(request.headers["content-type"], body, spool, settings.max_files)
    envelope, labels = Envelope(), []
    for name, text in form.texts:  # An empty field is one that a form has left unfilled.
        if name == "labels":
            labels.append(text)
        elif text and envelope.fields.setdefault(name, text) != text:
            hint = " Use `labels` to give one for each picture." if name == "label" else ""
            raise InvalidError(
                "invalid_parameter", f"`{name[:80]}` was given more than once.{hint}"
            )
    if labels and not takes_labels:
        raise unknown_parameter("labels")
    if labels and len(labels) != len(form.files):
        raise InvalidError(
            "label_count",
            f"The form has {len(labels)} `labels` for {len(form.files)} `images`. Send a `labels` "
            "field for each file, not joined with commas, or one `label` for them all.",
        )
    for position, (file_name, content) in enumerate(form.files):
        name, label = file_name or f"images[{position}]", labels[position] if labels else None
        picture = Picture(name, content.size, content.read, label, is_named=bool(file_name))
        envelope.files.append((picture, content))
    return envelope


async def open_json(
    request: Request, spool: Spool, settings: Settings, schema: type[BaseModel], list_name: str
) -> Envelope:
    async for chunk in chunks(request, *_json_limit(settings)):
        spool.append(chunk)
    parse = functools.partial(_parse_json, spool, settings, schema, list_name)
    if spool.size <= _INLINE_JSON_BYTES:
        return parse()
    # JSON has to be whole in memory, so large bodies take turns in one thread.
    return await asyncio.wrap_future(_JSON_THREAD.submit(parse))


def _json_limit(settings: Settings) -> tuple[int, str]:
    return min(
        (settings.max_json_bytes, "KENSHOT_MAX_JSON_BYTES"),
        (settings.max_request_bytes, "KENSHOT_MAX_REQUEST_BYTES"),
    )


def _parse_json(
    spool: Spool, settings: Settings, schema: type[BaseModel], list_name: str
) -> Envelope:
    text = spool.since(0).read() or b"{}"
    # Millions of tiny values would cost far more memory than their bytes.
    if text.count(b",") > _COMMAS_A_PICTURE * max(settings.max_files, 1000):
        raise too_many_files(settings.max_files)
    with validating():
        body = schema.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
    del text
    files = [
        _decode(sent, f"{list_name}[{position}]", spool)
        for position, sent in enumerate(getattr(body, list_name))
    ]
    return Envelope(body.model_dump(exclude_unset=True, exclude={list_name}), files)


def _decode(sent: QueryPicture | LabelledPicture, place: str, spool: Spool) -> tuple[Picture, Span]:
    label, file = (sent.label, sent.file) if isinstance(sent, LabelledPicture) else (None, None)
    data = _from_base64(sent.image)
    content = spool.append(data or b"")
    crop = parse_crop(sent.crop)
    picture = Picture(file or place, content.size, content.read, label, sent.id, crop, bool(file))
    if data is None:
        fault = "`image` is not base64 or a data URL. Kenshot fetches no URLs."
        picture = picture.spoilt(BadPictureError("invalid_base64", fault))
    return picture, content


def _from_base64(text: str) -> bytes | None:
    prefix = re.match(r"\s*data:[^,]*,", text)
    with contextlib.suppress(ValueError):
        letters = text[prefix.end() if prefix else 0 :].encode("ascii").translate(None, b" \t\r\n=")
        return base64.b64decode(letters + b"=" * (-len(letters) % 4), b"-_", validate=True)
    return None
