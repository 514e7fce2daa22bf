"""`kenshot enrol` brings an episode on a server up to date with a folder or a zip."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from kenshot.cli.client import (
    Client,
    Json,
    episode_path,
    server_options,
    without_none,
)
from kenshot.cli.label_sheet import read_labels
from kenshot.cli.terminal import (
    SHARE,
    counted,
    exit_if_any_failed,
    label_options,
    multi_label_option,
    print_table,
    remark,
)
from kenshot.cli.upload import SENT_BY, Upload, is_export
from kenshot.images.labels import LabelFrom
from kenshot.tagging.answers import clean_label

_NOUNS = {"supports": "support", "samples": "sample", "validation": "validation picture"}
_LABELS_NAMED = 20


@click.command()
@click.argument("episode")
@click.argument(
    "source",
    metavar="[FOLDER_OR_ZIP]",
    type=click.Path(exists=True, path_type=Path),
    required=False,
)
@click.option("--label", help="For every picture, in place of its folder's name.")
@label_options
@click.option(
    "--labels",
    "sheet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE.csv",
    help="A spreadsheet with the columns `label` and `description`. Any others are metadata.",
)
@click.option("--labels-encoding", metavar="CODE_PAGE", help="Of that file, such as cp1252.")
@click.option(
    "--describe-by-name", is_flag=True, help="A label without a description gets its name."
)
@multi_label_option
@click.option("--samples", is_flag=True, help="Add the pictures as unlabelled samples.")
@click.option(
    "--validation", is_flag=True, help="Keep the pictures to measure on, not as examples."
)
@click.option("--prune", is_flag=True, help="Remove what enrol sent and FOLDER_OR_ZIP now lacks.")
@click.option(
    "--replace",
    is_flag=True,
    help="Make the episode FOLDER_OR_ZIP at one stroke, and print the changes, for undoing.",
)
@click.option("-y", "--yes", is_flag=True, help="Prune or replace without asking.")
@click.option("--threshold", type=SHARE, metavar="ETA", help="Set the episode's threshold.")
@click.option("--scorer", metavar="NAME", help="Set the episode's scorer.")
@click.option("--crop", metavar="X,Y,W,H", help="A new episode's region, in fractions.")
@server_options
def enrol(
    episode: str,
    source: Path | None,
    label: str | None,
    label_from: LabelFrom | None,
    zip_encoding: str | None,
    sheet: Path | None,
    labels_encoding: str | None,
    describe_by_name: bool,
    samples: bool,
    validation: bool,
    prune: bool,
    replace: bool,
    yes: bool,
    url: str,
    api_key: str | None,
    **settings: Any,
) -> None:
    """Upload labelled examples to an episode.

    A picture's label is the folder that holds it, and those in `unknown` are counter-examples.
    The episode is made if need be. Run again, it sends only what is new. It goes on past files
    that it cannot read, lists them, and then exits with 3.

    \b
    kenshot enrol pets a-folder-per-label
    kenshot enrol pets rex.jpg --label dog
    kenshot enrol pets a-folder-per-label --prune
    kenshot enrol pets an-export.zip --replace
    kenshot enrol pets unsorted-photos --samples
    kenshot enrol pets other-photos-by-label --validation
    kenshot enrol shop packshots --labels products.csv
    """
    if samples + (label is not None) + (label_from is not None) > 1:
        raise click.UsageError("Give only one of --label, --label-from and --samples.")
    if samples and (prune or validation):
        raise click.UsageError("--samples goes with neither --prune nor --validation.")
    is_partial = samples or validation or label is not None
    if replace and is_partial:
        raise click.UsageError("--replace goes with none of --label, --samples and --validation.")
    needs_source = is_partial or prune or replace
    if not source and (needs_source or not (sheet or describe_by_name)):
        raise click.UsageError("Missing argument 'FOLDER_OR_ZIP'.")
    label = None if label is None else clean_label(label)
    labels = read_labels(sheet, labels_encoding) if sheet else []
    client = Client(url, api_key)
    kind = "samples" if samples else "validation" if validation else "supports"
    upload = Upload(client, episode, without_none(settings), kind)
    # Only replacing brings back an export's settings, and the labels that have since been merged.
    replace |= bool(source and prune and not is_partial and is_export(source))
    if source and replace:
        click.get_current_context().call_on_close(lambda: _print_changes(client))
        _replace(
            upload, episode, source, {"label_from": label_from, "zip_encoding": zip_encoding}, yes
        )
    elif source:
        upload.send(source, label, label_from, zip_encoding)
        added = counted(upload.added, _NOUNS[kind])
        remark(f"{episode}: added {added}; {len(upload.ids) - upload.added:,} there already.")
    if upload.corrected:
        remark(f"Left {counted(len(upload.corrected), 'correction')} alone:")
        for support in upload.corrected:
            remark(f"  {support['file'] or support['id']} stays {support['label']}")
    if sheet or describe_by_name:
        upload.write_labels(labels, describe_by_name)
        _report_labels(episode, list(client.list_all(upload.labels)))
    if source and not (samples or replace) and (prune or label is None):
        listed = client.list_all(upload.target, label=label)
        lacking = [each for each in listed if each["id"] not in upload.ids]
        ours = [each for each in lacking if each["sent_by"] == SENT_BY]
        if prune and (foreign := len(lacking) - len(ours)):
            remark(
                f"Kept {counted(foreign, _NOUNS[kind])} that came another way, such as by the API."
            )
        if ours and not prune:
            remark(f"It also has {len(ours):,} that {source} lacks. --prune removes those.")
        elif ours and upload.failures:
            remark("Nothing is pruned while files cannot be used: only their copies may be left.")
        elif ours:
            _prune(client, episode, kind, ours, yes)
    exit_if_any_failed(upload.failures)


def _replace(upload: Upload, episode: str, source: Path, params: Json, yes: bool) -> None:
    if not yes and (present := upload.episode()):
        size = counted(sum(present["labels"].values()), "support")
        click.confirm(f"Replace {episode} and its {size} with {source}?", abort=True, err=True)
    replaced = upload.replace_all(source, params)
    for name in replaced["skipped"]:
        remark(f"Left out {name}: it is no picture, or is in no label's folder.")
    remark(f"{episode}: {upload.summary_of(replaced['change'])}")


def _print_changes(client: Client) -> None:
    """Even if the command fails halfway, so that a script can undo what it did."""
    for change in client.changes:
        click.echo(change)


def _prune(client: Client, episode: str, kind: str, pictures: Sequence[Json], yes: bool) -> None:
    print_table(sorted((each["label"], each["file"] or each["id"]) for each in pictures))
    if not yes:
        click.confirm(f"Remove these from {episode}?", abort=True, err=True)
    ids = [each["id"] for each in pictures]
    change = client.write("POST", f"{episode_path(episode)}/removals", json={kind: ids})["change"]
    remark(f"Removed {counted(len(ids), _NOUNS[kind])}, in the change {change}.")


def _report_labels(episode: str, labels: Sequence[Json]) -> None:
    """A label that the sheet spells otherwise than its folder shows up as one without supports."""
    described, annotated = (sum(bool(x[k]) for x in labels) for k in ("descriptions", "metadata"))
    remark(
        f"{episode} has {counted(len(labels), 'label')}: {described:,} with descriptions, "
        f"{annotated:,} with metadata."
    )
    if idle := [each["label"] for each in labels if not (each["supports"] or each["descriptions"])]:
        remark(f"{len(idle):,} of them cannot be given, for want of a support or a description:")
        remark(f"  {', '.join(idle[:_LABELS_NAMED])}{', …' if idle[_LABELS_NAMED:] else ''}")
