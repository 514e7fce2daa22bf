"""`kenshot tag` labels a photo library, through a server or with a model in this process."""

import collections
import contextlib
import itertools
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from kenshot.cli.batches import Reply, Send, send_in_batches
from kenshot.cli.client import Client, Json, episode_path, server_options
from kenshot.cli.library import LabelFolders, as_unicode, find_pictures, identity, picture_at
from kenshot.cli.results import Csv, JsonLines, Row, Table, read_earlier_run, writing
from kenshot.cli.terminal import SHARE, counted, exit_if_any_failed, progress, remark
from kenshot.errors import BadPictureError, InvalidError
from kenshot.images.labelled import read_collection
from kenshot.images.picture import Crop, Picture

_EXISTING = click.Path(exists=True, readable=False, path_type=Path)
_FILE = click.Path(dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_RESUMABLE: dict[str, Csv | JsonLines] = {"csv": Csv(), "jsonl": JsonLines()}
_ENROLLED_AT_ONCE = 64

_Classifier = tuple[list[str], Send]
"""The labels, and what gives each picture one of them."""


@click.command()
@click.argument("arguments", metavar="EPISODE PATH...", nargs=-1, required=True)
@click.option(
    "--examples",
    type=_EXISTING,
    help="In place of EPISODE and a server: a folder or zip with a folder per label, or an export.",
)
@click.option("-o", "--output", type=_FILE, help="A new file, in place of standard output.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["table", *_RESUMABLE]),
    help="[default: by the suffix of --output, else table]",
)
@click.option("--resume", is_flag=True, help="Add to --output the pictures that it lacks.")
@click.option("--copy-to", type=_FOLDER, help="Copy each picture into a folder per label here.")
@click.option("--link-to", type=_FOLDER, help="The same, with symbolic links.")
@click.option("--threshold", type=SHARE, metavar="ETA", help="Lower calls more pictures unknown.")
@click.option("--scorer", metavar="NAME", help="In place of the episode's.")
@click.option("--crop", metavar="X,Y,W,H", help="The region to look at, in fractions.")
@server_options
def tag(
    arguments: tuple[str, ...],
    examples: Path | None,
    output: Path | None,
    format_name: str | None,
    resume: bool,
    copy_to: Path | None,
    link_to: Path | None,
    url: str,
    api_key: str | None,
    **options: Any,
) -> None:
    """Label pictures, and those in folders.

    No picture is altered and no file is overwritten. It goes on past files that it cannot read,
    lists them, and then exits with 3.

    \b
    kenshot tag pets ~/Pictures
    kenshot tag pets ~/Pictures -o tags.csv --resume --link-to sorted
    kenshot tag --examples a-folder-per-label ~/Pictures
    """
    paths = [_EXISTING(name) for name in (arguments if examples else arguments[1:])]
    form = _RESUMABLE.get(format_name or (output.suffix[1:].lower() if output else ""))
    if not paths:
        raise click.UsageError("Give an episode and the pictures to tag, or use --examples.")
    if copy_to and link_to:
        raise click.UsageError("Give --copy-to or --link-to, not both.")
    if resume and not (output and form):
        raise click.UsageError("--resume needs an --output in CSV or JSON Lines.")
    if output and output.exists() and not resume:
        raise click.ClickException(f"{output} exists. Add to it with --resume, or name another.")
    if options["crop"] is not None:
        Crop.parse(options["crop"])
    earlier = read_earlier_run(output, form) if output and form and output.exists() else None
    sorted_into = copy_to or link_to
    with (
        _in_process(examples, options)
        if examples
        else _on_server(Client(url, api_key), arguments[0], options)
    ) as (labels, send):
        if not (names := find_pictures(paths, leave_out=sorted_into)):
            raise click.ClickException("There are no pictures there.")
        folders = LabelFolders(sorted_into, labels, bool(link_to)) if sorted_into else None
        with writing(output, form or Table(labels), earlier) as write:
            failures = _tag_all(names, send, write, earlier.tagged if earlier else {}, folders)
    exit_if_any_failed(failures)


@contextlib.contextmanager
def _on_server(client: Client, episode_id: str, options: Json) -> Iterator[_Classifier]:
    path = episode_path(episode_id)

    def send(batch: Sequence[Picture]) -> list[Json]:
        files = [("images", ("picture", picture.read())) for picture in batch]
        answers = client.call_with_retries("POST", f"{path}/queries", params=options, files=files)
        return list(answers["results"])

    yield list(client.call("GET", path)["labels"]), send


@contextlib.contextmanager
def _in_process(examples: Path, options: Json) -> Iterator[_Classifier]:
    pictures = read_collection(examples).pictures
    if not (labelled := [picture for picture in pictures if picture.label is not None]):
        raise InvalidError("no_pictures", f"{examples} has no folder of pictures for any label.")
    if loose := len(pictures) - len(labelled):
        remark(f"Left out {counted(loose, 'example')} that lay in no label's folder.")
    remark("Loading the model…")
    from kenshot import Tagger

    # A zip goes whole, since it may be an export.
    whole, pieces = (examples, []) if zipfile.is_zipfile(examples) else ((), labelled)
    with Tagger(whole, **options) as tagger:
        unsent = iter(progress("Learning", pieces))
        while piece := list(itertools.islice(unsent, _ENROLLED_AT_ONCE)):
            tagger.enrol(piece)

        def send(batch: Sequence[Picture]) -> list[Json]:
            return [result.model_dump(exclude_unset=True) for result in tagger.tag(batch)]

        yield list(tagger.episode.labels), send


def _tag_all(
    names: Sequence[str],
    send: Send,
    write: Callable[[Row], None],
    earlier: Mapping[str, bool],
    folders: LabelFolders | None,
) -> list[tuple[str, str]]:
    """Skips what was tagged `earlier`, and tries again what failed. Returns what fails now."""
    left = [name for name in names if not earlier.get(identity(name))]
    if earlier:
        remark(
            f"Resuming: {len(names) - len(left):,} of {counted(len(names), 'picture')} are done."
        )
    failures, tally = [], collections.Counter[str]()
    shares_screen = sys.stdout.isatty()
    bar = progress("Tagging", send_in_batches(map(picture_at, left), send), len(left))
    for picture, reply in bar:
        row = _row(picture.name, reply)
        if error := row.get("error"):
            failures.append((picture.name, error["detail"]))
        else:
            tally[row["label"]] += 1
            if folders:  # Before the row, so that a resumed run leaves none out.
                folders.put(Path(picture.name), row["label"])
        if not (error and identity(picture.name) in earlier):
            with bar.external_write_mode() if shares_screen else contextlib.nullcontext():
                write(row)
    total, unknown = tally.total(), tally["unknown"]
    remark(
        f"Tagged {counted(total, 'picture')}: {total - unknown:,} labelled, {unknown:,} unknown."
    )
    return failures


def _row(name: str, reply: Reply) -> Row:
    if isinstance(reply, BadPictureError):
        error = {"code": reply.code, "detail": reply.detail}
        reply = {"label": None, "candidates": [], "error": error}
    return {"file": as_unicode(name)} | {k: v for k, v in reply.items() if k != "id"}
