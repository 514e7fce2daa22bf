"""Prints Markdown tables, a row as soon as it is known."""

from collections.abc import Iterable, Sequence

import click


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    click.echo(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        click.echo(f"| {' | '.join(row)} |")
