"""Any number of pictures, sent in small requests and a few at once."""

import collections
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import TypeVar

from kenshot.errors import BadPictureError, KenshotError
from kenshot.images.formats import require_picture
from kenshot.images.picture import Picture

T = TypeVar("T")
Send = Callable[[Sequence[Picture]], Sequence[T | BadPictureError]]
"""Gives an outcome for each picture, in order."""

_MAX_FILES = 16
_MAX_BYTES = 8 << 20
_AT_ONCE = 4
_TOO_LARGE = 413


def outcomes(
    pictures: Iterable[Picture], send: Send[T]
) -> Iterator[tuple[Picture, T | BadPictureError]]:
    """In the order of the pictures, of which only a few batches are in memory at once."""
    sent: collections.deque[Future[list[tuple[Picture, T | BadPictureError]]]] = collections.deque()
    for batch in _batches(pictures):
        sent.append(_started(batch, send))
        if len(sent) == _AT_ONCE:
            yield from sent.popleft().result()
    while sent:
        yield from sent.popleft().result()


def contents(picture: Picture) -> bytes:
    """Refuses what is no picture here, so that a misnamed video is never uploaded."""
    try:
        data = picture.read()
    except OSError as error:
        raise BadPictureError("unreadable_file", f"{error.strerror}.") from error
    require_picture(data)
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


def _started(
    batch: list[Picture], send: Send[T]
) -> Future[list[tuple[Picture, T | BadPictureError]]]:
    future: Future[list[tuple[Picture, T | BadPictureError]]] = Future()

    def work() -> None:
        try:
            future.set_result(list(zip(batch, _read_and_send(batch, send), strict=True)))
        except Exception as error:
            future.set_exception(error)

    # Not an executor, whose threads would hold up Ctrl-C until the server had answered.
    threading.Thread(target=work, daemon=True).start()
    return future


def _read_and_send(batch: list[Picture], send: Send[T]) -> list[T | BadPictureError]:
    read = [_in_memory(picture) for picture in batch]
    answers = iter(_send_what_fits([each for each in read if isinstance(each, Picture)], send))
    return [next(answers) if isinstance(each, Picture) else each for each in read]


def _in_memory(picture: Picture) -> Picture | BadPictureError:
    try:
        data = contents(picture)
    except BadPictureError as error:
        return error
    return Picture(picture.name, len(data), lambda: data, picture.label)


def _send_what_fits(batch: Sequence[Picture], send: Send[T]) -> Sequence[T | BadPictureError]:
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
