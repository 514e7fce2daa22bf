"""The commands that look after the store. The service can keep running during each."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import click

from kenshot.cli.terminal import SOME_FILES_FAILED, counted, remark
from kenshot.settings import Settings
from kenshot.stores import open_store
from kenshot.stores.backup import Copied, back_up, restore_backup

_data_dir = click.option("--data-dir", type=Path, help="Where SQLite keeps the episodes.")
_redis_url = click.option("--redis-url", help="The Redis that keeps the episodes instead.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_data_dir
@_redis_url
def backup(file: Path, **overrides: Any) -> None:
    """Copy every episode of every namespace into a new FILE.

    The service can keep running. FILE appears only once it is complete.
    It goes on past an episode that is damaged, names it, and then exits with 3.
    """

    async def run() -> Copied:
        async with open_store(Settings.load(**overrides), read_only=True) as store:
            return await back_up(store, file)

    _tell("Backed up", _run_to_a_tidy_end(run))


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace the episodes that the store has already.")
@_data_dir
@_redis_url
def restore(file: Path, replace: bool, **overrides: Any) -> None:
    """Put the episodes of a backup into a store of either kind.

    The service can keep running. Each episode arrives whole or not at all, and those that the
    backup lacks are left alone. It names an episode that it had to leave out, and exits with 3.
    """

    async def run() -> Copied:
        async with open_store(Settings.load(**overrides)) as store:
            return await restore_backup(file, store, replace)

    _tell("Restored", _run_to_a_tidy_end(run))


@click.command()
@click.option("--model", help="The model whose features to keep.  [default: dinov2-siglip2]")
@_data_dir
@_redis_url
def prune(**overrides: Any) -> None:
    """Free the stored features of every model but one.

    No support is touched, and the service can keep running. A replica on another model would
    encode the supports again.
    """
    from kenshot.tagging.manifest import Manifest

    settings = Settings.load(**overrides)
    manifest = Manifest.find(settings.model)
    keep = [spec.fingerprint for spec in (*manifest.encoders, manifest.text) if spec]

    async def prune_all() -> int:
        async with open_store(settings) as store:
            await store.upgrade()
            return sum([await store.prune_features(key, keep) for key in await store.keys()])

    click.echo(f"Freed {asyncio.run(prune_all()):,} features; kept those of {settings.model}.")


def _run_to_a_tidy_end(work: Callable[[], Awaitable[Copied]]) -> Copied:
    """Being told to end cancels the work as Ctrl-C does, so that it removes what is half done."""

    async def run() -> Copied:
        task = asyncio.ensure_future(work())
        for number in signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                asyncio.get_running_loop().add_signal_handler(
                    number, lambda: task.cancelling() or task.cancel()
                )
        return await task

    try:
        return asyncio.run(run())
    except asyncio.CancelledError:
        raise click.Abort from None


def _tell(verb: str, copied: Copied) -> None:
    click.echo(
        f"{verb} {counted(copied.episodes, 'episode')}, with {counted(copied.supports, 'support')} "
        f"and {counted(copied.samples, 'sample')}."
    )
    for key, cause in copied.left_out:
        remark(f"Left out {key}: {cause}")
    if copied.left_out:
        sys.exit(SOME_FILES_FAILED)
