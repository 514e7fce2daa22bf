"""What the workers do. Each job takes a file's bytes first."""

import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

from kenshot.images.copies import SHORT_SIDE, make_copy
from kenshot.images.decoding import decode
from kenshot.images.picture import Crop
from kenshot.images.views import Pixels, View
from kenshot.runtime.encoding import Encoding, Runtime


class Copy(NamedTuple):
    data: bytes
    original_sha256: str


class Session(NamedTuple):
    """A graph, and how many cores to run it on."""

    graph: Path
    threads: int


def copy(data: bytes, crop: Crop | None, max_pixels: int) -> Copy:
    return Copy(make_copy(data, crop, max_pixels), hashlib.sha256(data).hexdigest())


def pixels(data: bytes, crop: Crop | None, max_pixels: int, view: View) -> Pixels:
    # A stored copy is never reduced, so its format makes no difference to its features.
    return view.of(decode(data, max(view.size, SHORT_SIDE * 2 // 3), crop, max_pixels))


def encode(
    data: bytes, crop: Crop | None, max_pixels: int, view: View, session: Session, patch_count: int
) -> Encoding:
    """One picture a call, since int8 scales would depend on the rest of a batch."""
    return _runtime(session).encode([pixels(data, crop, max_pixels, view)], patch_count)[0]


def warm_up(_: bytes, sessions: list[Session]) -> None:
    for session in sessions:
        _runtime(session)


@functools.cache
def _runtime(session: Session) -> Runtime:
    from kenshot.runtime.onnx_runtime import OnnxRuntime  # Absent on a bare GPU machine.

    return OnnxRuntime(session.graph, threads=session.threads)
