"""The service's log: plain lines for a terminal, JSON lines for anything else."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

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
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("kenshot").setLevel(logging.INFO)
