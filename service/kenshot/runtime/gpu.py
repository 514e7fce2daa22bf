"""Encoding on a GPU: in batches that fit its memory, and with an eye on whether it still works."""

import asyncio
import logging
import time
from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from kenshot.errors import SetupError, UnavailableError
from kenshot.images.views import Pixels
from kenshot.runtime.batching import Batcher
from kenshot.runtime.encoding import Encoding, Runtime
from kenshot.runtime.spec import EncoderSpec

log = logging.getLogger(__name__)

GPU_BATCH = 128
_SMALLER_BATCHES_SECONDS = 60
_CHECK_EVERY_SECONDS, _CHECK_SECONDS, _FAILED_CHECKS = 5, 60, 3


class Gpu:
    def __init__(self, runtimes: Mapping[str, Runtime], probed: EncoderSpec) -> None:
        """runtimes: by encoder; probed: the one that `check` runs"""
        self._runtimes, self._probed = runtimes, probed
        self._batcher = Batcher(self._encode_batch, GPU_BATCH)
        self._limit, self._limited_until = GPU_BATCH, 0.0

    def encode(self, encoder: str, pixels: Pixels, patch_count: int) -> asyncio.Future[Encoding]:
        return self._batcher.submit((encoder, pixels.shape, patch_count), pixels)

    async def check(self) -> None:
        name, size = self._probed.name, self._probed.size
        blank = np.zeros((size, size, 3), np.uint8)
        try:
            await asyncio.wait_for(self.encode(name, blank, 0), _CHECK_SECONDS)
        except TimeoutError:
            raise _failure(f"it has not answered for {_CHECK_SECONDS} seconds.") from None

    async def watch(self) -> NoReturn:
        """Raises once a fault has lasted. After most, CUDA works again only in a new process."""
        failures = 0
        while True:
            await asyncio.sleep(_CHECK_EVERY_SECONDS)
            try:
                await self.check()
                failures = 0
            except UnavailableError as error:
                if (failures := failures + 1) == _FAILED_CHECKS:
                    raise SetupError("no_gpu", f"Kenshot must be restarted. {error}") from error

    def _encode_batch(self, kind: tuple[str, object, int], batch: list[Pixels]) -> list[Encoding]:
        """A batch that fails is tried in halves, since it may only have lacked memory."""
        encoder, _, patch_count = kind
        limit = self._limit if time.monotonic() < self._limited_until else GPU_BATCH
        encodings: list[Encoding] = []
        while part := batch[len(encodings) :][:limit]:
            try:
                encodings += self._runtimes[encoder].encode(part, patch_count)
            except Exception as error:  # ONNX Runtime has no error of its own for lack of memory.
                if len(part) == 1:
                    raise _failure(error) from error
                # A power of two, to which a batch would be padded anyway.
                self._limit = limit = 1 << ((len(part) - 1).bit_length() - 1)
                self._limited_until = time.monotonic() + _SMALLER_BATCHES_SECONDS
                log.warning("The GPU failed on %d pictures, and gets fewer: %s", len(part), error)
        return encodings


def _failure(cause: object) -> UnavailableError:
    return UnavailableError("device_failed", f"The GPU fails: {cause}")
