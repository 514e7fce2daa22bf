"""An episode's validation pictures."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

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
from kenshot.api.parsers import LabelledPictures
from kenshot.api.routes.supports import LabelledOptions, image
from kenshot.api.uploads import Upload, uploaded
from kenshot.episodes.results import AddedValidation, ValidationPage

router = APIRouter(prefix="/v1/episodes/{episode_id}", tags=["tuning"], responses=errors(404))


class NewValidation(LabelledOptions):
    """Validation pictures to add. A label that the episode lacks is a stranger's."""

    images: LabelledPictures = []


@router.post("/validation", status_code=201, dependencies=WRITES, responses=errors(409, 507))
async def add_validation(
    key: OwnEpisodeKey,
    episode: Addressed,
    upload: Annotated[Upload[NewValidation], uploaded(NewValidation)],
    service: Service,
) -> AddedValidation:
    """Keep labelled pictures for the report and tuning to measure on. None is learned from."""
    options = upload.options
    pictures = upload.pictures(options.crop, options.id, options.label)
    added = await service.enrolment.add_validation(
        key, pictures, options.relabel, episode, options.sent_by
    )
    added.skipped = upload.skipped
    return added


@router.get("/validation")
async def list_validation(
    key: EpisodeKey,
    service: Service,
    label: Annotated[str | None, Query(description="Only those with this label.")] = None,
    limit: Limit = 100,
    cursor: Cursor = "",
) -> ValidationPage:
    """List an episode's validation pictures."""
    return await service.catalogue.validation(key, label, cursor, limit)


@router.delete(
    "/validation/{picture_id}", status_code=204, dependencies=WRITES, responses=errors(507)
)
async def remove_validation(key: OwnEpisodeKey, picture_id: PictureId, service: Service) -> None:
    """Remove a validation picture."""
    await service.catalogue.remove_pictures(key, validation=[picture_id])


@router.get("/validation/{picture_id}/image", response_class=Response, responses=picture_response())
async def get_validation_image(
    key: OwnEpisodeKey, picture_id: PictureId, service: Service
) -> Response:
    """Download what is stored of a validation picture."""
    return image(await service.catalogue.validation_copy(key, picture_id))
