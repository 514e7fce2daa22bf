"""An encoder that decodes and encodes no file twice, for runs over a user's own library."""

import asyncio
import contextlib
import functools
import hashlib
import importlib.metadata
import io
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Self

import numpy as np

from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Copy, Encoding, Job
from kenshot.runtime.feature_cache import FeatureCache
from kenshot.runtime.spec import EncoderSpec

# Another release of any of these may make other pixels of a file.
_DECODERS = [importlib.metadata.version(name) for name in ("kenshot", "pillow", "pillow-heif")]
_SHA256_LENGTH = 64


class CachingEncoder(Encoder):
    """Each encoder's features are kept apart, since a query may not reach the later ones."""

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        self._cache = FeatureCache(self._options.cache_dir, self._options.feature_cache_bytes)
        with contextlib.closing(self._cache):
            async with super().running():
                yield self

    async def _run(
        self,
        picture: Picture,
        urgent: bool,
        spec: EncoderSpec,
        job: Job,
        decoded: bytes | None = None,
    ) -> Encoding:
        encode, fresh = functools.partial(super()._run, picture, urgent, spec, job, decoded), []
        if job.with_copy:
            return await encode()

        async def encoded() -> bytes:
            encoding, file = await encode(), io.BytesIO()
            fresh.append(encoding)
            np.save(file, encoding.features)
            np.save(file, encoding.patches)
            return file.getvalue()

        placement = self.placement
        # A fingerprint leaves out the runtime, which changes the last digits.
        runtime = placement.runtime, placement.precision, placement.graphs.get(spec.name)
        how = spec.fingerprint_of(job.view), runtime, job.patch_count, job.with_pixels
        file = io.BytesIO(await self._cached(how, picture, encoded))
        return fresh[0] if fresh else Encoding(features=np.load(file), patches=np.load(file))

    async def copy(self, picture: Picture, urgent: bool = False) -> Copy:
        copy = functools.partial(super().copy, picture, urgent)

        async def copied() -> bytes:
            made = await copy()
            return made.original_sha256.encode() + made.data

        entry = await self._cached("copy", picture, copied)
        return Copy(entry[_SHA256_LENGTH:], entry[:_SHA256_LENGTH].decode())

    async def _cached(
        self, how: object, picture: Picture, make: Callable[[], Awaitable[bytes]]
    ) -> bytes:
        self._check_size(picture)
        file = picture.stamp or await asyncio.to_thread(picture.read)
        key = _digest(repr((how, picture.crop, _DECODERS)).encode()), _digest(file)
        if (entry := self._cache.get(*key)) is None:
            self._cache.put(*key, entry := await make())
        return entry


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
