"""Fetching the pictures that a request gives by address.

An address can be a secret, as a signed link is, so no more than its host goes into any message.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from importlib.metadata import version

import httpx

from kenshot.api.bodies import while_connected
from kenshot.api.slots import FETCHES_A_KEY, Slot
from kenshot.errors import BadPictureError, KenshotError, TooLargeError, TooSlowError
from kenshot.images.formats import is_zip
from kenshot.images.spool import Span, Spool

_MAX_REDIRECTS = 5
# A compressed answer could unpack to any size, so none is asked for and none is unpacked.
_HEADERS = {
    "User-Agent": f"kenshot/{version('kenshot')}",
    "Accept": "*/*",
    "Accept-Encoding": "identity",
}


def open_transport() -> httpx.AsyncHTTPTransport:
    """Not a client, which would log each address and carry one key's cookies to the next."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=FETCHES_A_KEY)
    return httpx.AsyncHTTPTransport(limits=limits)


class Fetcher:
    """For one request. What it fetches counts as if it had been uploaded."""

    def __init__(self, slot: Slot) -> None:
        self._slot, self._settings, self._request = slot, slot.settings, slot.body.request
        self._size = slot.spool.size

    async def fetch_all(self, addresses: Sequence[str]) -> list[Span | BadPictureError]:
        """Each file in the slot's spool, or why it is not there."""
        found: dict[int, Span | BadPictureError] = {}

        async def work_through(waiting: Iterator[tuple[int, str]]) -> None:
            for place, address in waiting:
                try:
                    found[place] = await self._fetch(address)
                except BadPictureError as error:
                    found[place] = BadPictureError(error.code, error.detail)  # Without its frames.
                await asyncio.sleep(0)  # A refusal waits for nothing, and there may be thousands.

        waiting, seconds = enumerate(addresses), self._settings.upload_seconds
        async with while_connected(self._request):
            try:
                async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
                    for _ in addresses[:FETCHES_A_KEY]:
                        group.create_task(work_through(waiting))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
            except TimeoutError:
                raise TooSlowError(
                    "upload_too_slow",
                    f"Fetching the pictures took over {seconds:g} seconds "
                    "(KENSHOT_UPLOAD_SECONDS). Send fewer at a time.",
                ) from None
        return [found[place] for place in range(len(addresses))]

    async def _fetch(self, address: str) -> Span:
        url, seconds = self._allowed(httpx.URL(), address, "`url`"), self._settings.fetch_seconds
        # Files arrive side by side, and each has to lie in one piece in the slot's spool.
        async with self._slot.fetching, contextlib.aclosing(Spool()) as file:
            try:
                async with asyncio.timeout(seconds), self._open(url) as response:
                    await self._download(response, file)
            except TimeoutError:
                raise BadPictureError(
                    "fetch_timeout",
                    f"{_host(url)} did not send the file within {seconds:g} seconds "
                    "(KENSHOT_FETCH_SECONDS).",
                ) from None
            except httpx.ConnectError as error:
                raise _failed(url, f"cannot be reached ({error})") from None
            except (httpx.TransportError, OSError):  # Their text can quote a redirect's address.
                raise _failed(url, "broke off, or did not answer in HTTP") from None
            return await self._slot.in_thread(lambda: self._slot.spool.extend(file))

    def _allowed(self, base: httpx.URL, address: str, subject: str) -> httpx.URL:
        """It is parsed once, so what is checked is what is asked for."""
        with contextlib.suppress(httpx.InvalidURL, ValueError):
            url = httpx.URL(address)
            url = url if url.scheme else base.join(url)
            if any(prefix.covers(url) for prefix in self._settings.fetch_from):
                return url
        raise BadPictureError(
            "address_not_allowed",
            f"{subject} is not an address under the prefixes of KENSHOT_FETCH_FROM."
            if self._settings.fetch_from
            else "This service fetches nothing until KENSHOT_FETCH_FROM lists where it may. "
            "Send the file in `image`.",
        )

    @contextlib.asynccontextmanager
    async def _open(self, url: httpx.URL) -> AsyncIterator[httpx.Response]:
        transport: httpx.AsyncHTTPTransport = self._request.app.state.transport
        for _ in range(1 + _MAX_REDIRECTS):
            request = httpx.Request("GET", url, headers=_HEADERS)
            response = await transport.handle_async_request(request)
            async with contextlib.aclosing(response):
                if response.status_code == httpx.codes.OK:
                    yield response
                    return
            if not response.has_redirect_location:
                raise _failed(url, f"answered with the status {response.status_code}")
            url = self._allowed(url, response.headers["location"], f"A redirect from {_host(url)}")
        raise _failed(url, f"redirects more than {_MAX_REDIRECTS} times")

    async def _download(self, response: httpx.Response, file: Spool) -> None:
        declared, head = int(response.headers.get("content-length", 0)), b""
        async for chunk in response.aiter_raw():
            head += chunk[: 4 - len(head)]
            limit = self._settings.max_picture_bytes
            # A zip holds many pictures, so only the request's limit is for it.
            if (
                max(declared, file.size + len(chunk)) > limit
                and len(head) == 4
                and not is_zip(head)
            ):
                raise BadPictureError(
                    "picture_too_large",
                    f"The file is over the limit of {limit:,} bytes (KENSHOT_MAX_PICTURE_BYTES).",
                )
            self._size += len(chunk)
            if max(declared, self._size) > self._settings.max_request_bytes:
                raise _too_much(self._settings.max_request_bytes)
            if file.has_room_in_memory(len(chunk)):
                file.append(chunk)
            else:
                await asyncio.to_thread(file.append, chunk)


def _host(url: httpx.URL) -> str:
    return url.netloc.decode()


def _failed(url: httpx.URL, fault: str) -> BadPictureError:
    return BadPictureError("fetch_failed", f"{_host(url)} {fault}.")


def _too_much(limit: int) -> KenshotError:
    return TooLargeError(
        "request_too_large",
        f"With the files that it names, the request is over the limit of {limit:,} bytes "
        "(KENSHOT_MAX_REQUEST_BYTES). Send less at a time.",
    )
