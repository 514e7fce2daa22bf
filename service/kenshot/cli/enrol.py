"""`kenshot enrol`"""

from pathlib import Path
from typing import Any

import click

from kenshot.cli.options import SHARE, server_options
from kenshot.cli.terminal import counted, exit_if_any_failed, print_table, remark
from kenshot.tagging.answers import clean_label


@click.command()
@click.argument("episode")
@click.argument("source", metavar="FOLDER_OR_ZIP", type=click.Path(exists=True, path_type=Path))
@click.option("--label", help="For every picture, in place of its folder's name.")
@click.option("--prune", is_flag=True, help="Remove the supports that FOLDER_OR_ZIP lacks.")
@click.option("-y", "--yes", is_flag=True, help="Prune without asking.")
@click.option("--threshold", type=SHARE, metavar="ETA", help="Set the episode's threshold.")
@click.option("--scorer", metavar="NAME", help="Set the episode's scorer.")
@click.option("--crop", metavar="X,Y,W,H", help="A new episode's region, in fractions.")
@server_options
def enrol(
    episode: str,
    source: Path,
    label: str | None,
    prune: bool,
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
    """
    from kenshot.cli.enrolment import Enrolment
    from kenshot.cli.remote import Remote

    label = None if label is None else clean_label(label)
    with Remote(url, api_key) as remote:
        enrolment = Enrolment(remote, episode, settings)
        outcome = enrolment.send(source, label)
        kept = len(outcome.ids) - outcome.added
        remark(f"{episode}: added {counted(outcome.added, 'support')}; {kept:,} there already.")
        others = enrolment.others(outcome, label) if prune or label is None else []
        if others and not prune:
            remark(f"It also has {len(others):,} that {source} lacks. --prune removes those.")
        elif others and outcome.faults:
            remark(
                "Nothing is pruned while files cannot be used: a support may be their only copy."
            )
        elif others:
            print_table(sorted((each["label"], each["file"] or each["id"]) for each in others))
            if not yes:
                click.confirm(f"Remove these from {episode}?", abort=True, err=True)
            enrolment.remove(others)
            remark(f"Removed {counted(len(others), 'support')}.")
    exit_if_any_failed(outcome.faults)
