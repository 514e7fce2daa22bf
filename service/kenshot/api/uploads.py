"""A request's pictures and options, however they were sent."""

import io
import zipfile
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

from fastapi import Depends, Request
from pydantic import BaseModel, Field, WithJsonSchema, create_model

from kenshot import metrics
from kenshot.api.bodies import while_connected
from kenshot.api.openapi import (
    BINARY,
    body_errors,
    query_parameters,
    reference,
    start_blank,
)
from kenshot.api.parsers import (
    IMAGE_EXAMPLE,
    BareParser,
    FormParser,
    JsonParser,
    LabelledPicture,
    Parser,
)
from kenshot.api.problems import invalid_parameter, unknown_parameter, validating
from kenshot.api.slots import Slot
from kenshot.episodes.exports import Index
from kenshot.episodes.labels import LabelUpdate
from kenshot.episodes.options import completed
from kenshot.errors import BadPictureError, InvalidError, TooLargeError
from kenshot.images.formats import is_zip
from kenshot.images.labelled import is_index, list_zip
from kenshot.images.labels import LabelFrom, labels_of
from kenshot.images.picture import Picture
from kenshot.images.spool import Span
from kenshot.images.zips import open_zip
from kenshot.schema import Input, Label

Options = TypeVar("Options", bound=BaseModel)

# Generous, since paths can be long.
_LISTING_BYTES_A_FILE = 1000
_LISTING_PIECE_BYTES = 1 << 20
_RECEIVE = metrics.STAGE_SECONDS.labels("receive")
_IMAGES: Any = Field([], description="Pictures, or zips of them.")
_LABELS: Any = Field(
    [],
    description="One for each of `images`. In a zip, the label is the picture's folder.",
)


class ZipOptions(Input):
    zip_encoding: str | None = Field(None, max_length=40, examples=["cp850"])
    """The code page of a zip's names, where the zip does not declare them as Unicode."""


class LabelOptions(ZipOptions):
    label: Label | None = None
    """For every picture sent."""
    label_from: LabelFrom | None = None
    """Where in its path the label of a picture that has none stands: the `folder` that holds it,
    the `top_folder`, or the name of the `file`. A zip's default is `folder`, unless ambiguous."""


class EnrolmentOptions(LabelOptions):
    describe_by_name: bool = False
    """Gives each label of the episode that has no description its name as one."""


@dataclass
class Upload(Generic[Options]):
    options: Options
    is_bare: bool
    """Whether the body was one picture and nothing else."""
    received: list[Picture] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    export: Index | None = None
    labels: list[LabelUpdate] = field(default_factory=list)
    """What exports say of their labels, unless their pictures are sent under another."""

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
        self._schema, fields = schema, schema.model_fields
        self._list_name = "supports" if "supports" in fields else "images"
        self._names = [name for name in fields if name != self._list_name]
        listed = fields[self._list_name].annotation
        self._takes_labels = get_args(listed) == (LabelledPicture,)
        self._lists = [x for x in self._names if get_origin(fields[x].annotation) is list]
        repeated = ["labels"] * self._takes_labels + self._lists
        encoding = {name: {"style": "form", "explode": True} for name in repeated}
        picture = {"image": IMAGE_EXAMPLE} | ({"label": "cat"} if self._takes_labels else {})
        content = {
            # JSON comes first because some generators read no further.
            "application/json": {
                "schema": reference(schema),
                "example": {self._list_name: [picture]},
            },
            "multipart/form-data": {"schema": reference(self._form()), "encoding": encoding},
            "application/octet-stream": {"schema": BINARY},
        }
        self.openapi = {
            "parameters": query_parameters(schema, self._names),
            "requestBody": {"required": True, "content": content},
            "responses": body_errors(),
        }

    async def __call__(self, request: Request) -> AsyncIterator[Upload[Options]]:
        address = request.query_params
        lists = {name: address.getlist(name) for name in self._lists if name in address}
        options = self._validated(dict(address) | lists)  # Before the body is waited for.
        async with request.app.state.slots.take(request) as slot:
            with _RECEIVE.time():
                parser = self._parser(request, slot)
                await parser.parse()
                files = self._labelled(parser)
                upload = Upload(
                    self._merged(options, parser.fields), isinstance(parser, BareParser)
                )
                await _unpack(files, upload, slot)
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
        config = Input.model_config | {"json_schema_extra": start_blank}
        return create_model(f"{name}Form", __config__=config, __doc__=doc, **fields)

    def _parser(self, request: Request, slot: Slot) -> Parser:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == "application/json":
            return JsonParser(slot, self._schema, self._list_name)
        return (FormParser if media_type == "multipart/form-data" else BareParser)(slot)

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

    def _validated(self, fields: dict[str, Any]) -> Options:
        if unknown := [name for name in fields if name not in self._names]:
            raise unknown_parameter(unknown[0])
        with validating():
            return self._schema.model_validate(fields)

    def _merged(self, address: Options, fields: dict[str, Any]) -> Options:
        """The options of the address and of the body, which must not contradict each other."""
        if not fields:
            return address
        body = self._validated(fields)
        for name in address.model_fields_set & body.model_fields_set:
            if getattr(address, name) != getattr(body, name):
                raise invalid_parameter(f"`{name}` differs between the address and the body.")
        return address.model_copy(update={name: getattr(body, name) for name in fields})


async def _unpack(files: list[tuple[Picture, Span]], upload: Upload[Any], slot: Slot) -> None:
    if "label" in upload.options.model_fields_set and any(p.label is not None for p, _ in files):
        raise invalid_parameter("Send one `label` for all pictures or one each, not both.")
    options = upload.options
    if isinstance(options, LabelOptions) and options.label_from and options.label is not None:
        raise invalid_parameter("Send `label` or `label_from`, not both.")

    def unpack() -> None:
        for picture, content in files:
            if not _is_zip(content):
                upload.received.append(picture)
                continue
            try:
                _unzip(picture, content, upload, slot)
            except BadPictureError as error:
                if len(files) == 1:
                    raise
                upload.received.append(picture.spoilt(error))

    if len(files) == 1 and not _is_zip(files[0][1]):
        upload.received.append(files[0][0])
    elif files:
        await slot.in_thread(unpack)
    if isinstance(options, LabelOptions) and options.label_from and not upload.export:
        await slot.in_thread(lambda: _label_by_name(upload, options.label_from))


def _label_by_name(upload: Upload[Any], label_from: LabelFrom | None) -> None:
    """The files that came loose, with names and without labels, count as one folder."""
    places = [n for n, each in enumerate(upload.received) if each.label is None and each.is_named]
    labels = labels_of([upload.received[place].name for place in places], label_from)
    for place, label in zip(places, labels, strict=True):
        upload.received[place] = replace(upload.received[place], label=label)


def _is_zip(content: Span) -> bool:
    return is_zip(content.read(at_most=4))


def opened_zip(content: Span, name: str, slot: Slot) -> zipfile.ZipFile:
    """Refuses one that is past the limits. The slot must have counted it as a file."""
    file, settings = _ListingGuard(content, slot), slot.settings
    archive = open_zip(file, name)
    file.is_listed = True
    size = sum(member.file_size for member in archive.infolist())
    if size > settings.max_unpacked_bytes:
        raise TooLargeError(
            "zip_too_large",
            f"{name} unpacks to {size:,} bytes, and the limit is "
            f"{settings.max_unpacked_bytes:,} (KENSHOT_MAX_UNPACKED_BYTES). Split it.",
        )
    return archive


def _unzip(sent: Picture, content: Span, upload: Upload[Any], slot: Slot) -> None:
    """A label or a crop that was sent with the zip holds for each of its pictures."""
    archive, options = opened_zip(content, sent.name, slot), upload.options
    encoding = options.zip_encoding if isinstance(options, ZipOptions) else None
    collection, export = list_zip(archive, encoding), Index.find(archive)
    if isinstance(options, LabelOptions):
        keeps_labels = options.label is None and sent.label is None
        if export:  # Even under another label, its folders tell supports from samples.
            collection = collection.labelled("folder")
            upload.labels += export.label_updates() if keeps_labels else []
        elif keeps_labels:
            collection = collection.labelled(options.label_from)
    if not collection.pictures and not export:
        raise BadPictureError(
            "no_pictures", f"{sent.name} is a zip or a document without pictures."
        )
    for found in collection.pictures:
        label = found.label if sent.label is None else sent.label
        picture = replace(found, label=label, crop=sent.crop)
        upload.received.append(export.restore(picture) if export else picture)
    upload.skipped += [name for name in collection.skipped if not is_index(name)]
    upload.skipped += [picture.name for picture in collection.strays]
    upload.export, upload.is_bare = upload.export or export, False


class _ListingGuard(io.BufferedReader):
    """`zipfile` takes a zip's whole listing in one read, and then makes an object of each entry."""

    def __init__(self, content: Span, slot: Slot) -> None:
        super().__init__(content.open())
        self.is_listed = False
        self._slot = slot
        self._counted = 1  # The zip itself.

    def read(self, size: int | None = -1, /) -> bytes:
        if self.is_listed or size is None or size < 0:
            return super().read(size)
        self._count(size // _LISTING_BYTES_A_FILE)
        pieces, entries, twins = [], 0, 0
        for start in range(0, size, _LISTING_PIECE_BYTES):
            pieces.append(piece := super().read(min(size - start, _LISTING_PIECE_BYTES)))
            entries += piece.count(b"PK\x01\x02")
            twins += piece.count(b"__MACOSX/")  # macOS lists each file twice.
            self._count(max(entries - twins, entries // 2))
        return b"".join(pieces)

    def _count(self, files: int) -> None:
        self._slot.add_files(max(0, files - self._counted))
        self._counted = max(files, self._counted)
