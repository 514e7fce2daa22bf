"""An episode's supports."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field

from kenshot.api.bodies import JsonBody
from kenshot.api.conditions import WRITES
from kenshot.api.dependencies import (
    Addressed,
    Cursor,
    EpisodeKey,
    Limit,
    OwnEpisodeKey,
    PictureId,
    Service,
)
from kenshot.api.openapi import errors, picture_response
from kenshot.api.parsers import Id, LabelledPictures, SentBy
from kenshot.api.uploads import EnrolmentOptions, LabelOptions, Upload, uploaded
from kenshot.episodes.labels import LabelWrites
from kenshot.episodes.results import AddedSupports, SupportPage, WrittenSupport, WrittenSupports
from kenshot.images.copies import copy_format
from kenshot.schema import CropText, Input, Label, Written

router = APIRouter(prefix="/v1/episodes/{episode_id}", tags=["supports"], responses=errors(404))

_MAX_IDS_BYTES = 8 << 20

Ids = Annotated[list[Id], Field(fail_fast=True, examples=[["5d41402abc4b2a76b971"]])]


class LabelledOptions(LabelOptions):
    id: Id | None = None
    """For a single picture. It replaces any of this id."""
    crop: CropText | None = None
    """In place of the episode's."""
    relabel: bool = False
    """Makes this a correction: the pictures leave any label that they are not sent under."""
    sent_by: SentBy = None


class NewSupports(LabelledOptions, EnrolmentOptions):
    """Supports to add."""

    supports: LabelledPictures = []


class NewLabel(Input):
    """The label to give."""

    label: Label


class LabelForMany(NewLabel):
    """The label to give, and to which pictures."""

    ids: Ids


class Removals(Input):
    """The ids of pictures to remove."""

    supports: Ids = []
    samples: Ids = []
    validation: Ids = []


LabelBody = Annotated[NewLabel, Depends(JsonBody(NewLabel))]
LabelForManyBody = Annotated[LabelForMany, Depends(JsonBody(LabelForMany, _MAX_IDS_BYTES))]


@router.post("/supports", status_code=201, dependencies=WRITES, responses=errors(409, 507))
async def add_supports(
    key: OwnEpisodeKey,
    episode: Addressed,
    upload: Annotated[Upload[NewSupports], uploaded(NewSupports)],
    service: Service,
) -> AddedSupports:
    """Add labelled pictures: all of them, or none if any is bad. Repeating this is harmless."""
    options = upload.options
    labels = LabelWrites(upload.labels, options.describe_by_name)
    is_only_labels = not upload.received and (upload.export or options.describe_by_name)
    pictures = [] if is_only_labels else upload.pictures(options.crop, options.id, options.label)
    added = await service.enrolment.add(
        key, pictures, options.relabel, episode, options.sent_by, labels
    )
    added.skipped = upload.skipped
    return added


@router.get("/supports")
async def list_supports(
    key: EpisodeKey,
    service: Service,
    label: Annotated[str | None, Query(description="Only those with this label.")] = None,
    limit: Limit = 100,
    cursor: Cursor = "",
) -> SupportPage:
    """List an episode's supports."""
    return await service.catalogue.supports(key, label, cursor, limit)


@router.patch("/supports/{support_id}", dependencies=WRITES, responses=errors(507))
async def relabel_support(
    key: OwnEpisodeKey, support_id: PictureId, body: LabelBody, service: Service
) -> WrittenSupport:
    """Give a support another label. It keeps its id."""
    return (await service.catalogue.relabel(key, [support_id], body.label)).only()


@router.patch("/supports", dependencies=WRITES, responses=errors(507))
async def relabel_supports(
    key: OwnEpisodeKey, body: LabelForManyBody, service: Service
) -> WrittenSupports:
    """Give many supports one label: all of them, or none if any is missing."""
    return await service.catalogue.relabel(key, body.ids, body.label)


@router.delete(
    "/supports/{support_id}", status_code=204, dependencies=WRITES, responses=errors(507)
)
async def remove_support(key: OwnEpisodeKey, support_id: PictureId, service: Service) -> None:
    """Remove a support."""
    await service.catalogue.remove_pictures(key, [support_id])


@router.post("/removals", dependencies=WRITES, responses=errors(507))
async def remove_pictures(
    key: OwnEpisodeKey,
    body: Annotated[Removals, Depends(JsonBody(Removals, _MAX_IDS_BYTES))],
    service: Service,
) -> Written:
    """Remove many pictures in one change: all of them, or none if any is missing."""
    return await service.catalogue.remove_pictures(
        key, body.supports, body.samples, body.validation
    )


@router.get("/supports/{support_id}/image", response_class=Response, responses=picture_response())
async def get_support_image(
    key: OwnEpisodeKey, support_id: PictureId, service: Service
) -> Response:
    """Download what is stored of a support: small, upright, cropped and without metadata."""
    return image(await service.catalogue.copy(key, support_id))


def image(copy: bytes) -> Response:
    return Response(copy, media_type=f"image/{copy_format(copy)}")
