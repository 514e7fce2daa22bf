"""A model's text half at work in the service. It is fetched when words first need it."""

import asyncio
import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from kenshot.errors import UnavailableError
from kenshot.runtime.encoding import Floats
from kenshot.runtime.text import TextEncoder, TextSpec

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5
# So that each client that was told to wait hears of a failure, before the next attempt begins.
_FAILURE_TOLD_SECONDS = 4 * _RETRY_SECONDS


class TextHalf:
    def __init__(self, spec: TextSpec, callers_wait: bool) -> None:
        """Unless `callers_wait` for the download, they are told to come back."""
        self.fingerprint = spec.fingerprint
        self._encoder = TextEncoder(spec)
        self._callers_wait = callers_wait
        self._thread = ThreadPoolExecutor(1)  # Each call holds the network in memory.
        self._fetching: Future[str | None] | None = None
        """It ends with the cause of its failure, if it fails."""
        self._ended_at = 0.0

    async def require_fetched(self, wait: bool = False) -> None:
        if await asyncio.to_thread(lambda: self._encoder.is_fetched):
            return
        if not self._fetching or (self._fetching.done() and not self._has_just_ended()):
            self._fetching = fetching = Future[str | None]()
            fetching.set_running_or_notify_cancel()  # No caller that gives up can cancel it.
            # A daemon, so that it holds up no shutdown. The next start goes on where it stopped.
            threading.Thread(target=self._fetch, args=[fetching], daemon=True).start()
        if not (wait or self._callers_wait or self._fetching.done()):
            raise UnavailableError(
                "fetching_words",
                "Descriptions need the model's text half, which is being fetched. That happens "
                "once, and can take minutes. Nothing was changed. Send the request again.",
                _RETRY_SECONDS,
            )
        if failure := await asyncio.wrap_future(self._fetching):
            raise UnavailableError("download_failed", failure, _FAILURE_TOLD_SECONDS)

    async def check(self, texts: Sequence[str]) -> None:
        """Refuses what `embed` would, in far less time."""
        await self.require_fetched()
        await asyncio.wrap_future(self._thread.submit(self._encoder.check, texts))

    async def embed(self, texts: Sequence[str]) -> Floats:
        await self.require_fetched()
        return await asyncio.wrap_future(self._thread.submit(self._encoder.embed, texts))

    def _has_just_ended(self) -> bool:
        return time.monotonic() - self._ended_at < _FAILURE_TOLD_SECONDS

    def _fetch(self, fetching: Future[str | None]) -> None:
        failure = None
        try:
            self._encoder.fetch()
        except Exception as error:
            log.warning(failure := f"The model's text half is missing. {error}")
        self._ended_at = time.monotonic()
        fetching.set_result(failure)
