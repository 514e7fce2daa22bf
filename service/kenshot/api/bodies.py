"""Reading a request's body, within limits of size and time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from fastapi import Request
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from kenshot.api.openapi import reference
from kenshot.api.problems import validating
from kenshot.errors import TooLargeError, TooSlowError

_SMALL_BODY_BYTES = 1 << 16
_STALL_SECONDS = 60


async def chunks(request: Request, limit: int, setting: str) -> AsyncIterator[bytes]:
    """`setting` names what governs the limit."""
    too_large = (
        f"The request is over the limit of {limit:,} bytes ({setting}). Send less at a time."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLargeError("request_too_large", too_large)
    seconds, clock = request.app.state.settings.upload_seconds, asyncio.get_running_loop().time
    deadline, stream, size = clock() + seconds, request.stream(), 0
    while True:
        try:
            async with asyncio.timeout_at(min(deadline, clock() + _STALL_SECONDS)):
                chunk = await anext(stream, None)
        except ClientDisconnect:
            raise _client_gone() from None
        except TimeoutError:
            raise TooSlowError(
                "upload_too_slow",
                f"The upload took over {seconds:g} seconds (KENSHOT_UPLOAD_SECONDS), or stalled "
                f"for {_STALL_SECONDS}. Send less at a time.",
            ) from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > limit:
            raise TooLargeError("request_too_large", too_large)
        yield chunk


@contextlib.asynccontextmanager
async def while_connected(request: Request) -> AsyncIterator[None]:
    """Cancels the work inside if the client goes. What is left of the body is dropped."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        raise _client_gone() from None


def _client_gone() -> TooSlowError:
    """No one will read this, but the log and the metrics show it."""
    return TooSlowError("client_gone", "The client went away before the answer was ready.")


class JsonBody:
    """A dependency that reads a small JSON body, whatever its content type claims."""

    def __init__(self, schema: type[BaseModel]) -> None:
        self._schema = schema
        content = {"application/json": {"schema": reference(schema)}}
        self.openapi: dict[str, Any] = {"requestBody": {"required": True, "content": content}}

    async def __call__(self, request: Request) -> BaseModel:
        parts = [part async for part in chunks(request, _SMALL_BODY_BYTES, "for this route")]
        with validating():
            return self._schema.model_validate_json(b"".join(parts))
