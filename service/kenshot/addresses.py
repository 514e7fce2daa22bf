"""The web addresses that pictures may be fetched from."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

import httpx

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(rb"[a-z0-9._:-]+")
# What some server or other reads as the folder above, such as `\..\` or `/..;/`.
_STEP_UP = re.compile(r"[/\\]\.\.[.\s]*([/\\;?#\0]|$)")
_MOST_ESCAPINGS = 3


@dataclass(frozen=True)
class Prefix:
    """An origin, and a folder on it."""

    origin: tuple[str, bytes, int | None]
    folder: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            url = httpx.URL(text)
        except httpx.InvalidURL:
            url = httpx.URL()
        is_web = url.scheme in _PORTS and _HOST.fullmatch(url.raw_host)
        if not (is_web and _is_plain(url)) or url.query or url.fragment or "*" in url.path:
            raise ValueError(
                "each prefix is http:// or https://, a host and perhaps a path, without a "
                "wildcard, user or query, such as https://photos.example.com/catalogue/"
            )
        steps = _steps(url)
        return cls(_origin(url), steps if steps[-1] else steps[:-1])

    def covers(self, url: httpx.URL) -> bool:
        """Whole parts are compared, so `/cats` covers `/cats/1.jpg` and not `/cats-private`."""
        is_below = _steps(url)[: len(self.folder)] == self.folder
        return _origin(url) == self.origin and is_below and _is_plain(url)


def _origin(url: httpx.URL) -> tuple[str, bytes, int | None]:
    return url.scheme, url.raw_host, _PORTS.get(url.scheme) if url.port is None else url.port


def _steps(url: httpx.URL) -> tuple[str, ...]:
    path = url.raw_path.partition(b"?")[0]
    return tuple(unquote(step, "latin-1") for step in path.split(b"/")[1:])


def _is_plain(url: httpx.URL) -> bool:
    """Parsing has resolved the plain dot segments, but a server may find more once it unescapes."""
    path = url.path
    for _ in range(_MOST_ESCAPINGS):
        path = unquote(path)
    return not (url.userinfo or _STEP_UP.search(path) or path != unquote(path))
