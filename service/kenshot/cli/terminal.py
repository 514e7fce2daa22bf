"""What the commands show to a person. Remarks and progress go to standard error."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from tqdm import tqdm

SOME_FILES_FAILED = 3

_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, keep: str = "") -> str:
    """With escapes for what a terminal would obey, or could not encode."""
    return _NOT_TEXT.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text
    )


def remark(text: str) -> None:
    click.echo(plain(text), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress(title: str, total: int | None = None, unit: str = " files") -> "tqdm[NoReturn]":
    """Shown only on a terminal, and cleared when it is done."""
    from tqdm import tqdm

    return tqdm(desc=title, total=total, unit=unit, leave=False, disable=None, smoothing=0.05)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def exit_if_any_failed(faults: Sequence[tuple[str, str]]) -> None:
    """Lists each file with its cause."""
    if faults:
        remark(f"{counted(len(faults), 'file')} could not be used:")
        for name, cause in faults:
            remark(f"  {name}: {cause}")
        sys.exit(SOME_FILES_FAILED)
