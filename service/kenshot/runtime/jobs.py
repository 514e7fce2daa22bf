"""What the workers do. Each job takes a file's bytes first."""

import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

from kenshot.images.copies import SHORT_SIDE, make_copy, quick_copy
from kenshot.images.decoding import decode
from kenshot.images.picture import Crop
from kenshot.images.views import Pixels, View
from kenshot.runtime.encoding import Copy, Encoding, Runtime


class Session(NamedTuple):
    """A graph, and how many cores to run it on."""

    graph: Path
    threads: int


def copy(data: bytes, crop: Crop | None, max_pixels: int) -> Copy:
    return Copy(make_copy(data, crop, max_pixels), hashlib.sha256(data).hexdigest())


def pixels(
    data: bytes, crop: Crop | None, max_pixels: int, view: View, with_copy: bool = False
) -> tuple[Pixels, Copy | None]:
    """The copy comes from the same decoding, which is most of what one would cost."""
    # A stored copy is never reduced, so its format makes no difference to its features.
    image = decode(data, max(view.size, SHORT_SIDE * 2 // 3), crop, max_pixels)
    kept = Copy(quick_copy(image), hashlib.sha256(data).hexdigest()) if with_copy else None
    return view.of(image), kept


def encode(
    data: bytes,
    crop: Crop | None,
    max_pixels: int,
    view: View,
    with_copy: bool,
    session: Session,
    patch_count: int,
) -> Encoding:
    """One picture a call, since int8 scales would depend on the rest of a batch."""
    seen, kept = pixels(data, crop, max_pixels, view, with_copy)
    return _runtime(session).encode([seen], patch_count)[0]._replace(copy=kept)


def warm_up(_: bytes, sessions: list[Session]) -> None:
    for session in sessions:
        _runtime(session)


@functools.cache
def _runtime(session: Session) -> Runtime:
    from kenshot.runtime.onnx_runtime import OnnxRuntime  # Absent on a bare GPU machine.

    return OnnxRuntime(session.graph, threads=session.threads)
