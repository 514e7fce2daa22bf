"""Reports and tunings, in words."""

import re
import textwrap
from collections.abc import Mapping, Sequence

import click

from kenshot.cli.remote import Json
from kenshot.cli.terminal import counted, plain, print_table

_RATES = {
    "known_right": "pictures of the labels that get their own",
    "known_kept": "pictures of the labels that get any label",
    "unknown_accepted": "strangers that get a label",
}


def print_report(report: Json, files: Mapping[str, str]) -> None:
    """`files` gives the file name to show for a support's id."""
    click.echo(f"Tried {report['tested']:,} of {counted(report['supports'], 'support')}.")
    _print_expectation(report["expectation"])
    click.echo()
    labels = [
        (each["label"], each["supports"], _percent(each["accuracy"]), _percent(each["known_right"]))
        for each in report["labels"]
    ]
    print_table([("LABEL", "SUPPORTS", "RANKED FIRST", "ACCEPTED TOO"), *labels])
    named = [
        re.sub(r"[\w.-]+(?= \(“)", lambda found: files.get(found[0], found[0]), line)
        for line in report["advice"]
    ]
    _print_advice(named)


def print_tuning(tuning: Json) -> None:
    if tuning["expectation"]:
        _print_expectation(tuning["expectation"])
        click.echo("Saved." if tuning["applied"] else "Not saved: add --apply for that.")
    _print_advice(tuning["advice"])


def _print_expectation(expectation: Json) -> None:
    click.echo(f"At a threshold of {expectation['threshold']:.3g}, expect:")
    for name, words in _RATES.items():
        if rate := expectation[name]:
            span = f"{_percent(rate['low'])} to {_percent(rate['high'])}"
            click.echo(f"  {_percent(rate['expected']):>4}  {words} ({span})")
        else:
            click.echo(f"     ?  {words} (none could be tried)")


def _print_advice(advice: Sequence[str]) -> None:
    if advice:
        click.echo()
    for line in advice:
        click.echo(textwrap.fill(plain(line), 100, initial_indent="- ", subsequent_indent="  "))


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
