"""`kenshot tag`"""

from pathlib import Path

import click

from kenshot.cli.formats import Csv, JsonLines, Table
from kenshot.cli.library import find_pictures
from kenshot.cli.options import SHARE, server_options
from kenshot.cli.output import read_earlier, writing
from kenshot.cli.shelves import Shelves
from kenshot.cli.terminal import exit_if_any_failed
from kenshot.images.picture import Crop

_EXISTING = click.Path(exists=True, readable=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_RESUMABLE: dict[str, Csv | JsonLines] = {"csv": Csv(), "jsonl": JsonLines()}


@click.command()
@click.argument("arguments", metavar="EPISODE PATH...", nargs=-1, required=True)
@click.option(
    "--examples",
    type=_EXISTING,
    help="In place of EPISODE and a server: a folder or zip with a folder per label, or an export.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new file for the results, in place of standard output.",
)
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
    threshold: float | None,
    scorer: str | None,
    crop: str | None,
    url: str,
    api_key: str | None,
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
    resumable = _RESUMABLE.get(format_name or (output.suffix[1:].lower() if output else ""))
    if not paths:
        raise click.UsageError("Give an episode and the pictures to tag, or use --examples.")
    if copy_to and link_to:
        raise click.UsageError("Give --copy-to or --link-to, not both.")
    if resume and not (output and resumable):
        raise click.UsageError("--resume needs an --output in CSV or JSON Lines.")
    if output and output.exists() and not resume:
        raise click.ClickException(f"{output} exists. Add to it with --resume, or name another.")
    if crop is not None:
        Crop.parse(crop)
    earlier = read_earlier(output, resumable) if output and resumable and output.exists() else None

    from kenshot.cli.remote import Remote
    from kenshot.cli.taggers import Question, in_process, on_server
    from kenshot.cli.tagging import tag_all

    question, sorted_into = Question(threshold, scorer, crop), copy_to or link_to
    with (
        in_process(examples, question)
        if examples
        else on_server(Remote(url, api_key), arguments[0], question)
    ) as answering:
        if not (names := find_pictures(paths, leave_out=sorted_into)):
            raise click.ClickException("There are no pictures there.")
        shelves = Shelves(sorted_into, answering.labels, bool(link_to)) if sorted_into else None
        with writing(output, resumable or Table(answering.labels), earlier) as write:
            faults = tag_all(names, answering, write, earlier.tagged if earlier else {}, shelves)
    exit_if_any_failed(faults)
