"""What a client may cost before it has shown a key: one connection, for a limited time."""

import asyncio
import resource
from http import HTTPStatus
from typing import ClassVar

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from kenshot.api.problems import problem
from kenshot.errors import KenshotError

MAX_HEAD_BYTES = 32 << 10
KEEP_ALIVE_SECONDS = 75
"""Longer than a proxy's usual 60, so that the proxy closes first."""

_FIRST_REQUEST_SECONDS = 10
_DESCRIPTORS, _IDLE_SHARE = 16_384, 0.25
_DISCARD_PAUSE_SECONDS = 0.002


def allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_DESCRIPTORS, hard)), hard))


class Connection(H11Protocol):
    """On h11, because httptools drops the body of a request that offers `Upgrade: h2c`.

    It is idle while it waits for a request's head, or for its client to read. An idle connection
    has a deadline, and the one that has been idle longest makes room when there are too many.
    """

    _idle: ClassVar[dict["Connection", asyncio.TimerHandle]] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle_for(_FIRST_REQUEST_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_idle()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.conn.their_state is h11.IDLE:
            # h11 measures only a head that it has not seen the end of.
            room = MAX_HEAD_BYTES + 1 - len(self.conn.trailing_data[0])
            super().data_received(data[:room])
            data = data[room:]
        if data and not self.transport.is_closing():
            super().data_received(data)
        if self.conn.our_state is h11.DONE and self.conn.their_state is h11.SEND_BODY:
            # Some clients read a refusal only once they have sent all, but others come first.
            self.flow.pause_reading()
            self.loop.call_later(_DISCARD_PAUSE_SECONDS, self._resume_reading)

    def handle_events(self) -> None:
        earlier = self.cycle
        super().handle_events()
        if self.cycle is not earlier and not self.flow.write_paused:
            self._end_idle()

    def on_response_complete(self) -> None:
        self._idle_for(KEEP_ALIVE_SECONDS)
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._idle_for(KEEP_ALIVE_SECONDS)

    def resume_writing(self) -> None:
        super().resume_writing()
        if not self.cycle.response_complete:
            self._end_idle()

    def send_400_response(self, msg: str) -> None:
        if (
            len(self.conn.trailing_data[0]) > MAX_HEAD_BYTES
            and self.conn.their_state is h11.ERROR
            and self.conn.our_state is h11.IDLE
        ):
            detail = f"The address and headers are over the limit of {MAX_HEAD_BYTES:,} bytes."
            response = problem(KenshotError("headers_too_large", detail), 431)
        else:
            response = problem(KenshotError("invalid_http", "This is not valid HTTP/1.1."), 400)
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            status = HTTPStatus(response.status_code)
            headers = [*response.raw_headers, (b"connection", b"close")]
            head = h11.Response(status_code=status, headers=headers, reason=status.phrase)
            self.transport.write(self.conn.send(head) + response.body)
        self.transport.close()

    def _unsupported_upgrade_warning(self) -> None:
        """Declining is no fault, and Java's client offers one with every request."""

    def _resume_reading(self) -> None:
        if not self.transport.is_closing():
            self.flow.resume_reading()

    def _idle_for(self, seconds: float) -> None:
        self._end_idle()
        unsent = self.transport.get_write_buffer_size()
        self._idle[self] = self.loop.call_later(seconds, self._expire, unsent)
        descriptors = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], _DESCRIPTORS)
        while len(self._idle) > _IDLE_SHARE * descriptors:
            next(iter(self._idle))._drop()

    def _end_idle(self) -> None:
        if timer := self._idle.pop(self, None):
            timer.cancel()

    def _expire(self, unsent: int) -> None:
        if self.transport.get_write_buffer_size() < unsent:  # Its client is reading, if slowly.
            self._idle_for(KEEP_ALIVE_SECONDS)
        else:
            self._drop()

    def _drop(self) -> None:
        self._end_idle()
        self.transport.abort()
