"""The workers' queue: fair between requesters, and for each of them queries first."""

import asyncio
import contextlib
import math
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Hashable
from contextvars import ContextVar
from typing import Generic, TypeVar

Job = TypeVar("Job")

requester: ContextVar[Hashable] = ContextVar("requester", default=None)
"""For whom the present task works: an API key, or None for the service itself."""

# Other work lets this many urgent jobs pass and then takes a turn, so that it is never starved.
_URGENT_IN_A_ROW = 8
_SLOW_JOB_SECONDS = 0.25
# How long another requester counts as being about. Beside quick jobs, a surprise costs it little.
_RECENT_SECONDS, _JUST_NOW_SECONDS = 10, 0.5
_BETWEEN_STEPS_SECONDS = 0.03  # Within this, a query that is passed on is back for its next job.


class _Lane(Generic[Job]):
    """One requester's jobs."""

    def __init__(self) -> None:
        self.urgent: deque[Job] = deque()
        self.other: deque[Job] = deque()
        self.running = 0
        self.seconds_used = 0.0
        self.asked_at = self.was_slow_at = self.query_done_at = -math.inf
        self._passed = 0

    def __len__(self) -> int:
        return len(self.urgent) + len(self.other)

    def pop(self) -> tuple[Job, bool]:
        """The next job, and whether it is urgent."""
        if not self.urgent or (self.other and self._passed >= _URGENT_IN_A_ROW):
            self._passed = 0
            return self.other.popleft(), False
        self._passed += bool(self.other)
        return self.urgent.popleft(), True


class FairQueue(Generic[Job]):
    """A free worker goes to the requester that holds fewest, and then that has had least time."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._lanes: dict[Hashable, _Lane[Job]] = defaultdict(_Lane)
        self._sleepers: deque[asyncio.Future[None]] = deque()
        self._backlog_over = asyncio.Event()
        self._level = 0.0

    def __len__(self) -> int:
        return sum(map(len, self._lanes.values()))

    @property
    def is_idle(self) -> bool:
        return not any(lane.running or lane for lane in self._lanes.values())

    def put(self, job: Job, urgent: bool) -> None:
        lane = self._lanes[requester.get()]
        # Time that it did not ask for is not saved up.
        lane.seconds_used = max(lane.seconds_used, self._level)
        lane.asked_at = time.monotonic()
        (lane.urgent if urgent else lane.other).append(job)
        self._changed()

    @contextlib.asynccontextmanager
    async def next_job(self) -> AsyncIterator[Job]:
        """Its requester is charged for the time until the block ends."""
        while (lane := self._next_lane()) is None:
            self._sleepers.append(woken := asyncio.get_running_loop().create_future())
            await woken
        (job, is_urgent), start = lane.pop(), time.monotonic()
        self._level = max(self._level, lane.seconds_used)
        lane.running += 1
        self._changed()
        try:
            yield job
        finally:
            lane.running -= 1
            lane.seconds_used += (end := time.monotonic()) - start
            if end - start > _SLOW_JOB_SECONDS:
                lane.was_slow_at = end
            if is_urgent:
                lane.query_done_at = end

    async def while_backlogged(self, seconds: float) -> None:
        """Waits while queries do, unless that could make one requester wait for another's."""
        if self._is_backlogged():
            self._backlog_over.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._backlog_over.wait(), seconds)

    def _is_backlogged(self) -> bool:
        return any(lane.urgent and not self._has_company(lane) for lane in self._lanes.values())

    def _next_lane(self) -> _Lane[Job] | None:
        ready = (lane for lane in self._lanes.values() if lane and not self._must_wait(lane))
        return min(ready, key=lambda lane: (lane.running, lane.seconds_used), default=None)

    def _must_wait(self, lane: _Lane[Job]) -> bool:
        """A job cannot be paused, so the last worker is left to whoever may soon need it."""
        if lane.running < max(1, self._workers - 1):
            return False
        if not lane.urgent and time.monotonic() - lane.query_done_at < _BETWEEN_STEPS_SECONDS:
            return True
        is_slow = time.monotonic() - lane.was_slow_at < _RECENT_SECONDS
        return self._has_company(lane, _RECENT_SECONDS if is_slow else _JUST_NOW_SECONDS)

    def _has_company(self, lane: _Lane[Job], seconds: float = _RECENT_SECONDS) -> bool:
        since = time.monotonic() - seconds
        others = (other for who, other in self._lanes.items() if who is not None)
        return any(other is not lane and other.asked_at > since for other in others)

    def _changed(self) -> None:
        if not self._is_backlogged():
            self._backlog_over.set()
        while self._sleepers and len(self):
            if not (sleeper := self._sleepers.popleft()).done():
                sleeper.set_result(None)
                break
