"""`kenshot episodes`"""

import contextlib
import functools
import json
import textwrap
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from kenshot.cli.client import Client, Json, episode_path, server_options
from kenshot.cli.terminal import SHARE, counted, label_options, plain, print_table, progress, remark
from kenshot.cli.upload import zipped

_RATES = {
    "known_right": "pictures of the labels that get their own",
    "known_kept": "pictures of the labels that get any label",
    "unknown_accepted": "strangers that get a label",
}
_SOURCES = {
    "validation": "counted on the validation pictures",
    "samples": "estimated from the samples' scores",
    "supports": "estimated from the supports alone",
}
_MISTAKES_NAMED = 20
_AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print the API's own answer.")


def _connected(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command a `Client` first. The server's options may come before or after it."""

    @server_options
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        context = click.get_current_context()
        server = {name: arguments.pop(name) for name in ("url", "api_key")}
        for name in server:
            if context.get_parameter_source(name) != click.core.ParameterSource.COMMANDLINE:
                server[name] = (context.parent or context).params[name]
        command(Client(**server), **arguments)

    return run


@click.group(invoke_without_command=True)
@server_options
@click.pass_context
def episodes(context: click.Context, /, **_: object) -> None:
    """List, show, report on, tune, undo, export and delete episodes.

    On its own, it lists them.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_episodes)


@episodes.command("list")
@_AS_JSON
@_connected
def list_episodes(client: Client, as_json: bool) -> None:
    """List the episodes."""
    found = list(client.list_all("v1/episodes"))
    if as_json:
        _print_json(found)
    elif not found:
        remark("There are no episodes yet. `kenshot enrol` makes one.")
    else:
        heading = "EPISODE", "LABELS", "SUPPORTS", "THRESHOLD", "EXPIRES"
        print_table([heading, *map(_episode_row, found)])


@episodes.command()
@click.argument("episode")
@_AS_JSON
@_connected
def show(client: Client, episode: str, as_json: bool) -> None:
    """Show an episode's settings and labels."""
    found = client.call("GET", episode_path(episode))
    if as_json:
        _print_json(found)
        return
    del found["labels"]
    print_table((name, "-" if value is None else value) for name, value in found.items())
    click.echo()
    labels = client.list_all(f"{episode_path(episode)}/labels")
    rows = [(each["label"], each["supports"], "; ".join(each["descriptions"])) for each in labels]
    print_table([("LABEL", "SUPPORTS", "DESCRIPTIONS" * any(row[2] for row in rows)), *rows])


@episodes.command()
@click.argument("episode")
@click.option("--threshold", type=SHARE, metavar="ETA", help="In place of the episode's.")
@click.option("--scorer", metavar="NAME", help="In place of the episode's.")
@click.option("--max-error", type=SHARE, help="Fail if more than this share is answered wrongly.")
@_AS_JSON
@_connected
def report(
    client: Client, episode: str, max_error: float | None, as_json: bool, **params: object
) -> None:
    """Say how well an episode works, and what would improve it."""
    path = episode_path(episode)
    found = client.call("GET", f"{path}/report", params=params)
    if as_json:
        _print_json(found)
    else:
        _print_report(client, path, found)
    if max_error is None:
        return
    if not (error := found["error"]):
        raise click.ClickException("The error cannot be measured. Add validation pictures.")
    if error["expected"] > max_error:
        raise click.ClickException(
            f"The error is {error['expected']:.1%}, and --max-error is {max_error:.1%}."
        )


@episodes.command()
@click.argument("episode")
@click.option("--max-unknown-accepted", type=SHARE, help="Of strangers, that may get a label.")
@click.option("--min-known-kept", type=SHARE, help="Of known things, that must get a label.")
@click.option(
    "--validation",
    type=click.Path(exists=True, path_type=Path),
    help="A folder or zip with a folder per label, in place of the episode's validation pictures.",
)
@label_options
@click.option("--scorer", metavar="NAME", help="In place of the episode's.")
@click.option("--apply", is_flag=True, help="Save the threshold in the episode.")
@_AS_JSON
@_connected
def tune(
    client: Client, episode: str, validation: Path | None, as_json: bool, **params: object
) -> None:
    """Choose the threshold for an outcome.

    \b
    kenshot episodes tune pets --max-unknown-accepted 0.05 --apply
    """
    if (params["max_unknown_accepted"] is None) == (params["min_known_kept"] is None):
        raise click.UsageError("Give either --max-unknown-accepted or --min-known-kept.")
    with zipped(validation) if validation else contextlib.nullcontext() as body:
        found = client.call("POST", f"{episode_path(episode)}/tuning", params=params, content=body)
    if as_json:
        _print_json(found)
    else:
        if found["expectation"]:
            _print_expectation(found["expectation"])
        if found["threshold"] is not None:
            click.echo("Saved.\n" if found["applied"] else "Not saved: add --apply for that.\n")
        for text in found["advice"]:
            _print_advice(text)
    if found["threshold"] is None:
        raise click.ClickException("No threshold could be chosen. The episode keeps its own.")


@episodes.command()
@click.argument("episode")
@_AS_JSON
@_connected
def changes(client: Client, episode: str, as_json: bool) -> None:
    """List an episode's changes of the last hour, the newest first."""
    found = list(client.list_all(f"{episode_path(episode)}/changes"))
    if as_json:
        _print_json(found)
    elif not found:
        remark(f"{episode} has no change of the last hour.")
    else:
        print_table([("CHANGE", "TIME", "ACTION", "WHAT IT DID"), *map(_change_row, found)])


@episodes.command()
@click.argument("episode")
@click.argument("ids", metavar="[CHANGE]...", nargs=-1)
@_connected
def undo(client: Client, episode: str, ids: Sequence[str]) -> None:
    """Take changes back, the newest first.

    Without CHANGE, the last that has not been undone. Run again, it goes further back.
    """
    path = f"{episode_path(episode)}/changes"
    kept = list(client.list_all(path))
    if missing := set(ids) - {change["id"] for change in kept}:
        raise click.ClickException(
            plain(f"{episode} has no change {min(missing)} of the last hour. Nothing was undone.")
        )
    in_effect = [change for change in kept if not (change["undone"] or change["undoes"])]
    if not (chosen := [change for change in kept if change["id"] in ids] or in_effect[:1]):
        raise click.ClickException(f"{episode} has no change of the last hour to undo.")
    for change in chosen:
        has_altered = client.write("POST", f"{path}/{change['id']}/undo")["change"]
        verb = "Undid" if has_altered else "There is nothing to put back of"
        remark(f"{verb} {change['id']}: {change['summary']}")


@episodes.command()
@click.argument("episode")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@_connected
def export(client: Client, episode: str, file: Path | None) -> None:
    """Save an episode as a new zip, which `kenshot enrol` takes back.

    FILE is EPISODE.zip by default.
    """
    with client.stream("GET", f"{episode_path(episode)}/export") as response:
        file = file or Path(f"{episode}.zip")
        target = file.open("xb")
        try:
            with target:
                target.writelines(progress("Saving", response.iter_bytes(1_000_000), unit="MB"))
        except BaseException:
            file.unlink()
            raise
    remark(f"Saved {file}.")


@episodes.command()
@click.argument("episode")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@_connected
def delete(client: Client, episode: str, yes: bool) -> None:
    """Delete an episode with all that it has. This cannot be undone."""
    path = episode_path(episode)
    if not yes:
        size = counted(sum(client.call("GET", path)["labels"].values()), "support")
        click.confirm(f"Delete {episode} and its {size}?", abort=True, err=True)
    client.call("DELETE", path)
    remark(f"Deleted {episode}.")


def _print_report(client: Client, path: str, found: Json) -> None:
    if error := found["error"]:
        click.echo(f"Answered wrongly: {_ranged(error)}, {_SOURCES[found['source']]}.")
    validation = client.list_all(f"{path}/validation") if found["mistakes"] else []
    checks = {each["id"]: each["file"] for each in validation}
    for mistake in found["mistakes"][:_MISTAKES_NAMED]:
        name = checks.get(mistake["validation_id"]) or mistake["validation_id"]
        click.echo(plain(f"    {name} (“{mistake['label']}”) gets “{mistake['answer']}”"))
    if found["mistakes"][_MISTAKES_NAMED:]:
        click.echo("    --json lists more.")
    click.echo(f"Tried {found['tested']:,} of {counted(found['supports'], 'support')}.")
    _print_expectation(found["expectation"])
    click.echo()
    labels = [
        (each["label"], each["supports"], _percent(each["accuracy"]), _percent(each["known_right"]))
        for each in found["labels"]
    ]
    print_table([("LABEL", "SUPPORTS", "RANKED FIRST", "ACCEPTED TOO"), *labels])
    click.echo()
    supports = client.list_all(f"{path}/supports") if found["suspects"] else []
    files = {each["id"]: each["file"] for each in supports}
    for advice in found["recommendations"]:
        _print_advice(advice["text"])
        for support_id, label in zip(advice["support_ids"], advice["labels"], strict=False):
            click.echo(plain(f"    {files.get(support_id) or support_id} (“{label}”)"))


def _episode_row(episode: Json) -> tuple[object, ...]:
    counts = len(episode["labels"].keys() - {"unknown"}), sum(episode["labels"].values())
    return episode["id"], *counts, f"{episode['threshold']:.3g}", episode["expires_at"] or "never"


def _change_row(change: Json) -> tuple[object, ...]:
    time = datetime.fromisoformat(change["made_at"]).astimezone()
    summary = change["summary"] + " (Undone.)" * change["undone"]
    return change["id"], f"{time:%H:%M:%S}", change["action"], summary


def _print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def _print_expectation(expectation: Json) -> None:
    click.echo(f"At a threshold of {expectation['threshold']:.3g}, expect:")
    for name, words in _RATES.items():
        if rate := expectation[name]:
            span = f"{_percent(rate['low'])} to {_percent(rate['high'])}"
            click.echo(f"  {_percent(rate['expected']):>4}  {words} ({span})")
        else:
            click.echo(f"     ?  {words} (none could be tried)")


def _print_advice(text: str) -> None:
    click.echo(textwrap.fill(plain(text), 100, initial_indent="- ", subsequent_indent="  "))


def _ranged(rate: Json) -> str:
    return f"{_percent(rate['expected'])} ({_percent(rate['low'])} to {_percent(rate['high'])})"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
