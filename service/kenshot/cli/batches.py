"""Any number of pictures, sent in small requests and a few at once."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import TypeAlias

from kenshot.cli.client import Json
from kenshot.errors import BadPictureError, KenshotError
from kenshot.images.formats import require_picture
from kenshot.images.picture import Picture

Reply: TypeAlias = Json | BadPictureError
Send = Callable[[Sequence[Picture]], Sequence[Reply]]
"""Gives a reply for each picture, in order."""

_MAX_FILES = 16
_MAX_BYTES = 8 << 20
_AT_ONCE = 4
_TOO_LARGE = 413


def send_in_batches(pictures: Iterable[Picture], send: Send) -> Iterator[tuple[Picture, Reply]]:
    """`send` gets them in memory, and only those that can be read."""
    return send_batches(_batches(pictures), lambda batch: _read_and_send(batch, send))


def send_batches(
    batches: Iterable[Sequence[Picture]], send: Send
) -> Iterator[tuple[Picture, Reply]]:
    """In the order of the pictures, of which only a few batches are under way at once."""

    def replies(batch: Sequence[Picture]) -> list[tuple[Picture, Reply]]:
        return list(zip(batch, send(batch), strict=True))

    sent: collections.deque[AsyncResult[list[tuple[Picture, Reply]]]] = collections.deque()
    # Not an executor, whose threads would hold up Ctrl-C until the server had answered.
    with ThreadPool(_AT_ONCE) as threads:
        for batch in batches:
            sent.append(threads.apply_async(replies, [batch]))
            if len(sent) == _AT_ONCE:
                yield from sent.popleft().get()
        while sent:
            yield from sent.popleft().get()


def read_picture(picture: Picture) -> bytes:
    """Refuses what is no picture here, so that a misnamed video is never uploaded."""
    require_picture(data := picture.read())
    return data


def _batches(pictures: Iterable[Picture]) -> Iterator[list[Picture]]:
    batch: list[Picture] = []
    for picture in pictures:
        size = sum(each.size for each in batch) + picture.size
        if len(batch) == _MAX_FILES or (batch and size > _MAX_BYTES):
            yield batch
            batch = []
        batch.append(picture)
    if batch:
        yield batch


def _read_and_send(batch: Sequence[Picture], send: Send) -> list[Reply]:
    read = [_in_memory(picture) for picture in batch]
    sent = iter(_send_what_fits([each for each in read if isinstance(each, Picture)], send))
    return [next(sent) if isinstance(each, Picture) else each for each in read]


def _in_memory(picture: Picture) -> Picture | BadPictureError:
    try:
        data = read_picture(picture)
    except BadPictureError as error:
        return error
    return replace(picture, size=len(data), read=lambda: data)


def _send_what_fits(batch: Sequence[Picture], send: Send) -> Sequence[Reply]:
    """A proxy may allow less in one request than the service does."""
    try:
        return send(batch) if batch else []
    except KenshotError as error:
        if error.status != _TOO_LARGE or error.code == "too_many_supports":
            raise
        if len(batch) == 1:
            return [BadPictureError("request_too_large", error.detail)]
    half = len(batch) // 2
    return [*_send_what_fits(batch[:half], send), *_send_what_fits(batch[half:], send)]
