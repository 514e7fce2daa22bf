"""An episode's recent changes."""

from typing import Annotated

from fastapi import APIRouter, Path

from kenshot.api.conditions import DELETES, WRITES
from kenshot.api.dependencies import Cursor, Limit, OwnEpisodeKey, Service
from kenshot.api.openapi import errors
from kenshot.episodes.results import ChangePage, WrittenEpisode
from kenshot.stores.store import ID_PATTERN

router = APIRouter(prefix="/v1/episodes/{episode_id}", tags=["episodes"], responses=errors(404))


@router.get("/changes")
async def list_changes(
    key: OwnEpisodeKey, service: Service, limit: Limit = 100, cursor: Cursor = ""
) -> ChangePage:
    """List the writes of the last hour, the newest first."""
    return await service.changes.page(key, cursor, limit)


@router.post("/changes/{change_id}/undo", dependencies=WRITES, responses=errors(409, 413, 507))
async def undo_change(
    key: OwnEpisodeKey, change_id: Annotated[str, Path(pattern=ID_PATTERN)], service: Service
) -> WrittenEpisode:
    """Put back what a change altered, unless a later one has touched the same things."""
    return await service.changes.undo(key, change_id)


@router.delete("/changes", status_code=204, dependencies=DELETES, responses=errors(507))
async def forget_changes(key: OwnEpisodeKey, service: Service) -> None:
    """Delete the changes now, with the removed pictures that they hold. None can then be undone."""
    await service.changes.forget(key)
