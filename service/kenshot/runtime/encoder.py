"""From picture files to features, by each of a model's encoders, on whichever device."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from platformdirs import user_cache_path

from kenshot.errors import BadPictureError
from kenshot.images.picture import MAX_PICTURE_BYTES, MAX_PIXELS, PICTURE_SECONDS, Picture
from kenshot.images.views import View
from kenshot.runtime import jobs
from kenshot.runtime.devices import Device, GpuRuntime, Placement, place
from kenshot.runtime.encoding import Copy, Encoding, Floats, Job, Scan
from kenshot.runtime.feature_cache import FEATURE_CACHE_BYTES
from kenshot.runtime.gpu import GPU_BATCH, Gpu
from kenshot.runtime.pool import WorkerPool, usable_cores
from kenshot.runtime.query import Query
from kenshot.runtime.spec import EncoderSpec, Look, columns_of

Item = TypeVar("Item")
Result = TypeVar("Result")

_CORES_FOR_A_LONE_QUERY = 4
_BACKLOG_SECONDS = 0.06
_NO_FILE = Picture.of_bytes("", b"")


@dataclass(frozen=True)
class EncoderOptions:
    device: Device = "auto"
    gpu_runtime: GpuRuntime = "torch"
    workers: int | None = None
    cache_dir: Path = field(default_factory=lambda: user_cache_path("kenshot"))
    feature_cache_bytes: int = FEATURE_CACHE_BYTES
    max_picture_bytes: int = MAX_PICTURE_BYTES
    max_pixels: int = MAX_PIXELS
    picture_seconds: float = PICTURE_SECONDS


class Encoder:
    def __init__(
        self,
        specs: Sequence[EncoderSpec],
        options: EncoderOptions,
        placement: Placement | None = None,
    ) -> None:
        """Fetches and prepares the backbones if this machine has not done so before."""
        self.specs = specs
        self.placement = placement or place(
            specs, options.device, options.gpu_runtime, options.cache_dir
        )
        self._options = options
        workers = options.workers or usable_cores()
        # A query that has the machine to itself is spread over several cores.
        threads = 1, min(workers, usable_cores(), _CORES_FOR_A_LONE_QUERY)
        self._sessions = {
            name: [jobs.Session(graph, count) for count in threads]
            for name, graph in self.placement.graphs.items()
        }
        self.gpu = Gpu(self.placement.runtimes, specs[0]) if self.placement.runtimes else None
        self._window = 2 * GPU_BATCH if self.gpu else 4 * workers
        sessions = [session for each in self._sessions.values() for session in each]
        warm_up = functools.partial(jobs.warm_up, sessions=sessions)
        self.pool = WorkerPool(workers, options.picture_seconds, warm_up)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with self.pool.running():
            yield self

    async def encode(
        self,
        picture: Picture,
        spec: EncoderSpec | None = None,
        view: View | None = None,
        patches: bool = False,
        urgent: bool = True,
    ) -> Encoding:
        """By one encoder and in one view: by default the first encoder, and the view of a query."""
        spec = spec or self.specs[0]
        view = view or spec.query_view
        job = Job(view, spec.patch_count(view) if patches else 0)
        return await self._run(picture, urgent, spec, job)

    async def patches(self, picture: Picture, size: int, urgent: bool = True) -> Floats:
        """The first encoder's, in a square of that side, as scorers compare them."""
        job = Job.for_patches(size, self.specs[0].patch_count(View(size)))
        encoding = await self._run(picture, urgent, self.specs[0], job)
        return encoding.patches.copy()  # Apart from its batch.

    def query(
        self,
        picture: Picture,
        looks: Iterable[Look],
        patch_size: int | None = None,
        with_copy: bool = False,
        urgent: bool = True,
    ) -> Query:
        run = functools.partial(self._run, picture, urgent)
        return Query(run, self.specs, looks, patch_size, with_copy)

    async def encode_query(self, picture: Picture, urgent: bool = True) -> Encoding:
        """In every way that a scorer may ask for."""
        looks = columns_of(self.specs)
        return await self.query(picture, looks, urgent=urgent).seen_in(looks)

    async def encode_support(self, copy: bytes, spec: EncoderSpec) -> Floats:
        """result: (views, embed_dim)"""
        picture = Picture.of_bytes("copy", copy)
        # A job for each view, so that a query never waits long for a worker.
        views = (self.encode(picture, spec, view, urgent=False) for view in spec.support_views)
        return np.stack([encoding.features for encoding in await asyncio.gather(*views)])

    async def scan(self, picture: Picture) -> Scan:
        """By the first encoder, which must be one that `scans`."""
        self._check_size(picture)
        spec, stride = self.specs[0], self.specs[0].stride or 0
        seen, whole = await self.pool.run(
            jobs.scan_pixels, picture, True, picture.crop, self._options.max_pixels, stride
        )
        rows, columns = seen.shape[0] // stride, seen.shape[1] // stride
        if self.gpu:
            encoding = await self.gpu.encode(spec.name, seen, rows * columns)
        else:
            arguments = seen, rows * columns, self._session(spec, urgent=True)
            encoding = await self.pool.run(jobs.encode_pixels, _NO_FILE, True, *arguments)
        return Scan(encoding.patches.reshape(rows, columns, -1), whole)

    async def check(self) -> None:
        """Raises unless the workers and the device work."""
        self.pool.check()
        if self.gpu:
            await self.gpu.check()

    async def while_backlogged(self) -> None:
        """Waits, briefly, while the cores have more queries to encode than they can start on."""
        if self.gpu is None:
            await self.pool.until_no_query_waits(_BACKLOG_SECONDS)

    async def copy(self, picture: Picture, urgent: bool = False) -> Copy:
        """What is stored of a support."""
        self._check_size(picture)
        return await self.pool.run(
            jobs.copy, picture, urgent, picture.crop, self._options.max_pixels
        )

    async def map(
        self, work: Callable[[Item], Awaitable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Works on enough items at once to keep the device busy, so other callers get turns."""
        if len(items) == 1:
            return [await work(items[0])]
        results: dict[int, Result] = {}
        remaining = enumerate(items)

        async def take_turns() -> None:
            for position, item in remaining:
                results[position] = await work(item)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self._window, len(items))):
                    group.create_task(take_turns())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        return [results[position] for position in range(len(items))]

    async def _run(
        self,
        picture: Picture,
        urgent: bool,
        spec: EncoderSpec,
        job: Job,
        decoded: bytes | None = None,
    ) -> Encoding:
        """decoded: what an earlier job has given in the picture's place"""
        self._check_size(picture)
        picture = Picture.of_bytes(picture.name, decoded) if decoded else picture
        arguments = picture.crop, self._options.max_pixels, job
        if self.gpu:
            seen = await self.pool.run(jobs.pixels, picture, urgent, *arguments)
            return seen.beside(await self.gpu.encode(spec.name, seen.pixels, job.patch_count), job)
        session = self._session(spec, urgent)
        return await self.pool.run(jobs.encode, picture, urgent, *arguments, session)

    def _session(self, spec: EncoderSpec, urgent: bool) -> jobs.Session:
        return self._sessions[spec.name][urgent and self.pool.is_idle]

    def _check_size(self, picture: Picture) -> None:
        if picture.size > (limit := self._options.max_picture_bytes):
            raise BadPictureError(
                "picture_too_large",
                f"The file has {picture.size:,} bytes, and the limit is {limit:,} "
                "(KENSHOT_MAX_PICTURE_BYTES). Shrink it or save it as a JPEG.",
            )
