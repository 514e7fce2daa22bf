"""Reports and tuning."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from kenshot.api.conditions import WRITES
from kenshot.api.dependencies import Addressed, Anyone, EpisodeKey, Service
from kenshot.api.openapi import errors
from kenshot.api.parsers import LabelledPictures
from kenshot.api.slots import long_work
from kenshot.api.uploads import LabelOptions, Upload, uploaded
from kenshot.episodes.options import completed
from kenshot.episodes.review import Report, Tuning
from kenshot.schema import CropText, ScorerName, Threshold
from kenshot.tagging.tuning import Target

router = APIRouter(prefix="/v1/episodes/{episode_id}", tags=["tuning"], responses=errors(404))

Share = Annotated[float, Field(ge=0, le=1)]


class TuningTarget(LabelOptions):
    """An outcome to choose the threshold for."""

    max_unknown_accepted: Share | None = Field(None, examples=[0.05])
    """The share of strangers that may get a label. Give this or `min_known_kept`."""
    min_known_kept: Share | None = None
    """The share of pictures of the labels that must get a label."""
    apply: bool = False
    """Whether to save the threshold in the episode, with the scorer that it is for."""
    scorer: ScorerName | None = None
    crop: CropText | None = None
    images: LabelledPictures = []
    """In place of the episode's validation pictures. They are not stored. A label that the episode
    lacks is a stranger's."""


@router.get("/report")
async def get_report(
    request: Request,
    key: EpisodeKey,
    service: Service,
    threshold: Annotated[Threshold | None, Query(description="In place of the episode's.")] = None,
    scorer: Annotated[ScorerName | None, Query(description="In place of the episode's.")] = None,
) -> Report:
    """Say how well the episode works, by its validation pictures if it has any."""
    async with long_work(request):
        return await service.review.report(key, threshold, scorer)


@router.post("/tuning", dependencies=WRITES, responses=errors(409, 507))
async def tune(
    caller: Anyone,
    key: EpisodeKey,
    episode: Addressed,
    upload: Annotated[Upload[TuningTarget], uploaded(TuningTarget)],
    service: Service,
) -> Tuning:
    """Choose the threshold for an outcome, from the supports or from validation pictures."""
    options = upload.options
    if options.apply:
        caller.require_full_access()
    target = Target(options.max_unknown_accepted, options.min_known_kept)
    pictures = completed(upload.received, options.label, options.crop)
    tuning = await service.review.tune(
        key, target, pictures, options.scorer, options.apply, episode
    )
    tuning.skipped = upload.skipped
    return tuning
