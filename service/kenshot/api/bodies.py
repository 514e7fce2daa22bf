"""Reading a request's body within limits of size and time, and ending a request early."""

import asyncio
import codecs
import contextlib
import time
from collections.abc import AsyncIterator
from typing import Any, cast

from fastapi import Request
from pydantic import BaseModel

from kenshot.api.openapi import body_errors, least_example, reference
from kenshot.api.problems import validating
from kenshot.errors import KenshotError, TooLargeError, TooSlowError, UnsupportedError
from kenshot.schema import is_json_within

_SMALL_BODY_BYTES = 1 << 16
_MAX_OBJECTS = 100_000
_MIN_BYTES_A_SECOND, _MAX_LAG_SECONDS = 1000, 60
_COMPRESSIONS = {"gzip", "x-gzip", "deflate", "br", "zstd", "compress"}
# Most requests are answered sooner, and so never pay for a task that watches their client.
_WATCH_AFTER_SECONDS = 0.05


class Body:
    def __init__(self, request: Request) -> None:
        self.request = request
        self._lag = 0.0
        self._waiting_since: float | None = None

    @property
    def lag(self) -> float:
        """By how many seconds a client that is being waited for trails the slowest pace allowed."""
        if self._waiting_since is None:
            return 0
        return self._lag + time.monotonic() - self._waiting_since

    async def chunks(self, limit: int, setting: str) -> AsyncIterator[bytes]:
        """`setting` names what governs the limit."""
        headers = self.request.headers
        _refuse_compression(headers.get("content-encoding", ""))
        declared, size, has_more = int(headers.get("content-length", 0)), 0, True
        deadline = time.monotonic() + self.request.app.state.settings.upload_seconds
        while has_more and declared <= limit:
            chunk, has_more = await self._receive(deadline)
            if (size := size + len(chunk)) > limit:
                break
            yield chunk
        if max(declared, size) > limit:
            raise TooLargeError(
                "request_too_large",
                f"The request is over the limit of {limit:,} bytes ({setting}). "
                "Send less at a time.",
            )

    async def _receive(self, deadline: float) -> tuple[bytes, bool]:
        self._waiting_since = now = time.monotonic()
        try:
            async with asyncio.timeout(min(deadline - now, _MAX_LAG_SECONDS - self._lag)):
                message = await self.request.receive()
        except TimeoutError:
            raise TooSlowError(
                "upload_too_slow",
                f"The upload took over {self.request.app.state.settings.upload_seconds:g} seconds "
                f"(KENSHOT_UPLOAD_SECONDS), or fell {_MAX_LAG_SECONDS} seconds behind "
                f"{_MIN_BYTES_A_SECOND:,} bytes a second. Send less at a time.",
            ) from None
        if message["type"] == "http.disconnect":
            raise _client_gone()
        self._lag = max(0, self.lag - len(message["body"]) / _MIN_BYTES_A_SECOND)
        self._waiting_since = None
        return message["body"], message["more_body"]


class JsonBody:
    """A dependency that reads a JSON body without pictures, whatever its content type claims."""

    def __init__(self, schema: type[BaseModel], limit: int = _SMALL_BODY_BYTES) -> None:
        self._schema, self._limit = schema, limit
        content = {
            "application/json": {"schema": reference(schema), "example": least_example(schema)}
        }
        self.openapi: dict[str, Any] = {
            "requestBody": {"required": True, "content": content},
            "responses": body_errors(),
        }

    async def __call__(self, request: Request) -> BaseModel:
        async with request.app.state.slots.take(request) as slot:
            await slot.receive(self._limit, "for this route")
            if (body := slot.spool.since(0)).size <= _SMALL_BODY_BYTES:
                return self._parse(body.read())
            return cast(BaseModel, await slot.in_thread(lambda: self._parse(body.read())))

    def _parse(self, text: bytes) -> BaseModel:
        if not is_json_within(text, _MAX_OBJECTS):
            raise TooLargeError(
                "request_too_large",
                f"The JSON holds more values than {_MAX_OBJECTS:,} small objects would. "
                "Send less at a time.",
            )
        with validating():
            return self._schema.model_validate_json(text.removeprefix(codecs.BOM_UTF8))


class Interruptible:
    """Work that something outside it can end with an error."""

    def __init__(self) -> None:
        self._scope = asyncio.timeout(None)
        self._error: KenshotError | None = None

    async def __aenter__(self) -> "Interruptible":
        await self._scope.__aenter__()
        return self

    async def __aexit__(self, *failure: Any) -> None:
        try:
            await self._scope.__aexit__(*failure)
        except TimeoutError:
            assert self._error
            raise self._error from None

    def interrupt(self, error: KenshotError) -> None:
        if self._error is None:
            self._error = error
            self._scope.reschedule(0)


@contextlib.asynccontextmanager
async def while_connected(request: Request) -> AsyncIterator[None]:
    """Cancels the work inside if the client goes. What is left of the body is dropped."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        work.interrupt(_client_gone())

    watcher: asyncio.Handle | asyncio.Task[None]

    def start_watching() -> None:
        nonlocal watcher
        watcher = asyncio.create_task(watch())

    async with Interruptible() as work:
        watcher = asyncio.get_running_loop().call_later(_WATCH_AFTER_SECONDS, start_watching)
        try:
            yield
        finally:
            watcher.cancel()


def _refuse_compression(encodings: str) -> None:
    if _COMPRESSIONS.intersection(encodings.lower().replace(",", " ").split()):
        raise UnsupportedError(
            "compressed_body",
            f"The body is compressed (Content-Encoding: {encodings[:40]}). Send it as it is: "
            "pictures are compressed already.",
        )


def _client_gone() -> TooSlowError:
    """No one will read this, but the log and the metrics show it."""
    return TooSlowError("client_gone", "The client went away before the answer was ready.")
