"""`kenshot tag` labels a photo library, through a server or with a model in this process."""

import collections
import contextlib
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import click

from kenshot.cli.batches import Reply
from kenshot.cli.classifiers import Classifier, in_process, on_server
from kenshot.cli.client import Client, server_options
from kenshot.cli.library import LabelFolders, as_unicode, find_pictures, identity, picture_at
from kenshot.cli.results import (
    Csv,
    JsonLines,
    ListCsv,
    Listed,
    ListTable,
    Resumable,
    Row,
    Table,
    labels_in,
    read_earlier_run,
    record_run,
    writing,
)
from kenshot.cli.sidecars.files import Sidecars
from kenshot.cli.terminal import (
    SHARE,
    counted,
    exit_if_any_failed,
    label_options,
    multi_label_option,
    plain,
    progress,
    remark,
)
from kenshot.errors import BadPictureError
from kenshot.images.picture import Crop
from kenshot.tagging.answers import clean_label

_EXISTING = click.Path(exists=True, readable=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


class _Filing(Protocol):
    def put(self, picture: Path, /, *labels: str) -> None: ...


@click.command()
@click.argument("arguments", metavar="EPISODE PATH...", nargs=-1, required=True)
@click.option(
    "--examples",
    type=_EXISTING,
    help="In place of EPISODE and a server: a folder or zip with a folder per label, or an export.",
)
@click.option(
    "--words",
    metavar="WORD,...",
    multiple=True,
    help="In place of EPISODE and a server, alone or with --examples: labels that need no photo. "
    "A picture then gets every label that applies.",
)
@multi_label_option
@label_options
@click.option(
    "--find", is_flag=True, help="Find objects of any size: several in a picture, or none."
)
@click.option(
    "--exclude",
    metavar="PATTERN",
    multiple=True,
    help="Pass over files and folders such as 'Scans', '2019/raw' or '*.png'. It can be repeated.",
)
@click.option("-o", "--output", type=_FILE, help="A new file, in place of standard output.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["table", "csv", "jsonl"]),
    help="[default: by the suffix of --output, else table]",
)
@click.option("--resume", is_flag=True, help="Add to --output the pictures that it lacks.")
@click.option("--copy-to", type=_FOLDER, help="Copy each picture into a folder per label here.")
@click.option("--link-to", type=_FOLDER, help="The same, with symbolic links.")
@click.option("--xmp", is_flag=True, help="Put each label in the picture's XMP sidecar.")
@click.option("--threshold", type=SHARE, metavar="ETA", help="Lower calls more pictures unknown.")
@click.option("--scorer", metavar="NAME", help="In place of the episode's.")
@click.option("--crop", metavar="X,Y,W,H", help="The region to look at, in fractions.")
@server_options
def tag(
    arguments: tuple[str, ...],
    examples: Path | None,
    words: Sequence[str],
    multi_label: bool | None,
    find: bool,
    exclude: tuple[str, ...],
    output: Path | None,
    format_name: str | None,
    resume: bool,
    copy_to: Path | None,
    link_to: Path | None,
    xmp: bool,
    url: str,
    api_key: str | None,
    **options: Any,
) -> None:
    """Label pictures, and those in folders.

    No picture is altered. It goes on past files that it cannot read, lists them, and then exits
    with 3.

    \b
    kenshot tag --words dog,pizza,receipt ~/Pictures --xmp
    kenshot tag pets ~/Pictures
    kenshot tag pets ~/Pictures -o tags.csv --resume --link-to sorted
    kenshot tag --examples a-folder-per-label ~/Pictures --find --xmp
    """
    is_local, words = bool(examples or words), _listed_words(words)
    paths = [_EXISTING(name) for name in (arguments if is_local else arguments[1:])]
    format_name = format_name or (output.suffix[1:].lower() if output else "")
    if not paths:
        raise click.UsageError("Give an episode and the pictures to tag, or --words or --examples.")
    reading = {name: options.pop(name) for name in ("label_from", "zip_encoding")}
    if any(reading.values()) and not examples:
        raise click.UsageError("--label-from and --zip-encoding are for --examples.")
    if multi_label is not None and not is_local:
        raise click.UsageError("--multi-label is an episode's own setting: give it to `enrol`.")
    if find and options["scorer"] and not is_local:
        raise click.UsageError("--find uses the episode's own scorer, so leave out --scorer.")
    if not all(Path(pattern).parts for pattern in exclude):
        raise click.UsageError("--exclude needs a name or a pattern.")
    if copy_to and link_to:
        raise click.UsageError("Give --copy-to or --link-to, not both.")
    if resume and not (output and format_name in ("csv", "jsonl")):
        raise click.UsageError("--resume needs an --output in CSV or JSON Lines.")
    if output and output.exists() and not resume:
        raise click.ClickException(f"{output} exists. Add to it with --resume, or name another.")
    if options["crop"] is not None:
        Crop.parse(options["crop"])
    if words and multi_label is None:
        multi_label = True
    sorted_into = copy_to or link_to
    with (
        in_process(examples, words, reading, options | {"multi_label": multi_label}, find)
        if is_local
        else on_server(Client(url, api_key), arguments[0], options, find)
    ) as classifier:
        form, table = _forms(classifier, format_name, find)
        earlier = read_earlier_run(output, form) if output and form and output.exists() else None
        if not (names := find_pictures(paths, exclude, leave_out=sorted_into)):
            raise click.ClickException("There are no pictures there.")
        if output and form:
            run = {
                "--copy-to": copy_to and identity(str(copy_to)),
                "--link-to": link_to and identity(str(link_to)),
                "--find": find,
                "--xmp": xmp,
                # Rows name files as they were given.
                "current folder": None if all(map(Path.is_absolute, paths)) else identity("."),
            }
            record_run(output, classifier.describe() | run, earlier)
        with (
            _filings(classifier, sorted_into, bool(link_to), xmp) as filings,
            writing(output, form or table, earlier) as write,
        ):
            failures = _tag_all(
                names, classifier, filings, write, earlier.tagged if earlier else {}, find
            )
    exit_if_any_failed(failures)


def _listed_words(options: Sequence[str]) -> list[str]:
    parts = (part for option in options for part in re.split("[,，、]", option))
    words = [clean_label(part) for part in parts if part.strip()]
    if options and not words:
        raise click.UsageError("--words needs a word, or several with commas between them.")
    return words


def _forms(
    classifier: Classifier, format_name: str, find: bool
) -> tuple[Resumable | None, Table | ListTable]:
    """The one of that name, if it is not the table; and the table."""
    listed: Listed | None = "objects" if find else "tags" if classifier.multi_label else None
    forms: dict[str, Resumable] = {
        "csv": ListCsv(listed) if listed else Csv(),
        "jsonl": JsonLines(),
    }
    table = ListTable(classifier.labels, listed) if listed else Table(classifier.labels)
    return forms.get(format_name), table


@contextlib.contextmanager
def _filings(
    classifier: Classifier, sorted_into: Path | None, links: bool, xmp: bool
) -> Iterator[list[_Filing]]:
    with contextlib.ExitStack() as stack:
        filings: list[_Filing] = []
        if sorted_into:
            filings.append(LabelFolders(sorted_into, classifier.labels, links))
        if xmp:
            sidecars = Sidecars(classifier.name, classifier.words)
            filings.append(stack.enter_context(contextlib.closing(sidecars)))
        yield filings


def _tag_all(
    names: Sequence[str],
    classifier: Classifier,
    filings: Sequence[_Filing],
    write: Callable[[Row], None],
    earlier: Mapping[str, bool],
    find: bool,
) -> list[tuple[str, str]]:
    """Skips what was tagged `earlier`, and tries again what failed. Returns what fails now."""
    left = [name for name in names if not earlier.get(identity(name))]
    if earlier:
        remark(
            f"Resuming: {len(names) - len(left):,} of {counted(len(names), 'picture')} are done."
        )
    failures, tally = [], collections.Counter[str]()
    cut_short = []
    shares_screen = sys.stdout.isatty()
    bar = progress("Tagging", classifier.classify(map(picture_at, left)), len(left))
    for picture, reply in bar:
        # Filed before its row is written, so that a resumed run leaves none out.
        row = _row(picture.name, _filed(reply, picture.name, filings), find)
        if error := row.get("error"):
            failures.append((picture.name, error["detail"]))
        else:
            tally[labels_in(row)[0]] += 1
        if row.get("truncated"):
            cut_short.append(row["file"])
        if not (error and identity(picture.name) in earlier):
            with bar.external_write_mode() if shares_screen else contextlib.nullcontext():
                write(row)
    total, unknown = tally.total(), tally["unknown"]
    remark(
        f"Tagged {counted(total, 'picture')}: {total - unknown:,} labelled, {unknown:,} unknown."
    )
    for name in cut_short:
        remark(
            f"{plain(name)} may have more objects than are listed. Search it in parts with --crop."
        )
    return failures


def _filed(reply: Reply, name: str, filings: Sequence[_Filing]) -> Reply:
    labels = [] if isinstance(reply, BadPictureError) else labels_in(reply)
    try:
        for filing in filings if labels else []:
            filing.put(Path(name), *labels)
    except BadPictureError as error:
        return error
    return reply


def _row(name: str, reply: Reply, find: bool) -> Row:
    if isinstance(reply, BadPictureError):
        error = {"code": reply.code, "detail": reply.detail}
        no_objects = {"objects": [], "counts": {}, "truncated": False}
        nothing: Row = no_objects if find else {"label": None, "candidates": []}
        reply = nothing | {"error": error}
    return {"file": as_unicode(name)} | {k: v for k, v in reply.items() if k != "id"}
