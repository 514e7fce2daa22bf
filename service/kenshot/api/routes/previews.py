"""What Kenshot would make of a picture, or of a zip's names. Nothing is stored."""

import zipfile
from collections.abc import AsyncIterator, Container
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from kenshot.api.dependencies import Service
from kenshot.api.openapi import BINARY, body_errors, errors, file_response
from kenshot.api.parsers import QueryPictures
from kenshot.api.slots import Slot
from kenshot.api.uploads import Upload, opened_zip, uploaded
from kenshot.episodes.exports import Index
from kenshot.episodes.options import KeepQueries
from kenshot.images import zips
from kenshot.images.copies import copy_format
from kenshot.images.labelled import is_index, list_zip
from kenshot.images.labels import LabelFrom
from kenshot.schema import CropText, Input, MultiLabel, Output, ScorerName, Threshold

router = APIRouter(prefix="/v1/previews", tags=["queries"], responses=errors(507))

_Kind = Literal["picture", "stray", "index", "skipped", "hidden"]


class Preview(Input):
    """One picture to preview."""

    crop: CropText | None = None
    images: QueryPictures = []


class ListedFile(Output):
    """A member of a zip."""

    path: str
    kind: str = Field(examples=["picture"])
    """`picture`; `stray`, a picture beside the label folders; `index`, an export's; `skipped`, any
    other file; or `hidden`, which an upload passes over in silence, as it does a folder."""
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
        if labelled and not indexes:  # An export has its labels in its index.
            collection = collection.labelled(label_from)
        labels = {picture.name: picture.label for picture in collection.pictures}
        kinds: dict[str, _Kind] = {
            **dict.fromkeys(collection.skipped, "skipped"),
            **dict.fromkeys(labels, "picture"),
            **{picture.name: "stray" for picture in collection.strays},
            **{member.name: "index" for member in indexes},
        }
        files = [
            ListedFile(path=name, kind=kinds.get(name, "hidden"), label=labels.get(name))
            for _, name, _ in members
        ]
        index = Index.find(archive) if any(member.info.file_size for member in indexes) else None
        export = (
            ExportSettings.model_validate({"id": index.id, **index.options(scorers)})
            if index
            else None
        )
        return cls(files=files, export=export)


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
