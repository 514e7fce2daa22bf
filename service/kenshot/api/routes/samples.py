"""The unlabelled pictures of an episode: its samples, and the history of its queries."""

import re
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BeforeValidator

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
from kenshot.api.parsers import QueryPictures
from kenshot.api.problems import invalid_parameter
from kenshot.api.routes.supports import LabelBody, LabelForManyBody, image
from kenshot.api.uploads import Upload, ZipOptions, uploaded
from kenshot.episodes.history import HistoryOrder
from kenshot.episodes.results import (
    AddedSamples,
    HistoryPage,
    SamplePage,
    WrittenSupport,
    WrittenSupports,
)
from kenshot.episodes.samples import SampleOrder
from kenshot.schema import CropText

router = APIRouter(prefix="/v1/episodes/{episode_id}", tags=["samples"], responses=errors(404))

_SPACE_BEFORE_OFFSET = re.compile(r"(:[\d.,]+) (?=\d\d:?\d\d$)")


def _with_plus(time: str) -> str:
    """In an address, the plus of `22:00+01:00` arrives as a space unless it was escaped."""
    return _SPACE_BEFORE_OFFSET.sub(r"\1+", time)


Time = Annotated[datetime, BeforeValidator(_with_plus)]


class NewSamples(ZipOptions):
    """Unlabelled pictures to add."""

    crop: CropText | None = None
    """In place of the episode's."""
    from_history: bool = False
    """Adds every query of the episode's history, in place of pictures sent."""
    images: QueryPictures = []


@router.post("/samples", status_code=201, dependencies=WRITES, responses=errors(409, 507))
async def add_samples(
    key: OwnEpisodeKey,
    episode: Addressed,
    upload: Annotated[Upload[NewSamples], uploaded(NewSamples)],
    service: Service,
) -> AddedSamples:
    """Add unlabelled pictures: all of them, or none if any is bad. Repeating this is harmless."""
    if upload.options.from_history:
        if upload.received or upload.options.crop:
            raise invalid_parameter("`from_history` takes no pictures and no `crop`.")
        return await service.history.add_to_samples(key)
    added = await service.enrolment.add_samples(key, upload.pictures(upload.options.crop), episode)
    added.skipped = upload.skipped
    return added


@router.get("/samples", response_model_exclude_unset=True)
async def list_samples(
    key: EpisodeKey,
    service: Service,
    order: Annotated[
        SampleOrder,
        Query(
            description="`useful` starts with those whose label would help most, and `likeliest` "
            "with those that are surest to have their label."
        ),
    ] = "newest",
    label: Annotated[str | None, Query(description="Only those that get this label.")] = None,
    limit: Limit = 100,
    cursor: Cursor = "",
) -> SamplePage:
    """List an episode's samples, each with its present answer."""
    return await service.samples.page(key, order, cursor, limit, label)


@router.patch("/samples/{sample_id}", dependencies=WRITES, responses=errors(507))
async def label_sample(
    key: OwnEpisodeKey, sample_id: PictureId, body: LabelBody, service: Service
) -> WrittenSupport:
    """Give a sample a label, which makes it a support."""
    return (await service.samples.label(key, [sample_id], body.label)).only()


@router.patch("/samples", dependencies=WRITES, responses=errors(507))
async def label_samples(
    key: OwnEpisodeKey, body: LabelForManyBody, service: Service
) -> WrittenSupports:
    """Give many samples one label: all of them, or none if any is missing."""
    return await service.samples.label(key, body.ids, body.label)


@router.delete("/samples/{sample_id}", status_code=204, dependencies=WRITES, responses=errors(507))
async def remove_sample(key: OwnEpisodeKey, sample_id: PictureId, service: Service) -> None:
    """Remove a sample."""
    await service.catalogue.remove_pictures(key, samples=[sample_id])


@router.get("/samples/{sample_id}/image", response_class=Response, responses=picture_response())
async def get_sample_image(key: OwnEpisodeKey, sample_id: PictureId, service: Service) -> Response:
    """Download what is stored of a sample."""
    return image(await service.samples.copy(key, sample_id))


@router.get("/history", response_model_exclude_unset=True)
async def list_history(
    key: OwnEpisodeKey,
    service: Service,
    order: Annotated[
        HistoryOrder, Query(description="`doubtful` starts with those nearest to their threshold.")
    ] = "newest",
    label: Annotated[str | None, Query(description="Only those that got this label.")] = None,
    since: Annotated[Time | None, Query(description="From then on. UTC unless given.")] = None,
    until: Annotated[Time | None, Query(description="Before then. UTC unless given.")] = None,
    limit: Limit = 100,
    cursor: Cursor = "",
) -> HistoryPage:
    """List the last `keep_queries` queries, each with the answer that it got."""
    return await service.history.queries(key, order, cursor, limit, label, since, until)


@router.patch("/history/{query_id}", dependencies=WRITES, responses=errors(409, 507))
async def label_query(
    key: OwnEpisodeKey, query_id: PictureId, body: LabelBody, service: Service
) -> WrittenSupport:
    """Give a past query a label, which makes it a support and takes it out of the history."""
    return await service.history.label(key, query_id, body.label)


@router.delete("/history/{query_id}", status_code=204, dependencies=WRITES, responses=errors(507))
async def remove_query(key: OwnEpisodeKey, query_id: PictureId, service: Service) -> None:
    """Remove a query from the history."""
    await service.history.remove(key, query_id)


@router.get("/history/{query_id}/image", response_class=Response, responses=picture_response())
async def get_query_image(key: OwnEpisodeKey, query_id: PictureId, service: Service) -> Response:
    """Download what is kept of a past query."""
    return image(await service.history.copy(key, query_id))
