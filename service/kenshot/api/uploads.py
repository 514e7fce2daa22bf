"""A request's pictures and options, however they were sent."""

import asyncio
import contextlib
import io
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Generic, TypeVar, get_args

from fastapi import Depends, Request
from pydantic import BaseModel, Field, WithJsonSchema, create_model

from kenshot import metrics
from kenshot.api.bodies import while_connected
from kenshot.api.openapi import BINARY, query_parameters, reference
from kenshot.api.parsers import BareParser, FormParser, JsonParser, LabelledPicture, Parser
from kenshot.api.problems import invalid_parameter, too_many_files, unknown_parameter, validating
from kenshot.episodes.exports import Index
from kenshot.episodes.options import completed
from kenshot.errors import BadPictureError, InvalidError, TooLargeError, UnavailableError
from kenshot.images.formats import is_zip
from kenshot.images.labelled import is_index, open_zip, read_zip
from kenshot.images.picture import Picture
from kenshot.images.spool import Span, Spool
from kenshot.schema import Input, Label
from kenshot.settings import Settings

Options = TypeVar("Options", bound=BaseModel)

# While there are few uploads, each may keep a camera's photo in memory and skip the disk.
_ROOMY_UPLOADS, _ROOMY_BYTES = 16, 12 << 20
# Generous: macOS lists each file twice, and paths can be long.
_LISTING_BYTES_A_FILE = 1000
_RECEIVE = metrics.STAGE_SECONDS.labels("receive")
_IMAGES: Any = Field([], description="Pictures, or zips of them.")
_LABELS: Any = Field(
    [],
    description="One for each of `images`. In a zip, the label is the picture's folder.",
)


@dataclass
class Upload(Generic[Options]):
    options: Options
    is_bare: bool
    """Whether the body was one picture and nothing else."""
    received: list[Picture] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    export: Index | None = None

    def pictures(
        self, crop: str | None = None, only_id: str | None = None, label: str | None = None
    ) -> list[Picture]:
        """At least one, with what was said once for them all."""
        if not self.received:
            raise InvalidError(
                "no_pictures",
                "The request holds no picture. Send files in the form field `images` "
                "(curl -F images=@photo.jpg), one picture as the body, or JSON as /docs shows.",
            )
        pictures = completed(self.received, label, crop)
        if only_id is not None and len(pictures) > 1:
            raise invalid_parameter("`id` is for a request with a single picture.")
        if only_id is not None and pictures[0].id is None:
            return [replace(pictures[0], id=only_id)]
        return pictures

    def only_picture(self, crop: str | None = None, only_id: str | None = None) -> Picture:
        if len(self.received) > 1:
            raise invalid_parameter("This route takes one picture at a time.")
        return self.pictures(crop, only_id)[0]


def uploaded(schema: type[BaseModel]) -> Any:
    """A dependency that reads an upload, and holds it while the route works on it.

    `schema` is the JSON body: options, and one list of pictures. The other ways follow from it.
    """
    return Depends(_Reader(schema), scope="function")


class _Reader(Generic[Options]):
    def __init__(self, schema: type[Options]) -> None:
        self._schema = schema
        self._list_name = "supports" if "supports" in schema.model_fields else "images"
        self._names = [name for name in schema.model_fields if name != self._list_name]
        listed = schema.model_fields[self._list_name].annotation
        self._takes_labels = get_args(listed) == (LabelledPicture,)
        encoding = {"labels": {"style": "form", "explode": True}} if self._takes_labels else {}
        content = {
            # JSON comes first because some generators read no further.
            "application/json": {"schema": reference(schema)},
            "multipart/form-data": {"schema": reference(self._form()), "encoding": encoding},
            "application/octet-stream": {"schema": BINARY},
        }
        self.openapi = {
            "parameters": query_parameters(schema, self._names),
            "requestBody": {"required": True, "content": content},
        }

    async def __call__(self, request: Request) -> AsyncIterator[Upload[Options]]:
        settings: Settings = request.app.state.settings
        with _admitted(request, settings.max_uploads) as spool:
            with _RECEIVE.time():
                parser = self._parser(request, spool)
                await parser.parse()
                files = self._labelled(parser)
                upload = Upload(self._options(request, parser), isinstance(parser, BareParser))
                await _unpack(files, upload, settings)
            async with while_connected(request):
                yield upload

    def _form(self) -> type[BaseModel]:
        """For openapi.yaml: the same options, with the pictures as files."""
        own, name = self._schema.model_fields, self._schema.__name__
        fields: dict[str, Any] = {
            "images": (list[Annotated[bytes, WithJsonSchema(BINARY)]], _IMAGES)
        }
        if self._takes_labels:
            fields["labels"] = list[Label], _LABELS
        fields |= {option: (own[option].annotation, own[option]) for option in self._names}
        doc = f"{name}, with its pictures as files."
        return create_model(f"{name}Form", __base__=Input, __doc__=doc, **fields)

    def _parser(self, request: Request, spool: Spool) -> Parser:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == "application/json":
            return JsonParser(request, spool, self._schema, self._list_name)
        return (FormParser if media_type == "multipart/form-data" else BareParser)(request, spool)

    def _labelled(self, parser: Parser) -> list[tuple[Picture, Span]]:
        files = parser.files
        if self._takes_labels and (labels := parser.fields.pop("labels", None)):
            if len(labels) != len(files):
                raise InvalidError(
                    "label_count",
                    f"The form has {len(labels)} `labels` for {len(files)} `images`. Send a "
                    "`labels` field for each file, not joined with commas, or one `label` for "
                    "them all.",
                )
            files = [(replace(p, label=labels[n]), span) for n, (p, span) in enumerate(files)]
        return files

    def _options(self, request: Request, parser: Parser) -> Options:
        """Those of the address and of the body, which must not contradict each other."""
        if unknown := [name for name in parser.fields if name not in self._names]:
            raise unknown_parameter(unknown[0])
        address = dict(request.query_params)
        with validating():
            options = self._schema.model_validate(address | parser.fields)
            for name in address.keys() & parser.fields.keys():
                other = self._schema.model_validate({name: address[name]})
                if getattr(other, name) != getattr(options, name):
                    raise invalid_parameter(f"`{name}` differs between the address and the body.")
        return options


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


async def _unpack(
    files: list[tuple[Picture, Span]], upload: Upload[Any], settings: Settings
) -> None:
    if "label" in upload.options.model_fields_set and any(p.label is not None for p, _ in files):
        raise invalid_parameter("Send one `label` for all pictures or one each, not both.")
    for picture, content in files:
        if not is_zip(content.read(at_most=4)):
            upload.received.append(picture)
        else:
            try:
                await asyncio.to_thread(_unzip, picture, content, upload, settings)
            except BadPictureError as error:
                if len(files) == 1:
                    raise
                upload.received.append(picture.spoilt(error))
        if len(upload.received) + len(upload.skipped) > settings.max_files:
            raise too_many_files(settings.max_files)


def _unzip(sent: Picture, content: Span, upload: Upload[Any], settings: Settings) -> None:
    """A label or a crop that was sent with the zip holds for each of its pictures."""
    file = _ListingGuard(content, settings.max_files)
    archive = open_zip(file, sent.name)
    file.is_listed = True
    size = sum(member.file_size for member in archive.infolist())
    if size > settings.max_unpacked_bytes:
        raise TooLargeError(
            "zip_too_large",
            f"{sent.name} unpacks to {size:,} bytes, and the limit is "
            f"{settings.max_unpacked_bytes:,} (KENSHOT_MAX_UNPACKED_BYTES). Split it.",
        )
    collection, export = read_zip(archive), Index.find(archive)
    if not collection.pictures and not export:
        raise BadPictureError(
            "no_pictures", f"{sent.name} is a zip or a document without pictures."
        )
    for found in collection.pictures:
        label = found.label if sent.label is None else sent.label
        picture = replace(found, label=label, crop=sent.crop)
        upload.received.append(export.restore(picture) if export else picture)
    upload.skipped += [name for name in collection.skipped if not is_index(name)]
    upload.export, upload.is_bare = upload.export or export, False


class _ListingGuard(io.BufferedReader):
    """`zipfile` takes a zip's whole listing in one read, and then makes an object of each entry."""

    def __init__(self, content: Span, max_files: int) -> None:
        super().__init__(content.open())
        self.is_listed = False
        self._max_files = max_files

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.is_listed and (size or 0) > _LISTING_BYTES_A_FILE * max(self._max_files, 100):
            raise too_many_files(self._max_files)
        return super().read(size)
