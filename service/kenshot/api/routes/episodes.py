"""Episodes."""

import tempfile
from collections.abc import AsyncIterator
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from kenshot.api.bodies import JsonBody
from kenshot.api.conditions import CREATES, DELETES, WRITES, name_version
from kenshot.api.dependencies import (
    Anyone,
    Cursor,
    EpisodeId,
    EpisodeKey,
    Limit,
    OwnEpisodeKey,
    Owner,
    Service,
)
from kenshot.api.openapi import errors, file_response
from kenshot.api.parsers import Id, LabelledPictures, SentBy
from kenshot.api.slots import long_work
from kenshot.api.uploads import EnrolmentOptions, Upload, uploaded
from kenshot.episodes.exports import Index
from kenshot.episodes.labels import LabelWrites, described_by_name
from kenshot.episodes.options import EpisodeOptions, EpisodeSettings, completed
from kenshot.episodes.results import (
    CreatedEpisode,
    EpisodeInfo,
    EpisodePage,
    ReplacedEpisode,
    WrittenEpisode,
)
from kenshot.images.picture import Picture
from kenshot.schema import Label
from kenshot.stores.store import Key

router = APIRouter(prefix="/v1/episodes", tags=["episodes"])


class Replacement(EnrolmentOptions, EpisodeSettings):
    """What an episode is to be. Settings that neither this nor an export states stay."""

    words: list[Label] = Field([], max_length=10_000, fail_fast=True, examples=[["cat", "pizza"]])
    """Labels that their own text describes, and so need no support. It can be repeated."""
    sent_by: SentBy = None
    supports: LabelledPictures = []


class NewEpisode(Replacement):
    """An episode to make, with its first supports."""

    id: Id | None = None
    """By default an export keeps its own id if that is free, and otherwise one is made up."""


def _contents(
    upload: Upload[NewEpisode] | Upload[Replacement],
) -> tuple[EpisodeOptions, list[Picture], Index | None, LabelWrites, str | None]:
    options = upload.options
    labels = LabelWrites(described_by_name(options.words) + upload.labels, options.describe_by_name)
    pictures = completed(upload.received, options.label, None)
    return options.stated(), pictures, upload.export, labels, options.sent_by


@router.post("", status_code=201, dependencies=CREATES, responses=errors(409, 507))
async def create_episode(
    caller: Owner, upload: Annotated[Upload[NewEpisode], uploaded(NewEpisode)], service: Service
) -> CreatedEpisode:
    """Make an episode: empty, from labelled pictures or words, or from an export."""
    created = await service.enrolment.create(
        caller.namespace, upload.options.id, *_contents(upload)
    )
    created.skipped = upload.skipped
    return created


@router.get("")
async def list_episodes(
    caller: Anyone, service: Service, limit: Limit = 100, cursor: Cursor = ""
) -> EpisodePage:
    """List the episodes that the key can see."""
    return await service.catalogue.episodes(caller.namespace, cursor, limit)


@router.get("/{episode_id}", responses=errors(404))
async def get_episode(key: EpisodeKey, service: Service, response: Response) -> EpisodeInfo:
    """Show an episode's labels and settings."""
    episode = await service.catalogue.episode(key)
    name_version(response, episode.version)
    return episode


@router.put(
    "/{episode_id}",
    dependencies=WRITES,
    responses={201: {"model": ReplacedEpisode, "description": "There was no such episode."}}
    | errors(404, 409, 507),
)
async def replace_episode(
    caller: Owner,
    episode_id: EpisodeId,
    upload: Annotated[Upload[Replacement], uploaded(Replacement)],
    service: Service,
    response: Response,
) -> ReplacedEpisode:
    """Make an episode what is sent, at one stroke. Only new pictures are encoded.

    An export replaces all but its history. Anything else replaces its labels and supports.
    """
    replaced = await service.enrolment.replace(
        Key(caller.namespace, episode_id), *_contents(upload)
    )
    replaced.skipped = upload.skipped
    response.status_code = 201 if replaced.created else 200
    return replaced


@router.patch("/{episode_id}", dependencies=WRITES, responses=errors(404, 409, 507))
async def update_episode(
    key: OwnEpisodeKey,
    settings: Annotated[EpisodeSettings, Depends(JsonBody(EpisodeSettings))],
    service: Service,
) -> WrittenEpisode:
    """Change an episode's settings. Its crop can change only while it has no pictures."""
    return await service.catalogue.update(key, settings.stated())


@router.delete("/{episode_id}", status_code=204, dependencies=DELETES, responses=errors(404, 507))
async def delete_episode(key: OwnEpisodeKey, service: Service) -> None:
    """Delete an episode with all that it has. This cannot be undone."""
    await service.catalogue.delete(key)


async def _temporary_file() -> AsyncIterator[IO[bytes]]:
    with tempfile.TemporaryFile(buffering=0) as file:
        yield file


@router.get(
    "/{episode_id}/export",
    response_class=StreamingResponse,
    responses=errors(404, 507) | file_response("A zip with a folder per label.", "application/zip"),
)
async def export_episode(
    request: Request,
    key: OwnEpisodeKey,
    service: Service,
    file: Annotated[IO[bytes], Depends(_temporary_file)],
) -> StreamingResponse:
    """Download an episode. `POST /v1/episodes` takes the zip back, here or on another server."""
    async with long_work(request):
        await service.catalogue.export(key, file)
    headers = {
        "Content-Disposition": f'attachment; filename="{key.id}.zip"',
        "Content-Length": str(file.tell()),
    }
    file.seek(0)
    return StreamingResponse(iter(lambda: file.read(1 << 18), b""), 200, headers, "application/zip")
