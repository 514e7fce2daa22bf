"""The worker processes, each with a deadline and replaced singly."""

import asyncio
import contextlib
import logging
import math
import os
import pickle
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from kenshot.errors import BadPictureError, UnavailableError
from kenshot.images.picture import Picture
from kenshot.runtime.fair_queue import FairQueue
from kenshot.runtime.worker import HEADER, framed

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
        command, environment = python_module("kenshot.runtime.worker")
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


P = ParamSpec("P")

_RETRY_SECONDS = 2
_READ_IN_THREAD_BYTES = 1 << 18


def usable_cores() -> int:
    """The cores of this process, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # No such file, or no quota.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


@dataclass
class _Task:
    job: Callable[..., Any]
    picture: Picture
    arguments: tuple[Any, ...]
    outcome: asyncio.Future[Any]

    def fail(self, error: Exception) -> None:
        if not self.outcome.cancelled():
            self.outcome.set_exception(error)


class WorkerPool:
    def __init__(
        self, size: int, deadline_seconds: float, warm_up: Callable[[bytes], None]
    ) -> None:
        self.size = size
        self.replaced = 0
        self._deadline_seconds = deadline_seconds
        self._workers = [WorkerProcess(warm_up) for _ in range(size)]
        self._queue = FairQueue[_Task](size)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        loops = []
        try:
            await asyncio.gather(*(worker.start() for worker in self._workers))
            loops = [asyncio.create_task(self._feed(worker)) for worker in self._workers]
            yield self
        finally:
            for loop in loops:
                loop.cancel()
            await asyncio.gather(*loops, return_exceptions=True)
            await asyncio.gather(*(worker.stop() for worker in self._workers))

    @property
    def waiting(self) -> int:
        return len(self._queue)

    @property
    def is_idle(self) -> bool:
        return self._queue.is_idle

    def check(self) -> None:
        if self._is_down:
            raise workers_down()

    async def until_no_query_waits(self, seconds: float) -> None:
        await self._queue.while_backlogged(seconds)

    def run(
        self,
        job: Callable[Concatenate[bytes, P], T],
        picture: Picture,
        urgent: bool,
        *arguments: P.args,
        **_: P.kwargs,
    ) -> asyncio.Future[T]:
        """Queues `job(the picture's bytes, *arguments)`. Cancelling the future drops it."""
        self.check()
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.put(_Task(job, picture, arguments, outcome), urgent)
        return outcome

    @property
    def _is_down(self) -> bool:
        return all(worker.failed_to_start for worker in self._workers)

    async def _feed(self, worker: WorkerProcess) -> None:
        while True:
            async with self._queue.next_job() as task:
                if not task.outcome.cancelled():
                    await self._finish(task, worker)
            await self._revive(worker)

    async def _finish(self, task: _Task, worker: WorkerProcess) -> None:
        try:
            await self._replace_if_dead(worker)  # It may have died while it waited.
            picture = task.picture
            is_large = picture.size > _READ_IN_THREAD_BYTES
            data = await asyncio.to_thread(picture.read) if is_large else picture.read()
            result = await worker.call(task.job, data, task.arguments, self._deadline_seconds)
        except Exception as error:
            task.fail(error)
        else:
            if not task.outcome.cancelled():
                task.outcome.set_result(result)

    async def _revive(self, worker: WorkerProcess) -> None:
        """Keeps trying unasked, since a load balancer sends nothing to a replica that is down."""
        while True:
            with contextlib.suppress(UnavailableError):
                return await self._replace_if_dead(worker)
            while self._is_down and self.waiting:
                async with self._queue.next_job() as task:
                    task.fail(workers_down())
            await asyncio.sleep(_RETRY_SECONDS)

    async def _replace_if_dead(self, worker: WorkerProcess) -> None:
        if not worker.is_alive:
            await worker.start()
            self.replaced += 1
