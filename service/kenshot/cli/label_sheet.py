"""A spreadsheet of labels, saved as CSV, as `POST …/labels` takes them."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kenshot.cli.client import Json
from kenshot.errors import InvalidError
from kenshot.tagging.answers import clean_label

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 50
_DESCRIPTION = re.compile(r"descriptions?[ _.]?\d*", re.IGNORECASE)

_Row = tuple[int, list[str]]
"""The number of its first line, and its cells."""


class _Label(NamedTuple):
    line: int
    label: str
    descriptions: dict[str, None]
    metadata: dict[str, str]


def read_labels(path: Path, encoding: str | None) -> list[Json]:
    """From the columns `label` and `description`. A row's other cells are metadata, as text."""
    try:
        (_, header), *rows = _table(_text(path, encoding))
        return _labels(header, rows)
    except InvalidError as error:
        raise InvalidError("invalid_labels", f"{path}: {error} Nothing was changed.") from None


def _labels(header: list[str], rows: list[_Row]) -> list[Json]:
    others = [name for name in header if name and not _DESCRIPTION.fullmatch(name)]
    folded = [name.casefold() for name in others]
    if repeated := [name for name in others if folded.count(name.casefold()) > 1]:
        raise _invalid(f"Two columns are named {repeated[0]!r}.")
    labels: dict[str, _Label] = {}
    for line, cells in rows:
        row = _label(header, line, cells)
        first = labels.setdefault(row.label, row)
        if row.metadata and first.metadata not in ({}, row.metadata):
            raise _invalid(f"Lines {first.line} and {line} give {row.label!r} different metadata.")
        first.metadata.update(row.metadata)
        first.descriptions.update(row.descriptions)
    # What the sheet has no column for stays as it is.
    has_descriptions, has_metadata = any(map(_DESCRIPTION.fullmatch, header)), len(others) > 1
    return [
        {
            "label": each.label,
            "descriptions": list(each.descriptions) if has_descriptions else None,
            "metadata": each.metadata if has_metadata else None,
        }
        for each in labels.values()
    ]


def _label(header: list[str], line: int, cells: list[str]) -> _Label:
    label, descriptions, metadata = "", list[str](), {}
    for name, cell in itertools.zip_longest(header, cells, fillvalue=""):
        if name.casefold() == "label":
            label = cell
        elif _DESCRIPTION.fullmatch(name):
            descriptions += filter(None, map(str.strip, cell.splitlines()))
        elif cell and not name:
            raise _invalid(f"On line {line}, {cell[:40]!r} is in a column that has no heading.")
        elif cell:
            metadata[name] = cell
    try:
        return _Label(line, clean_label(label), dict.fromkeys(descriptions), metadata)
    except InvalidError as error:
        raise _invalid(f"Line {line}: {error}") from None


def _text(path: Path, encoding: str | None) -> str:
    data = path.read_bytes()
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise _invalid(f"There is no encoding {encoding!r}.") from None
    except UnicodeError:
        raise _invalid(
            f"It is not text in {encoding or 'Unicode'}. Save it as “CSV UTF-8”, or name its code "
            "page with --labels-encoding, such as cp1252 (western Europe) or cp932 (Japanese)."
        ) from None


def _table(text: str) -> list[_Row]:
    """From the headings on, which also tell what parts the cells. A title may precede them."""
    headings = [
        (line, -len(cells), delimiter)
        for delimiter in _DELIMITERS
        for line, cells in itertools.islice(_rows(text, delimiter, False), _MAX_TITLE_ROWS)
        if "label" in map(str.casefold, cells)
    ]
    if not headings:
        raise _invalid("No column has the heading `label`.")
    start, _, delimiter = min(headings)
    return [row for row in _rows(text, delimiter, True) if row[0] >= start]


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[_Row]:
    """Those that are not empty. Unless `strict`, a quotation mark that is left open is no fault."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise _invalid(f"Line {line} is not CSV: {error}. Check its quotation marks.") from None


def _invalid(detail: str) -> InvalidError:
    return InvalidError("invalid_labels", detail)
