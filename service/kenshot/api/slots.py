"""Room for the requests that can last: uploads, reports and exports.

It is shared fairly between keys, and a key that is alone may have all of it.
"""

import asyncio
import contextlib
import functools
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TypeVar

from fastapi import Request

from kenshot.api.access import Caller
from kenshot.api.bodies import Body, Interruptible, while_connected
from kenshot.api.problems import too_many_files
from kenshot.errors import TooSlowError, UnavailableError
from kenshot.images.spool import Spool
from kenshot.settings import Settings

T = TypeVar("T")

# While there are few uploads, each may keep a camera's photo in memory and skip the disk.
_ROOMY_UPLOADS, _ROOMY_BYTES = 16, 12 << 20
_GIVE_WAY_LAG_SECONDS = 5
# A file costs memory until it is answered, so a key may not fill every slot with the most.
_FULL_REQUESTS_A_KEY, _FILES_A_SLOT = 2, 64
FETCHES_A_KEY = 16


@dataclass
class _Share:
    """What one key holds."""

    slots: list["Slot"] = field(default_factory=list)
    """The oldest first."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    fetching: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(FETCHES_A_KEY))


@dataclass(eq=False)
class Slot:
    """One request's place, from its first byte until it is answered."""

    body: Body
    spool: Spool
    settings: Settings
    work: Interruptible
    _share: _Share
    files: int = 0

    @property
    def fetching(self) -> asyncio.Semaphore:
        """Each key has its own, so that a slow host holds up no other key's pictures."""
        return self._share.fetching

    def add_files(self, count: int) -> None:
        self.files += count
        limit = self.settings.max_files
        if self.files > limit:
            raise too_many_files(limit)
        if self.files > _FILES_A_SLOT and self._files_of_key() > _FULL_REQUESTS_A_KEY * limit:
            raise UnavailableError(
                "queue_full",
                f"This key's uploads hold over {_FULL_REQUESTS_A_KEY * limit:,} files at once "
                "(twice KENSHOT_MAX_FILES). Try again when some have been answered.",
            )

    async def receive(
        self,
        limit: int,
        setting: str,
        consume: Callable[[bytes], object] | None = None,
        is_light: Callable[[bytes], bool] = lambda _: True,
    ) -> None:
        """Spools the body, or hands it to a `consume` that does.

        Only light work in memory is done on the event loop.
        """
        consume = consume or self.spool.append
        async for chunk in self.body.chunks(limit, setting):
            if self.spool.has_room_in_memory(len(chunk)) and is_light(chunk):
                consume(chunk)
            else:
                await self.in_thread(functools.partial(consume, chunk))

    async def in_thread(self, work: Callable[[], T], thread: Executor | None = None) -> T:
        """A key has one thread at a time, so that it cannot crowd out the others' work."""
        async with self._share.turn:
            return await asyncio.get_running_loop().run_in_executor(thread, work)

    def _files_of_key(self) -> int:
        return sum(slot.files for slot in self._share.slots)


class Slots:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shares: dict[Caller, _Share] = defaultdict(_Share)
        self._holders: dict[Slot, _Share] = {}

    def __len__(self) -> int:
        return len(self._holders)

    @contextlib.asynccontextmanager
    async def take(self, request: Request) -> AsyncIterator[Slot]:
        share = self._shares[request.state.caller]
        if len(self) >= self._settings.max_uploads:
            self._make_room(share)
        spool = Spool(_ROOMY_BYTES) if len(self) < _ROOMY_UPLOADS else Spool()
        async with contextlib.aclosing(spool), Interruptible() as work:
            slot = Slot(Body(request), spool, self._settings, work, share)
            self._holders[slot] = share
            share.slots.append(slot)
            try:
                yield slot
            finally:
                self._release(slot)

    def _make_room(self, share: _Share) -> None:
        """From an upload that trickles, or else from the newest of the key that has most."""
        busy = f"The service is busy with {len(self)} uploads (KENSHOT_MAX_UPLOADS)"
        slowest = max(self._holders, key=lambda slot: slot.body.lag)
        most = max((other.slots for other in self._shares.values()), key=len)
        if slowest.body.lag > _GIVE_WAY_LAG_SECONDS:
            detail = f"{busy}, and this one, which had all but stalled, gave way. Send it again."
            slowest.work.interrupt(TooSlowError("upload_too_slow", detail))
            self._release(slowest)
        elif len(most) > len(share.slots) + 1:
            detail = f"{busy}, and this key had more than its share. Try again shortly."
            most[-1].work.interrupt(UnavailableError("queue_full", detail))
            self._release(most[-1])
        else:
            raise UnavailableError("queue_full", f"{busy}. Try again shortly.")

    def _release(self, slot: Slot) -> None:
        if share := self._holders.pop(slot, None):
            share.slots.remove(slot)


@contextlib.asynccontextmanager
async def long_work(request: Request) -> AsyncIterator[None]:
    """For a request without a body: it takes a slot, and is dropped if its client goes."""
    async with request.app.state.slots.take(request), while_connected(request):
        yield
