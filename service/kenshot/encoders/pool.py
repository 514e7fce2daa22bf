"""The worker processes, each with a deadline and replaced singly."""

import asyncio
import contextlib
import itertools
import logging
import math
import os
import pickle
import signal
import socket
import sys
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from kenshot.encoders.worker import HEADER, framed
from kenshot.errors import BadPictureError, SetupError
from kenshot.images.picture import Picture

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

# Work that is not urgent lets urgent work pass for this long, so that it is never starved.
_PATIENCE_SECONDS = 1.0
_START_SECONDS = 120.0
_READ_IN_THREAD_BYTES = 1 << 18
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def usable_cores() -> int:
    """The cores of this process, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # No such file, or no quota.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def python_module(name: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run a module with the very packages that we see."""
    return [sys.executable, "-P", "-m", name], os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path)
    }


@dataclass(order=True)
class _Task:
    due: float
    number: int
    urgent: bool = field(compare=False)
    job: Callable[..., Any] = field(compare=False)
    picture: Picture = field(compare=False)
    arguments: tuple[Any, ...] = field(compare=False)
    outcome: asyncio.Future[Any] = field(compare=False)


class WorkerPool:
    def __init__(
        self, size: int, deadline_seconds: float, warm_up: Callable[[bytes], None]
    ) -> None:
        self.size = size
        self.replaced = 0
        self._deadline_seconds = deadline_seconds
        self._workers = [_Worker(warm_up) for _ in range(size)]
        self._queue: asyncio.PriorityQueue[_Task] = asyncio.PriorityQueue()
        self._numbers = itertools.count()
        self._unfinished = self._urgent_waiting = 0
        self._no_query_waits = asyncio.Event()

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
        return self._queue.qsize()

    @property
    def is_idle(self) -> bool:
        return not self._unfinished

    async def until_no_query_waits(self, seconds: float) -> None:
        if self._urgent_waiting:
            self._no_query_waits.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._no_query_waits.wait(), seconds)

    @property
    def is_working(self) -> bool:
        """False once no worker can be started any more."""
        return not all(worker.failed_to_start for worker in self._workers)

    def run(
        self,
        job: Callable[Concatenate[bytes, P], T],
        picture: Picture,
        urgent: bool,
        *arguments: P.args,
        **_: P.kwargs,
    ) -> asyncio.Future[T]:
        """Queues `job(the picture's bytes, *arguments)`. Cancelling the future drops it."""
        due = time.monotonic() + (0 if urgent else _PATIENCE_SECONDS)
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        task = _Task(due, next(self._numbers), urgent, job, picture, arguments, outcome)
        self._queue.put_nowait(task)
        self._unfinished += 1
        self._urgent_waiting += urgent
        return outcome

    async def _feed(self, worker: "_Worker") -> None:
        while True:
            task = await self._queue.get()
            self._urgent_waiting -= task.urgent
            if not self._urgent_waiting:
                self._no_query_waits.set()
            await self._finish(task, worker)
            self._unfinished -= 1

    async def _finish(self, task: _Task, worker: "_Worker") -> None:
        if task.outcome.cancelled():
            return
        try:
            if not worker.is_alive:
                self.replaced += 1
                await worker.start()
            picture = task.picture
            is_large = picture.size > _READ_IN_THREAD_BYTES
            data = await asyncio.to_thread(picture.read) if is_large else picture.read()
            result = await worker.call(task.job, data, task.arguments, self._deadline_seconds)
        except Exception as error:
            if not task.outcome.cancelled():
                task.outcome.set_exception(error)
        else:
            if not task.outcome.cancelled():
                task.outcome.set_result(result)


class _Worker:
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
            raise SetupError("worker_failed", "A worker could not start; see the log.") from error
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
            os.kill(
                process.pid, signal.SIGKILL
            )  # `process.kill` could reap it and lose its status.
        return await process.wait()
