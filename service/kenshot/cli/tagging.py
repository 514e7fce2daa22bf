"""A run of `kenshot tag`, from the list of files to the summary."""

import collections
import contextlib
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from kenshot.cli.batches import outcomes
from kenshot.cli.formats import Row
from kenshot.cli.library import as_unicode, identity, picture_at
from kenshot.cli.remote import Json
from kenshot.cli.shelves import Shelves
from kenshot.cli.taggers import Answering
from kenshot.cli.terminal import counted, progress, remark
from kenshot.errors import BadPictureError


def tag_all(
    names: Sequence[str],
    answering: Answering,
    write: Callable[[Row], None],
    earlier: Mapping[str, bool],
    shelves: Shelves | None,
) -> list[tuple[str, str]]:
    """Skips what was tagged `earlier`, and tries again what failed. Returns what fails now."""
    left = [name for name in names if not earlier.get(identity(name))]
    if earlier:
        remark(
            f"Resuming: {len(names) - len(left):,} of {counted(len(names), 'picture')} are done."
        )
    faults, tally = [], collections.Counter[str]()
    shares_screen = sys.stdout.isatty()
    with progress("Tagging", len(left)) as bar:
        for picture, outcome in outcomes(map(picture_at, left), answering.send):
            row = _row(picture.name, outcome)
            if error := row.get("error"):
                faults.append((picture.name, error["detail"]))
            else:
                tally[row["label"]] += 1
                if shelves:  # Before the row, so that a resumed run leaves none out.
                    shelves.put(Path(picture.name), row["label"])
            if not (error and identity(picture.name) in earlier):
                with bar.external_write_mode() if shares_screen else contextlib.nullcontext():
                    write(row)
            bar.update()
    total, unknown = tally.total(), tally["unknown"]
    remark(
        f"Tagged {counted(total, 'picture')}: {total - unknown:,} labelled, {unknown:,} unknown."
    )
    return faults


def _row(name: str, outcome: Json | BadPictureError) -> Row:
    if isinstance(outcome, BadPictureError):
        error = {"code": outcome.code, "detail": outcome.detail}
        outcome = {"label": None, "candidates": [], "error": error}
    return {"file": as_unicode(name)} | {k: v for k, v in outcome.items() if k != "id"}
