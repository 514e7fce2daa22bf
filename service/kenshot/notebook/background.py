"""A service on an event loop of its own, since the caller may be inside one already."""

import asyncio
import contextlib
import tempfile
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from kenshot.episodes.service import Service
from kenshot.errors import SetupError
from kenshot.settings import Settings

T = TypeVar("T")


class BackgroundService:
    """Its episodes are in a temporary folder, whatever store the settings name."""

    def __init__(self, settings: Settings) -> None:
        self._opened: Future[Service] = Future()
        self._closing: Future[None] = Future()
        # A daemon, or Python would wait for it before running the exit handler that closes it.
        self._thread = threading.Thread(target=self._run, args=[settings], daemon=True)
        self._thread.start()
        try:
            self.service = self._opened.result()
        except BaseException:
            self._closing.set_result(None)
            raise

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        if self._closing.done():
            work.close()
            raise SetupError("closed", "This tagger has been closed. Make a new one.")
        outcome = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return outcome.result()
        finally:
            outcome.cancel()  # After Ctrl-C, the work should stop too.

    def close(self) -> None:
        self._closing.set_result(None)
        if threading.current_thread() is not self._thread:  # The collector runs in any thread.
            self._thread.join()

    def _run(self, settings: Settings) -> None:
        asyncio.run(self._serve(settings))

    async def _serve(self, settings: Settings) -> None:
        self._loop = asyncio.get_running_loop()
        async with contextlib.AsyncExitStack() as stack:
            try:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="kenshot-"))
                private = settings.model_copy(update={"data_dir": Path(folder), "redis_url": None})
                self._opened.set_result(await stack.enter_async_context(Service.open(private)))
            except Exception as error:
                self._opened.set_exception(error)
            else:
                await asyncio.wrap_future(self._closing)
