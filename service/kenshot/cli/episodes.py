"""`kenshot episodes`"""

import contextlib
import functools
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import click

from kenshot.cli.findings import print_report, print_tuning
from kenshot.cli.library import as_unicode, find_pictures
from kenshot.cli.options import SHARE, server_options
from kenshot.cli.remote import Remote, episode_path
from kenshot.cli.terminal import counted, print_table, progress, remark

_AS_JSON = click.option("--json", "as_json", is_flag=True, help="Print the API's own answer.")


def _connected(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command a `Remote` first. The server's options may come before or after it."""

    @server_options
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        context = click.get_current_context()
        server = {name: arguments.pop(name) for name in ("url", "api_key")}
        for name in server:
            if context.get_parameter_source(name) != click.core.ParameterSource.COMMANDLINE:
                server[name] = (context.parent or context).params[name]
        with Remote(**server) as remote:
            command(remote, **arguments)

    return run


@click.group(invoke_without_command=True)
@server_options
@click.pass_context
def episodes(context: click.Context, /, **_: object) -> None:
    """List, show, report on, tune, export and delete episodes.

    On its own, it lists them.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_episodes)


@episodes.command("list")
@_AS_JSON
@_connected
def list_episodes(remote: Remote, as_json: bool) -> None:
    """List the episodes."""
    found = list(remote.list_all("v1/episodes"))
    if as_json:
        _print_json(found)
    elif not found:
        remark("There are no episodes yet. `kenshot enrol` makes one.")
    else:
        rows = [
            (
                each["id"],
                len(each["labels"].keys() - {"unknown"}),
                sum(each["labels"].values()),
                f"{each['threshold']:.3g}",
                each["expires_at"] or "never",
            )
            for each in found
        ]
        print_table([("EPISODE", "LABELS", "SUPPORTS", "THRESHOLD", "EXPIRES"), *rows])


@episodes.command()
@click.argument("episode")
@_AS_JSON
@_connected
def show(remote: Remote, episode: str, as_json: bool) -> None:
    """Show an episode's settings and labels."""
    found = remote.call("GET", episode_path(episode))
    if as_json:
        _print_json(found)
        return
    labels = found.pop("labels")
    print_table((name, "-" if value is None else value) for name, value in found.items())
    click.echo()
    print_table([("LABEL", "SUPPORTS"), *sorted(labels.items())])


@episodes.command()
@click.argument("episode")
@click.option("--threshold", type=SHARE, metavar="ETA", help="In place of the episode's.")
@click.option("--scorer", metavar="NAME", help="In place of the episode's.")
@_AS_JSON
@_connected
def report(remote: Remote, episode: str, as_json: bool, **params: object) -> None:
    """Say how well an episode works, and what would improve it."""
    path = episode_path(episode)
    found = remote.call("GET", f"{path}/report", params=params)
    if as_json:
        _print_json(found)
        return
    supports = remote.list_all(f"{path}/supports") if found["suspects"] else []
    print_report(found, {each["id"]: each["file"] for each in supports if each["file"]})


@episodes.command()
@click.argument("episode")
@click.option(
    "--max-unknown-accepted",
    type=SHARE,
    metavar="SHARE",
    help="Of strangers, that may get a label.",
)
@click.option(
    "--min-known-kept", type=SHARE, metavar="SHARE", help="Of known things, that must get a label."
)
@click.option(
    "--validation",
    type=click.Path(exists=True, path_type=Path),
    help="A folder or zip of other pictures, a folder per label. Other labels are strangers.",
)
@click.option("--scorer", metavar="NAME", help="In place of the episode's.")
@click.option("--apply", is_flag=True, help="Save the threshold in the episode.")
@_AS_JSON
@_connected
def tune(
    remote: Remote, episode: str, validation: Path | None, as_json: bool, **params: object
) -> None:
    """Choose the threshold for an outcome.

    \b
    kenshot episodes tune pets --max-unknown-accepted 0.05 --apply
    """
    if (params["max_unknown_accepted"] is None) == (params["min_known_kept"] is None):
        raise click.UsageError("Give either --max-unknown-accepted or --min-known-kept.")
    with _zipped(validation) as body:
        found = remote.call("POST", f"{episode_path(episode)}/tuning", params=params, content=body)
    (_print_json if as_json else print_tuning)(found)
    if found["threshold"] is None:
        raise click.ClickException("No threshold could be chosen.")


@episodes.command()
@click.argument("episode")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@_connected
def export(remote: Remote, episode: str, file: Path | None) -> None:
    """Save an episode as a new zip, which `kenshot enrol` takes back.

    FILE is EPISODE.zip by default.
    """
    with remote.stream("GET", f"{episode_path(episode)}/export") as response:
        file = file or Path(f"{episode}.zip")
        target = file.open("xb")
        try:
            with target, progress("Saving", unit=" bytes") as bar:
                for chunk in response.iter_bytes():
                    bar.update(target.write(chunk))
        except BaseException:
            file.unlink()
            raise
    remark(f"Saved {file}.")


@episodes.command()
@click.argument("episode")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@_connected
def delete(remote: Remote, episode: str, yes: bool) -> None:
    """Delete an episode and its supports."""
    path = episode_path(episode)
    if not yes:
        size = counted(sum(remote.call("GET", path)["labels"].values()), "support")
        click.confirm(f"Delete {episode} and its {size}?", abort=True, err=True)
    remote.call("DELETE", path)
    remark(f"Deleted {episode}.")


@contextlib.contextmanager
def _zipped(source: Path | None) -> Iterator[IO[bytes] | None]:
    """One request has to hold all the validation pictures, so a folder is packed on disk."""
    if source is None:
        yield None
    elif source.is_file():
        with source.open("rb") as file:
            yield file
    else:
        with tempfile.TemporaryFile() as file:
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
                for name in find_pictures([source]):
                    archive.write(name, as_unicode(str(Path(name).relative_to(source))))
            file.seek(0)
            yield file


def _print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
