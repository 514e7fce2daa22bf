"""Finding objects."""

from typing import Annotated

from fastapi import APIRouter

from kenshot.api.dependencies import EpisodeKey, Service
from kenshot.api.openapi import errors
from kenshot.api.parsers import FileName, QueryPictures
from kenshot.api.uploads import Upload, ZipOptions, uploaded
from kenshot.errors import BadPictureError
from kenshot.schema import CropText
from kenshot.tagging.detections import DetectionOptions, Detections

router = APIRouter(prefix="/v1", tags=["queries"], responses=errors(507))


class Search(ZipOptions, DetectionOptions):
    """Pictures to find objects in. The threshold and crop are the episode's unless given."""

    crop: CropText | None = None
    id: FileName | None = None
    """For a single picture. It comes back in the result."""
    images: QueryPictures = []


@router.post(
    "/episodes/{episode_id}/detections", responses=errors(404), response_model_exclude_unset=True
)
async def detect(
    key: EpisodeKey, upload: Annotated[Upload[Search], uploaded(Search)], service: Service
) -> Detections:
    """Find the episode's labels in each picture. A bad picture spoils only its own result."""
    options = upload.options
    pictures = upload.pictures(options.crop, options.id)
    found = await service.finding.detect(key, pictures, options.threshold, options.max_objects)
    if upload.is_bare and (fault := found.results[0].error):
        raise BadPictureError(fault.code, fault.detail)
    found.skipped = upload.skipped
    return found
