"""What a person types and is shown. Remarks and progress go to standard error."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, get_args

import click
from tqdm import tqdm

from kenshot.images.labels import LabelFrom

T = TypeVar("T")
SOME_FILES_FAILED = 3

_NOT_TEXT = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Share(click.FloatRange):
    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(share := super().convert(value, param, ctx)):
            self.fail("Give a number from 0 to 1.", param, ctx)
        return share


SHARE = _Share(0, 1)
multi_label_option = click.option(
    "--multi-label/--single-label",
    default=None,
    help="Whether a picture gets every label that applies, or one.",
)


def label_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command that reads label folders `label_from` and `zip_encoding`."""
    label_from = click.option(
        "--label-from",
        type=click.Choice(get_args(LabelFrom)),
        help="Where a label stands in a picture's path.  [default: folder, unless ambiguous]",
    )
    zip_encoding = click.option(
        "--zip-encoding", metavar="CODE_PAGE", help="Of a zip's names, such as cp850 or gbk."
    )
    return label_from(zip_encoding(command))


def plain(text: str, keep: str = "") -> str:
    """With escapes for what a terminal would obey, or could not encode."""
    return _NOT_TEXT.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text
    )


def remark(text: str) -> None:
    click.echo(plain(text), err=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress(
    title: str, items: Iterable[T], total: int | None = None, unit: str = "files"
) -> "tqdm[T]":
    """Shown only on a terminal, and cleared when it is done."""
    return tqdm(items, title, total, leave=False, unit=f" {unit}", disable=None, smoothing=0.05)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def exit_if_any_failed(failures: Sequence[tuple[str, str]]) -> None:
    """Lists each file with its cause."""
    if failures:
        remark(f"{counted(len(failures), 'file')} could not be used:")
        for name, cause in failures:
            remark(f"  {name}: {cause}")
        sys.exit(SOME_FILES_FAILED)
