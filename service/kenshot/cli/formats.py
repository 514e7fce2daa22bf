"""The forms in which `kenshot tag` writes results, and reads them back to resume."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kenshot.cli.terminal import plain

Row = dict[str, Any]
"""A result as the API gives it, with `file` in place of `id`."""

_MAX_LABEL_WIDTH = 32
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r\n']"
# Such as 007, 1-2 and 3E5, which a spreadsheet would turn into 7, a date and 300000.
_MISREAD_NUMBER = r"(?![1-9]\d{0,10}\Z|0\Z)\d[\d.,:/eE+% -]*\Z"


class Table:
    def __init__(self, labels: Sequence[str]) -> None:
        widest = max(len(plain(label)) for label in [*labels, "unknown", "(error)"])
        self._width = min(widest, _MAX_LABEL_WIDTH)
        self.header = self._line("LABEL", "SCORE", "BEST", "FILE")

    def line(self, row: Row) -> str:
        score = "" if row.get("error") else f"{row['unknown_score']:.2f}"
        return self._line(row["label"] or "(error)", score, _best(row), row["file"])

    def _line(self, label: str, score: str, best: str, file: str) -> str:
        width = self._width
        return f"{plain(label):{width}}  {score:>5}  {plain(best):{width}}  {plain(file)}\n"


class Csv:
    _COLUMNS = "file", "label", "unknown_score", "reason", "best", "error"
    header = ",".join(_COLUMNS) + "\r\n"
    line_start = '"'

    def line(self, row: Row) -> str:
        score, error = row.get("unknown_score"), row.get("error") or {}
        cells = row["file"], row["label"], score, row.get("reason"), _best(row), error.get("detail")
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, cells))
        return line.getvalue()

    def read(self, lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """Each row's file, and whether it was tagged."""
        rows = csv.reader(lines, strict=True)
        if tuple(next(rows, self._COLUMNS)) != self._COLUMNS:
            raise ValueError
        for file, label, _, _, _, _ in filter(any, rows):
            yield file.removeprefix("'"), bool(label)


class JsonLines:
    header = ""
    line_start = '{"file": '

    def line(self, row: Row) -> str:
        return json.dumps(row, ensure_ascii=False) + "\n"

    def read(self, lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
        for row in map(json.loads, filter(str.strip, lines)):
            yield str(row["file"]), row["label"] is not None


def _best(row: Row) -> str:
    return row["candidates"][0]["label"] if row["candidates"] else ""


def _cell(value: str | float | None) -> str | float | None:
    """An apostrophe keeps a spreadsheet from running or converting a text."""
    if isinstance(value, str):
        return f"'{value}" if re.match(f"{_FORMULA}|{_MISREAD_NUMBER}", value) else value
    return value and round(value, 4)
