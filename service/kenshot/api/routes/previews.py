"""What Kenshot would make of a picture, or of a zip's names. Nothing is stored."""

import zipfile
from collections.abc import AsyncIterator, Container
from dataclasses import replace
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from kenshot.api.dependencies import Service
from kenshot.api.openapi import BINARY, body_errors, errors, file_response
from kenshot.api.parsers import QueryPictures
from kenshot.api.slots import Slot
from kenshot.api.uploads import Upload, opened_zip, uploaded
from kenshot.episodes.exports import CopiedPicture, Index
from kenshot.episodes.options import KeepQueries
from kenshot.images import zips
from kenshot.images.copies import copy_format
from kenshot.images.labelled import Collection, is_index, list_zip
from kenshot.images.labels import LabelFrom
from kenshot.schema import CropText, Input, MultiLabel, Output, ScorerName, Threshold
from kenshot.stores.store import Member, Sample, ValidationPicture

router = APIRouter(prefix="/v1/previews", tags=["queries"], responses=errors(507))

_KINDS: dict[type[Member], str] = {Sample: "sample", ValidationPicture: "validation"}


class Preview(Input):
    """One picture to preview."""

    crop: CropText | None = None
    images: QueryPictures = []


class ListedFile(Output):
    """A member of a zip."""

    path: str
    kind: str = Field(examples=["picture"])
    """`picture`; `stray`, a picture beside the label folders; an export's `index`, `sample` or
    `validation` picture; `skipped`, any other file; or `hidden`, which an upload passes over in
    silence, as it does a folder."""
    label: str | None


class ExportSettings(Output):
    """What an episode that is made from an export starts with."""

    id: str
    threshold: Threshold
    scorer: ScorerName | None
    crop: CropText | None
    keep_queries: KeepQueries
    multi_label: MultiLabel


class LabelPreview(Output):
    """What an upload would make of a zip."""

    files: list[ListedFile]
    """One for each member, in the zip's order."""
    export: ExportSettings | None
    """Null unless the zip holds an export's index, and that is not empty."""

    @classmethod
    def of(
        cls,
        archive: zipfile.ZipFile,
        labelled: bool,
        label_from: LabelFrom | None,
        zip_encoding: str | None,
        scorers: Container[str],
    ) -> Self:
        members, collection = zips.members(archive, zip_encoding), list_zip(archive, zip_encoding)
        indexes = [member for member in members if is_index(member.name)]
        index = Index.find(archive) if any(member.info.file_size for member in indexes) else None
        if index:
            collection = _restored(collection, index)
        elif labelled and not indexes:
            collection = collection.labelled(label_from)
        labels = {picture.name: picture.label for picture in collection.pictures}
        copied = (each for each in collection.pictures if isinstance(each, CopiedPicture))
        kinds = {
            **dict.fromkeys(collection.skipped, "skipped"),
            **dict.fromkeys(labels, "picture"),
            **{picture.name: _KINDS[picture.kind] for picture in copied if picture.kind in _KINDS},
            **{picture.name: "stray" for picture in collection.strays},
            **{member.name: "index" for member in indexes},
        }
        files = [
            ListedFile(path=name, kind=kinds.get(name, "hidden"), label=labels.get(name))
            for _, name, _ in members
        ]
        export = (
            ExportSettings.model_validate({"id": index.id, **index.options(scorers)})
            if index
            else None
        )
        return cls(files=files, export=export)


def _restored(collection: Collection, index: Index) -> Collection:
    """An export's pictures with their exact labels. One that lies in no folder is not its own."""
    found = collection.labelled("folder")
    pictures = [index.restore(picture) for picture in found.pictures if picture.label]
    strays = found.strays + [picture for picture in found.pictures if not picture.label]
    return replace(found, pictures=pictures, strays=strays)


class _ZipBody:
    """A dependency that spools the body, and holds its slot while the route works on it."""

    def __init__(self) -> None:
        content = {"application/octet-stream": {"schema": BINARY}}
        self.openapi: dict[str, Any] = {
            "requestBody": {"required": True, "content": content},
            "responses": body_errors(),
        }

    async def __call__(self, request: Request) -> AsyncIterator[Slot]:
        async with request.app.state.slots.take(request) as slot:
            await slot.receive(slot.settings.max_request_bytes, "KENSHOT_MAX_REQUEST_BYTES")
            slot.add_files(1)
            yield slot


@router.post(
    "",
    response_class=Response,
    responses=file_response("Small, upright and in sRGB.", "image/jpeg", "image/png"),
)
async def preview(
    upload: Annotated[Upload[Preview], uploaded(Preview)], service: Service
) -> Response:
    """Show a picture as Kenshot sees it, in a format that any browser reads. Nothing is stored."""
    copy = await service.explaining.preview(upload.only_picture(upload.options.crop))
    return Response(copy, media_type=f"image/{copy_format(copy)}")


@router.post("/labels")
async def preview_labels(
    slot: Annotated[Slot, Depends(_ZipBody(), scope="function")],
    service: Service,
    labelled: Annotated[bool, Query(description="False for pictures that need no label.")] = True,
    label_from: Annotated[LabelFrom | None, Query(description="As for an upload.")] = None,
    zip_encoding: Annotated[
        str | None, Query(max_length=40, description="As for an upload.")
    ] = None,
) -> LabelPreview:
    """Say which of a zip's files are pictures, and their labels.

    A file that is named as a picture may be left empty, and any other cut to 512 bytes.
    """

    def listing() -> LabelPreview:
        archive = opened_zip(slot.spool.since(0), "The body", slot)
        return LabelPreview.of(
            archive, labelled, label_from, zip_encoding, service.manifest.scorers
        )

    return await slot.in_thread(listing)
