"""What the workers do. Each job takes a file's bytes first."""

import functools
import hashlib
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kenshot.images.copies import SHORT_SIDE, make_copy, plain_file, quick_copy
from kenshot.images.decoding import decode
from kenshot.images.patch_pixels import with_pixels
from kenshot.images.picture import Crop
from kenshot.images.views import Pixels, scan_view
from kenshot.runtime.encoding import Copy, Encoding, Job, Runtime

# A smaller file is decoded again in about the time that handing on its pixels would take.
_DEAR_BYTES, _MOST_PIXELS_HANDED_ON = 1 << 16, 1 << 19
# With this short side, a tenth of a picture still has about the pixels that an encoder takes.
_SEARCHED_SIDE = 600
_SEARCHED_PIXELS = 3_000_000


class Session(NamedTuple):
    """A graph, and how many cores to run it on."""

    graph: Path
    threads: int


class Decoded(NamedTuple):
    """All that is made of one decoding, which is most of what each would cost alone."""

    pixels: Pixels
    copy: Copy | None = None
    file: bytes | None = None

    def beside(self, encoding: Encoding, job: Job) -> Encoding:
        if job.with_pixels:
            encoding = encoding._replace(patches=with_pixels(encoding.patches, self.pixels))
        return encoding._replace(copy=self.copy, decoded=self.file)


def copy(data: bytes, crop: Crop | None, max_pixels: int) -> Copy:
    return Copy(make_copy(data, crop, max_pixels), hashlib.sha256(data).hexdigest())


def pixels(data: bytes, crop: Crop | None, max_pixels: int, job: Job) -> Decoded:
    # A stored copy is never reduced, so its format makes no difference to its features.
    side = max(job.view.size, job.later_size, SHORT_SIDE * 2 // 3)
    image = decode(data, side, crop, max_pixels)
    kept = Copy(quick_copy(image), hashlib.sha256(data).hexdigest()) if job.with_copy else None
    is_dear = job.later_size and len(data) > _DEAR_BYTES
    is_small = min(image.size) < 2 * side and image.width * image.height <= _MOST_PIXELS_HANDED_ON
    return Decoded(job.view.of(image), kept, plain_file(image) if is_dear and is_small else None)


def scan_pixels(
    data: bytes, crop: Crop | None, max_pixels: int, stride: int
) -> tuple[Pixels, Pixels]:
    """What the network scans, and the picture from which regions will be cut."""
    image = decode(data, _SEARCHED_SIDE, crop, max_pixels)
    image = image.reduce(math.ceil(math.sqrt(image.width * image.height / _SEARCHED_PIXELS)))
    return scan_view(image, stride), np.asarray(image)


def encode(data: bytes, crop: Crop | None, max_pixels: int, job: Job, session: Session) -> Encoding:
    decoded = pixels(data, crop, max_pixels, job)
    return decoded.beside(encode_pixels(b"", decoded.pixels, job.patch_count, session), job)


def encode_pixels(_: bytes, seen: Pixels, patch_count: int, session: Session) -> Encoding:
    """One picture a call, since int8 scales would depend on the rest of a batch."""
    return _runtime(session).encode([seen], patch_count)[0]


def warm_up(_: bytes, sessions: list[Session]) -> None:
    for session in sessions:
        _runtime(session)


@functools.cache
def _runtime(session: Session) -> Runtime:
    from kenshot.runtime.onnx_runtime import OnnxRuntime  # Absent on a bare GPU machine.

    return OnnxRuntime(session.graph, threads=session.threads)
