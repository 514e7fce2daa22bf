"""An episode's labels."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from kenshot.api.bodies import JsonBody
from kenshot.api.conditions import WRITES
from kenshot.api.dependencies import Addressed, Cursor, EpisodeKey, Limit, OwnEpisodeKey, Service
from kenshot.api.openapi import errors
from kenshot.api.routes.supports import LabelBody
from kenshot.episodes.labels import LabelSettings, checked
from kenshot.episodes.results import LabelPage, WrittenEpisode, WrittenLabels
from kenshot.schema import Input

# Generated clients are grouped by tag, so programs look for these routes under this one.
router = APIRouter(prefix="/v1/episodes/{episode_id}", tags=["supports"], responses=errors(404))

_MAX_BODY_BYTES = 8 << 20

PresentLabel = Annotated[str, Query(description="One of the episode's labels.", examples=["cat"])]


class NewLabels(Input):
    """Labels to make or update."""

    labels: list[LabelSettings] = Field(
        max_length=10_000,
        fail_fast=True,
        examples=[[{"label": "cat", "metadata": {"sku": "A-1042"}}]],
    )


@router.get("/labels")
async def list_labels(
    key: EpisodeKey, service: Service, limit: Limit = 100, cursor: Cursor = ""
) -> LabelPage:
    """List an episode's labels."""
    return await service.catalogue.labels(key, cursor, limit)


@router.post("/labels", dependencies=WRITES, responses=errors(409, 507))
async def write_labels(
    key: OwnEpisodeKey,
    episode: Addressed,
    body: Annotated[NewLabels, Depends(JsonBody(NewLabels, _MAX_BODY_BYTES))],
    service: Service,
) -> WrittenLabels:
    """Make or update labels: all of them, or none if any is bad. Repeating this is harmless."""
    updates = await asyncio.to_thread(checked, body.labels)
    return await service.enrolment.write_labels(key, updates, episode)


@router.patch("/labels", dependencies=WRITES, responses=errors(507))
async def rename_label(
    key: OwnEpisodeKey, label: PresentLabel, body: LabelBody, service: Service
) -> WrittenEpisode:
    """Rename a label, or merge it into one that the episode has already."""
    return await service.catalogue.rename_label(key, label, body.label)


@router.delete("/labels", status_code=204, dependencies=WRITES, responses=errors(507))
async def remove_label(key: OwnEpisodeKey, label: PresentLabel, service: Service) -> None:
    """Remove a label, with its supports and what was written of it. Validation pictures stay."""
    await service.catalogue.remove_label(key, label)
