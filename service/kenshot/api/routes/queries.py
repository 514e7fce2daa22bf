"""Queries."""

from typing import Annotated

from fastapi import APIRouter, Depends

from kenshot.api.dependencies import EpisodeKey, Service
from kenshot.api.openapi import errors
from kenshot.api.schemas.queries import Answers, Queries, QueriesForm, QueryOptions
from kenshot.api.uploads import Upload, Uploads
from kenshot.errors import BadPictureError

router = APIRouter(
    prefix="/v1/episodes/{episode_id}", tags=["queries"], responses=errors(404, 408, 413, 507)
)

_QUERIES = Uploads(QueryOptions, Queries, QueriesForm)


@router.post("/queries", openapi_extra=_QUERIES.openapi, response_model_exclude_unset=True)
async def classify(
    key: EpisodeKey,
    upload: Annotated[Upload[QueryOptions], Depends(_QUERIES, scope="function")],
    service: Service,
) -> Answers:
    """Label each picture, or call it unknown. A bad picture spoils only its own result."""
    upload.require_pictures()
    options = upload.options
    pictures = upload.pictures(options.crop, options.id)
    classified = await service.classification.classify(
        key, pictures, options.threshold, options.scorer, options.top_k
    )
    if upload.is_bare and isinstance(classified.answers[0], BadPictureError):
        raise classified.answers[0]
    return Answers.of(classified, pictures, upload.skipped)
