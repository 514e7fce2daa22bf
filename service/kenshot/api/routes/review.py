"""Reports and tuning."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from kenshot.api.bodies import while_connected
from kenshot.api.dependencies import Anyone, EpisodeKey, Service
from kenshot.api.openapi import errors
from kenshot.api.schemas.fields import ScorerName, Threshold
from kenshot.api.schemas.review import Report, Tuning, TuningOptions, TuningTarget, TuningTargetForm
from kenshot.api.uploads import Upload, Uploads
from kenshot.tagging.tuning import Target

router = APIRouter(prefix="/v1/episodes/{episode_id}", tags=["tuning"], responses=errors(404))

_TARGET = Uploads(TuningOptions, TuningTarget, TuningTargetForm)


@router.get("/report")
async def get_report(
    request: Request,
    key: EpisodeKey,
    service: Service,
    threshold: Annotated[Threshold | None, Query(description="In place of the episode's.")] = None,
    scorer: Annotated[ScorerName | None, Query(description="In place of the episode's.")] = None,
) -> Report:
    """Estimate from the supports alone how well the episode works, and what would improve it."""
    async with while_connected(request):
        return Report.of(await service.review.report(key, threshold, scorer))


@router.post("/tuning", openapi_extra=_TARGET.openapi, responses=errors(408, 413, 507))
async def tune(
    caller: Anyone,
    key: EpisodeKey,
    upload: Annotated[Upload[TuningOptions], Depends(_TARGET, scope="function")],
    service: Service,
) -> Tuning:
    """Choose the threshold for an outcome, from the supports or from validation pictures."""
    options = upload.options
    if options.apply:
        caller.require_full_access()
    target = Target(options.max_unknown_accepted, options.min_known_kept)
    pictures = upload.pictures(options.crop, label=options.label)
    tuned = await service.review.tune(key, target, pictures, options.scorer)
    applied = options.apply and await service.review.apply(key, tuned)
    return Tuning.of(tuned, applied, upload.skipped)
