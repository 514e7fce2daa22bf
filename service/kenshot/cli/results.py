"""How `kenshot tag` writes its results, and reads them back to resume."""

import codecs
import contextlib
import csv
import io
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from kenshot.cli.library import identity
from kenshot.cli.terminal import plain
from kenshot.errors import InvalidError

Row = dict[str, Any]
"""A result as the API gives it, with `file` in place of `id`."""

Listed = Literal["objects", "tags"]
"""The field of a result that can hold several labels."""

_MAX_LABEL_WIDTH = 32
_SIDES = "x", "y", "width", "height"
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r\n']"
# Such as 007, 1-2 and 3E5, which a spreadsheet would turn into 7, a date and 300000.
_MISREAD_NUMBER = r"(?![1-9]\d{0,10}\Z|0\Z)\d[\d.,:/eE+% -]*\Z"


def labels_in(row: Row) -> list[str]:
    """Each once: `unknown` if nothing was found, and none if the picture could not be read."""
    if row.get("error"):
        return []
    found = row["objects"] if "objects" in row else row.get("tags", [row])
    return list(dict.fromkeys(each["label"] for each in found)) or ["unknown"]


class Table:
    def __init__(self, labels: Sequence[str]) -> None:
        self._width = _label_width(labels)
        self.header = self._line("LABEL", "SURE", "BEST", "FILE")

    def line(self, row: Row) -> str:
        sure = _sureness(row) if row["candidates"] else ""
        return self._line(row["label"] or "(error)", sure, _best(row), row["file"])

    def _line(self, label: str, sure: str, best: str, file: str) -> str:
        width = self._width
        return f"{plain(label):{width}}  {sure:>4}  {plain(best):{width}}  {plain(file)}\n"


class ListTable:
    """A line for each object or tag, or one for a picture that has none."""

    def __init__(self, labels: Sequence[str], listed: Listed) -> None:
        self._width, self._listed = _label_width(labels), listed
        self.header = self._line("LABEL", "SURE", "X,Y,W,H", "FILE")

    def line(self, row: Row) -> str:
        lines = [
            self._line(each["label"], _sureness(each), _box(each), row["file"])
            for each in row.get(self._listed, ())
        ]
        return "".join(lines) or self._line(
            "(error)" if row.get("error") else "unknown", "", "", row["file"]
        )

    def _line(self, label: str, sure: str, box: str, file: str) -> str:
        box = f"{box:19}  " if self._listed == "objects" else ""
        return f"{plain(label):{self._width}}  {sure:>4}  {box}{plain(file)}\n"


class Csv:
    _COLUMNS = "file", "label", "unknown_score", "reason", "best", "error"
    header = ",".join(_COLUMNS) + "\r\n"
    line_start = '"'

    def line(self, row: Row) -> str:
        score, error = row.get("unknown_score"), row.get("error") or {}
        cells = row["file"], row["label"], score, row.get("reason"), _best(row), error.get("detail")
        return _csv_line(cells)

    def read(self, lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """Each row's file, and whether it was tagged."""
        for file, label, _, _, _, _ in _csv_rows(lines, self._COLUMNS):
            yield file.removeprefix("'"), bool(label)


class ListCsv:
    """A row for each object or tag, or one for a picture that has none."""

    line_start = '"'

    def __init__(self, listed: Listed) -> None:
        self._listed, self._sides = listed, _SIDES if listed == "objects" else ()
        self._columns = "file", listed, "label", "unknown_score", *self._sides, "error"
        self.header = ",".join(self._columns) + "\r\n"

    def line(self, row: Row) -> str:
        found, detail = row.get(self._listed, ()), row.get("error", {}).get("detail")
        rows = [
            (each["label"], each["unknown_score"], *(each["box"][side] for side in self._sides))
            for each in found
        ]
        start = row["file"], len(found)
        nothing = None if detail else "unknown", *[None] * (1 + len(self._sides))
        return "".join(_csv_line((*start, *cells, detail)) for cells in rows or [nothing])

    def read(self, lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """Each file that has all its rows, and whether it was tagged or searched."""
        for file, count, label, *_ in (rows := _csv_rows(lines, self._columns)):
            others = [row[0] for row in itertools.islice(rows, max(0, int(count) - 1))]
            if set(others) - {file}:
                raise ValueError
            if 1 + len(others) >= int(count):
                yield file.removeprefix("'"), bool(label)


class JsonLines:
    header = ""
    line_start = '{"file": '

    def line(self, row: Row) -> str:
        return json.dumps(row, ensure_ascii=False) + "\n"

    def read(self, lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
        for row in map(json.loads, filter(str.strip, lines)):
            yield str(row["file"]), bool(labels_in(row))


Resumable = Csv | ListCsv | JsonLines


@dataclass
class EarlierRun:
    tagged: dict[str, bool] = field(default_factory=dict)
    """For each file that has a row, by its identity: whether that row holds a label."""
    size: int = 0
    """The bytes that hold whole results."""


def read_earlier_run(path: Path, form: Resumable) -> EarlierRun:
    """A last result that a power cut or a full disk broke off does not count."""
    earlier, line_number, position, rest = EarlierRun(), 0, 0, b""

    def whole_lines() -> Iterator[str]:
        nonlocal line_number, position, rest
        for line in file:
            line_number += 1
            if not line.endswith(b"\n"):
                rest = line.removeprefix(codecs.BOM_UTF8)
                return
            position += len(line)
            yield line.decode("utf-8-sig")

    with path.open("rb") as file:
        try:
            for name, is_tagged in form.read(whole_lines()):
                earlier.tagged[identity(name)], earlier.size = is_tagged, position
            start = form.header if form.header and not position else form.line_start
            if not _is_broken_off(rest, start):
                raise ValueError
        except (ValueError, KeyError, TypeError, csv.Error):
            raise InvalidError(
                "cannot_resume",
                f"Cannot resume: line {line_number:,} of {path} is not as `kenshot tag` writes it "
                "in this format. Was it saved by another program? Choose another --output.",
            ) from None
    return earlier


def record_run(output: Path, facts: dict[str, object], earlier: EarlierRun | None) -> None:
    """Notes beside the output what its results depend on, and refuses to mix in any others."""
    record = output.with_name(f"{output.name}.run")
    if not (earlier and earlier.tagged):
        with record.open("w", encoding="ascii") as file:
            print(json.dumps(facts, indent=1), file=file, flush=True)
            os.fsync(file.fileno())
        return
    try:
        recorded = dict(json.loads(record.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        cause = f"{record}, which says how it was made, is missing or damaged"
    else:
        changed = [name for name in facts | recorded if facts.get(name) != recorded.get(name)]
        if not changed:
            return
        cause = f"its results would not match, since these have changed: {', '.join(changed)}"
    raise InvalidError(
        "cannot_resume", f"Cannot resume {output}: {cause}. Choose another --output."
    )


def _is_broken_off(rest: bytes, start: str) -> bool:
    """Whether these bytes can be the first part of a single line that we wrote."""
    return start.encode().startswith(rest[: len(start)]) and b"\r" not in rest[:-1]


@contextlib.contextmanager
def writing(
    path: Path | None, form: Table | ListTable | Resumable, earlier: EarlierRun | None
) -> Iterator[Callable[[Row], None]]:
    """To a new file, to the end of an earlier one, or to standard output."""
    with contextlib.ExitStack() as stack:
        file = (
            stack.enter_context(path.open("ab" if earlier else "xb")) if path else sys.stdout.buffer
        )

        def write(text: str) -> None:
            file.write(text.encode())
            file.flush()

        if earlier:
            file.truncate(earlier.size)
        if not (earlier and earlier.size):
            # Without the mark, Excel takes a CSV file to be in the system's code page.
            write(("\ufeff" if path and isinstance(form, Csv | ListCsv) else "") + form.header)
        yield lambda row: write(form.line(row))


def _label_width(labels: Sequence[str]) -> int:
    widest = max(len(plain(label)) for label in [*labels, "unknown", "(error)"])
    return min(widest, _MAX_LABEL_WIDTH)


def _csv_line(cells: Iterable[str | float | None]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, cells))
    return line.getvalue()


def _csv_rows(lines: Iterable[str], columns: tuple[str, ...]) -> Iterator[list[str]]:
    rows = csv.reader(lines, strict=True)
    if tuple(next(rows, columns)) != columns:
        raise ValueError
    return filter(any, rows)


def _sureness(found: Row) -> str:
    return f"{1 - found['unknown_score']:.0%}"


def _box(found: Row) -> str:
    return ",".join(f"{found['box'][side]:.2f}" for side in _SIDES if "box" in found)


def _best(row: Row) -> str:
    return row["candidates"][0]["label"] if row["candidates"] else ""


def _cell(value: str | float | None) -> str | float | None:
    """An apostrophe keeps a spreadsheet from running or converting a text."""
    if isinstance(value, str):
        return f"'{value}" if re.match(f"{_FORMULA}|{_MISREAD_NUMBER}", value) else value
    return value and round(value, 4)
