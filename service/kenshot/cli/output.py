"""Where `kenshot tag` writes its results, and what an earlier run left there."""

import codecs
import contextlib
import csv
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kenshot.cli.formats import Csv, JsonLines, Row, Table
from kenshot.cli.library import identity
from kenshot.errors import InvalidError


@dataclass
class Earlier:
    tagged: dict[str, bool] = field(default_factory=dict)
    """For each file that has a row, by its identity: whether that row holds a label."""
    size: int = 0
    """The bytes that hold whole rows."""


def read_earlier(path: Path, form: Csv | JsonLines) -> Earlier:
    """A last row that a power cut or a full disk broke off does not count."""
    earlier, line_number, position, rest = Earlier(), 0, 0, b""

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
                earlier.tagged[identity(name)] = is_tagged
            start = form.header if form.header and not position else form.line_start
            if not _is_broken_off(rest, start):
                raise ValueError
        except (ValueError, KeyError, TypeError, csv.Error):
            raise InvalidError(
                "cannot_resume",
                f"Cannot resume: line {line_number:,} of {path} is not as `kenshot tag` writes it "
                "in this format. Was it saved by another program? Choose another --output.",
            ) from None
    earlier.size = position
    return earlier


def _is_broken_off(rest: bytes, start: str) -> bool:
    """Whether these bytes can be the first part of a single line that we wrote."""
    return start.encode().startswith(rest[: len(start)]) and b"\r" not in rest[:-1]


@contextlib.contextmanager
def writing(
    path: Path | None, form: Table | Csv | JsonLines, earlier: Earlier | None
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
            write(("\ufeff" if path and isinstance(form, Csv) else "") + form.header)
        yield lambda row: write(form.line(row))
