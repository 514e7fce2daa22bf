"""The headers of a write: `If-Match` and `Idempotency-Key` in, `ETag` and its change out."""

from typing import Annotated

from fastapi import Depends, Header, Response

from kenshot.episodes.writing import Conditions, conditions
from kenshot.schema import Written

IF_MATCH, IDEMPOTENCY_KEY = "If-Match", "Idempotency-Key"
ETAG, CHANGE = "ETag", "Kenshot-Change"

_IfMatch = Annotated[
    str | None,
    Header(alias=IF_MATCH, description="A `version`. At any other, nothing is changed."),
]
_IdempotencyKey = Annotated[
    str | None,
    Header(
        alias=IDEMPOTENCY_KEY,
        min_length=1,
        max_length=255,
        description="Any text that is new for each write. A repeat gets the first answer.",
    ),
]


def name_version(response: Response, version: str) -> None:
    response.headers[ETAG] = f'"{version}"'


async def _both(
    response: Response, if_match: _IfMatch = None, idempotency_key: _IdempotencyKey = None
) -> None:
    def name_change(answer: Written) -> None:
        name_version(response, answer.version)
        if answer.change:
            response.headers[CHANGE] = answer.change

    versions = None if if_match is None else _versions(if_match)
    conditions.set(Conditions(versions, idempotency_key, name_change))


async def _only_key(response: Response, idempotency_key: _IdempotencyKey = None) -> None:
    await _both(response, None, idempotency_key)


async def _only_version(response: Response, if_match: _IfMatch = None) -> None:
    await _both(response, if_match, None)


def _versions(if_match: str) -> set[str]:
    """The quotes may be left out, and a proxy that compresses makes an ETag weak."""
    return {tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")}


# For a route's `dependencies`.
WRITES = [Depends(_both)]
CREATES = [Depends(_only_key)]
DELETES = [Depends(_only_version)]
