"""The service's end of one worker process."""

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from kenshot.encoders.worker import HEADER, framed
from kenshot.errors import BadPictureError, UnavailableError

log = logging.getLogger(__name__)

T = TypeVar("T")

_START_SECONDS = 120.0
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def python_module(name: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run a module with the very packages that we see."""
    return [sys.executable, "-P", "-m", name], os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path)
    }


def workers_down() -> UnavailableError:
    return UnavailableError("workers_down", "A worker process cannot start; the log says why.")


class WorkerProcess:
    def __init__(self, warm_up: Callable[[bytes], None]) -> None:
        self.failed_to_start = False
        self._warm_up = warm_up
        self._process: asyncio.subprocess.Process | None = None

    @property
    def is_alive(self) -> bool:
        return self._process is not None and not self._reader.at_eof()

    async def start(self) -> None:
        await self.stop()
        command, environment = python_module("kenshot.encoders.worker")
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                self._reader, self._writer = await asyncio.open_connection(sock=ours, limit=1 << 20)
                self._process = await asyncio.create_subprocess_exec(
                    *command,
                    str(theirs.fileno()),
                    pass_fds=[theirs.fileno()],
                    env=environment | _ONE_THREAD,
                    start_new_session=True,  # Ctrl-C is for the service, which drains first.
                )
            await self.call(self._warm_up, b"", (), _START_SECONDS)
        except (OSError, BadPictureError) as error:
            self.failed_to_start = True
            await self.stop()
            raise workers_down() from error
        self.failed_to_start = False

    async def call(
        self, job: Callable[..., T], data: bytes, arguments: tuple[Any, ...], seconds: float
    ) -> T:
        try:
            async with asyncio.timeout(seconds + 1):  # The worker's own alarm should come first.
                self._writer.writelines(framed((job, arguments, seconds), data))
                length, _ = HEADER.unpack(await self._reader.readexactly(HEADER.size))
                outcome: T | Exception = pickle.loads(await self._reader.readexactly(length))
        except (EOFError, OSError) as error:
            status = await self.stop()
            log.warning("A worker ended with status %s, and will be replaced.", status)
            if isinstance(error, TimeoutError) or status == -signal.SIGALRM:
                raise BadPictureError(
                    "picture_timeout",
                    f"The picture took over {seconds:g} seconds (KENSHOT_PICTURE_SECONDS). "
                    "Shrink it or save it as a JPEG.",
                ) from None
            raise BadPictureError(
                "decoder_crashed", "The picture crashed its decoder. Save it again as a JPEG."
            ) from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        self._writer.close()
        with contextlib.suppress(ProcessLookupError):
            # `process.kill` could reap it and lose its status.
            os.kill(process.pid, signal.SIGKILL)
        return await process.wait()
