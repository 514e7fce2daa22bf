"""A request's pictures and options, however they were sent."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from fastapi import Request
from pydantic import BaseModel

from kenshot import metrics
from kenshot.api.bodies import validating, while_connected
from kenshot.api.envelopes import Envelope, open_bare, open_form, open_json
from kenshot.api.multipart import too_many_files
from kenshot.api.openapi import query_parameters, reference
from kenshot.api.schemas.uploads import BINARY
from kenshot.api.zips import Unzipped, unzip
from kenshot.episodes.exports import Index
from kenshot.episodes.options import parse_crop
from kenshot.errors import BadPictureError, InvalidError, UnavailableError
from kenshot.images.formats import is_zip
from kenshot.images.picture import Picture
from kenshot.images.spool import Spool
from kenshot.settings import Settings

Options = TypeVar("Options", bound=BaseModel)

# While there are few uploads, each may keep a camera's photo in memory and skip the disk.
_ROOMY_UPLOADS, _ROOMY_BYTES = 16, 12 << 20
_RECEIVE = metrics.STAGE_SECONDS.labels("receive")


@dataclass
class Upload(Generic[Options]):
    options: Options
    is_bare: bool
    """Whether the body was one picture and nothing else."""
    received: list[Picture] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    export: Index | None = None

    def add(self, unzipped: Unzipped) -> None:
        self.received += unzipped.pictures
        self.skipped += unzipped.skipped
        self.export, self.is_bare = self.export or unzipped.export, False

    def pictures(
        self, crop: str | None = None, only_id: str | None = None, label: str | None = None
    ) -> list[Picture]:
        """The pictures, with what was said once for them all."""
        if only_id is not None and len(self.received) != 1:
            raise InvalidError("invalid_parameter", "`id` is for a request with a single picture.")
        region = parse_crop(crop)

        def completed(picture: Picture) -> Picture:
            own_label = picture.label if label is None else label
            own_id = only_id if picture.id is None else picture.id
            return replace(picture, label=own_label, id=own_id, crop=picture.crop or region)

        return [completed(picture) for picture in self.received]

    def only_picture(self, crop: str | None = None, only_id: str | None = None) -> Picture:
        self.require_pictures()
        if len(self.received) > 1:
            raise InvalidError("invalid_parameter", "This route takes one picture at a time.")
        return self.pictures(crop, only_id)[0]

    def require_pictures(self) -> None:
        if not self.received:
            raise InvalidError(
                "no_pictures",
                "The request holds no picture. Send files in the form field `images` "
                "(curl -F images=@photo.jpg), one picture as the body, or JSON as /docs shows.",
            )


class Uploads(Generic[Options]):
    """A dependency that reads an upload, and holds it while the route works on it."""

    def __init__(self, options: type[Options], json: type[Options], form: type[Options]) -> None:
        self._options = options
        self._json = json
        (self._list_name,) = json.model_fields.keys() - options.model_fields.keys()
        self._takes_labels = "labels" in form.model_fields
        encoding = {"labels": {"style": "form", "explode": True}} if self._takes_labels else {}
        content = {
            # JSON comes first because some generators read no further.
            "application/json": {"schema": reference(json)},
            "multipart/form-data": {"schema": reference(form), "encoding": encoding},
            "application/octet-stream": {"schema": BINARY},
        }
        self.openapi: dict[str, Any] = {
            "parameters": query_parameters(options),
            "requestBody": {"required": True, "content": content},
        }

    async def __call__(self, request: Request) -> AsyncIterator[Upload[Options]]:
        settings: Settings = request.app.state.settings
        with _admitted(request, settings.max_uploads) as spool:
            with _RECEIVE.time():
                envelope = await self._open(request, spool, settings)
                upload = Upload(self._merged(request, envelope), envelope.is_bare)
                await _unpack(envelope, upload, settings)
            async with while_connected(request):
                yield upload

    async def _open(self, request: Request, spool: Spool, settings: Settings) -> Envelope:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == "multipart/form-data":
            return await open_form(request, spool, settings, self._takes_labels)
        if media_type == "application/json":
            return await open_json(request, spool, settings, self._json, self._list_name)
        return await open_bare(request, spool, settings)

    def _merged(self, request: Request, envelope: Envelope) -> Options:
        """The options of the address and of the body, which must not contradict each other."""
        fields = {name: value for name, value in envelope.fields.items() if value is not None}
        with validating():
            from_address = self._options.model_validate({**fields, **request.query_params})
            from_body = self._options.model_validate({**request.query_params, **fields})
        for name in request.query_params:
            if getattr(from_address, name) != getattr(from_body, name):
                raise InvalidError(
                    "invalid_parameter", f"`{name}` differs between the address and the body."
                )
        has_own_labels = any(picture.label is not None for picture, _ in envelope.files)
        if has_own_labels and "label" in from_body.model_fields_set:
            raise InvalidError(
                "invalid_parameter", "Send one `label` for all pictures or one each, not both."
            )
        return from_body


@contextlib.contextmanager
def _admitted(request: Request, limit: int) -> Iterator[Spool]:
    state = request.app.state
    if state.uploads >= limit:
        raise UnavailableError(
            "queue_full",
            f"The service is busy with {limit} uploads (KENSHOT_MAX_UPLOADS). Try again shortly.",
        )
    state.uploads += 1
    spool = Spool(_ROOMY_BYTES) if state.uploads <= _ROOMY_UPLOADS else Spool()
    try:
        yield spool
    finally:
        state.uploads -= 1
        spool.close()


async def _unpack(envelope: Envelope, upload: Upload[Options], settings: Settings) -> None:
    for picture, content in envelope.files:
        if not is_zip(content.read(at_most=4)):
            upload.received.append(picture)
        else:
            try:
                upload.add(await asyncio.to_thread(unzip, picture, content, settings))
            except BadPictureError as error:
                if len(envelope.files) == 1:
                    raise
                upload.received.append(picture.spoilt(error))
        if len(upload.received) + len(upload.skipped) > settings.max_files:
            raise too_many_files(settings.max_files)
