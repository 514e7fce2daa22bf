"""The client of a running service, and the options that say where that is."""

import contextlib
import io
import re
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Any

import click
import httpx

from kenshot.cli.terminal import remark
from kenshot.errors import InvalidError, KenshotError, UnavailableError
from kenshot.stores.store import ID_PATTERN

Json = dict[str, Any]

_TIMEOUT = httpx.Timeout(3600, connect=10)  # An export's pictures are all encoded in one request.
_PAUSES_SECONDS = (0.5, 1, 2, 4, 8, 15)
_TRANSIENT_STATUSES = (502, 503, 504)
_KEY_ADVICE = "The service needs a valid key. Set KENSHOT_API_KEY, or pass --api-key."


class RefusedError(KenshotError):
    """The service's problem document, or a proxy's refusal."""

    def __init__(self, status: int, problem: Json, retry_after: str = "") -> None:
        super().__init__(problem["code"], _KEY_ADVICE if status == 401 else problem["detail"])
        self.status = status
        self.files: list[Json] = problem.get("files", [])
        self.retry_seconds = int(retry_after) if retry_after.isdecimal() else 1


class Client:
    """Open until the command ends. Whatever goes wrong becomes a `KenshotError`."""

    def __init__(self, url: str, api_key: str | None) -> None:
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        try:
            base = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise InvalidError("invalid_url", f"--url is not an address: {error}.") from error
        self._shown_url = base.copy_with(userinfo=b"")
        self._http = httpx.Client(base_url=base, headers=headers, timeout=_TIMEOUT)
        self._has_waited = False
        self.changes: list[str] = []
        """The ids of those that `write` has made."""
        click.get_current_context().call_on_close(self._http.close)

    def call(self, method: str, path: str, **request: Any) -> Json:
        """Takes httpx's arguments, and leaves out the `params` that are None.

        It waits while the service fetches the model's text half.
        """
        while True:
            try:
                return self._call_once(method, path, **request)
            except RefusedError as error:
                if error.code != "fetching_words":
                    raise
                if not self._has_waited:
                    self._has_waited = True
                    remark("Waiting while the service fetches the model's text half…")
                time.sleep(error.retry_seconds)

    def call_with_retries(self, method: str, path: str, **request: Any) -> Json:
        """For what is harmless to repeat: it outlasts a busy moment or a restart."""
        for pause in _PAUSES_SECONDS:
            try:
                return self.call(method, path, **request)
            except KenshotError as error:
                if error.status not in _TRANSIENT_STATUSES:
                    raise
            time.sleep(pause)
        return self.call(method, path, **request)

    def write(self, method: str, path: str, **request: Any) -> Json:
        """With retries, which its idempotency key makes harmless."""
        headers = {"Idempotency-Key": secrets.token_hex(16)}
        answer = self.call_with_retries(method, path, headers=headers, **request)
        self.changes += filter(None, [answer["change"]])
        return answer

    def list_all(self, path: str, **params: str | None) -> Iterator[Json]:
        cursor = ""
        while cursor is not None:
            page = self.call("GET", path, params=params | {"limit": 1000, "cursor": cursor})
            yield from page["items"]
            cursor = page["next_cursor"]

    @contextlib.contextmanager
    def stream(
        self, method: str, path: str, params: Json | None = None, **request: Any
    ) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(
                method, path, params=without_none(params), **request
            ) as response:
                if not response.is_success:
                    response.read()
                    if response.headers.get("content-type") == "application/problem+json":
                        retry_after = response.headers.get("retry-after", "")
                        raise RefusedError(response.status_code, response.json(), retry_after)
                    raise self._not_kenshot(response)
                yield response
        except httpx.RequestError as error:
            raise UnavailableError(
                "unreachable",
                f"No answer from {self._shown_url} ({error}). Start `kenshot serve`, or give its "
                "address with --url or KENSHOT_URL.",
            ) from error

    def _call_once(self, method: str, path: str, **request: Any) -> Json:
        if isinstance(content := request.get("content"), io.IOBase):
            content.seek(0)  # An earlier attempt may have read it.
        with self.stream(method, path, **request) as response:
            response.read()
        if response.status_code == 204:
            return {}
        if response.headers.get("content-type") != "application/json":
            raise self._not_kenshot(response)
        answer: Json = response.json()
        return answer

    def _not_kenshot(self, response: httpx.Response) -> RefusedError:
        detail = (
            f"Something other than Kenshot answered at {self._shown_url}, with "
            f"{response.status_code} {response.reason_phrase}. Check the address and any proxy."
        )
        return RefusedError(response.status_code, {"code": "not_kenshot", "detail": detail})


def episode_path(episode_id: str) -> str:
    if not re.fullmatch(ID_PATTERN, episode_id):
        raise InvalidError(
            "invalid_parameter",
            f"{episode_id!r} is not an episode's id: up to 128 letters, digits, '.', '_' and '-'.",
        )
    return f"v1/episodes/{episode_id}"


def without_none(values: Json | None) -> Json:
    return {name: value for name, value in (values or {}).items() if value is not None}


def server_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `url` and `api_key`."""
    url = click.option(
        "--url",
        envvar="KENSHOT_URL",
        show_envvar=True,
        default="http://127.0.0.1:8000",
        metavar="URL",
        help="Where the service is.",
    )
    key = click.option(
        "--api-key",
        envvar="KENSHOT_API_KEY",
        show_envvar=True,
        metavar="KEY",
        callback=_checked_key,
        help="If the service has keys. The variable keeps it out of the list of processes.",
    )
    return url(key(command))


def _checked_key(_: click.Context, __: click.Parameter, key: str | None) -> str | None:
    if key and not re.fullmatch(r"[!-~]+", key := key.strip()):
        raise click.BadParameter("A key is printable ASCII, without spaces.")
    return key
