"""Each request's id, its line in the log (text for a terminal, else JSON) and its metrics."""

import asyncio
import functools
import json
import logging
import re
import secrets
import sys
import time
from contextvars import ContextVar
from datetime import UTC, datetime

from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kenshot import metrics
from kenshot.api.problems import problem
from kenshot.errors import KenshotError, UnavailableError

log = logging.getLogger(__name__)

_VALID_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_ROUTINE = {"health", "readiness", "metrics"}
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": super().format(record),
            **getattr(record, "facts", {}),
        }
        if identity := request_id.get():
            line["request_id"] = identity
        return json.dumps(line)


class _TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname}: " if record.levelno > logging.INFO else ""
        identity = f"[{request_id.get()}] " if request_id.get() else ""
        return f"{self.formatTime(record, '%H:%M:%S')} {identity}{level}{super().format(record)}"


def configure_logs(log_format: str) -> None:
    is_text = log_format == "text" or (log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_TextLines() if is_text else _JsonLines())
    # No line shows where it came from, so that need not be found out.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None  # As the logging manual advises.
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("kenshot").setLevel(logging.INFO)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("x-request-id", "")
        identity = given if _VALID_ID.fullmatch(given) else secrets.token_hex(8)
        request_id.set(identity)
        start, status = time.perf_counter(), None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = (
                    (b"x-request-id", identity.encode()),
                    (b"x-content-type-options", b"nosniff"),
                )
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except asyncio.CancelledError:  # Only a shutdown that has run out of time does this.
            if status is None:
                stopping = UnavailableError("shutting_down", "The service is stopping. Try again.")
                await problem(stopping)(scope, receive, send_marked)
        except Exception:
            log.exception("The request failed.")
            if status is None:
                detail = f"This is a fault in Kenshot. Its log tells more, under {identity}."
                await problem(KenshotError("internal_error", detail))(scope, receive, send_marked)
        finally:
            _record(scope, status, time.perf_counter() - start)


@functools.cache
def _metrics_of(operation: str, status: int | None) -> tuple[Counter, Histogram]:
    return metrics.REQUESTS.labels(operation, status), metrics.REQUEST_SECONDS.labels(operation)


def _record(scope: Scope, status: int | None, seconds: float) -> None:
    operation = getattr(scope.get("route"), "name", None) or "other"
    count, times = _metrics_of(operation, status)
    count.inc()
    times.observe(seconds)
    if operation not in _ROUTINE or status != 200:
        # The path as it was sent, still quoted, and without the query, where labels are.
        path, milliseconds = scope["raw_path"].decode("ascii"), round(seconds * 1000, 1)
        facts = {"method": scope["method"], "path": path, "status": status, "ms": milliseconds}
        log.info("%s %s %s %s ms", *facts.values(), extra={"facts": facts})
