"""The commands that run the service, or look after its store."""

import asyncio
from pathlib import Path
from typing import Any

import click

from kenshot.settings import Settings


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="[default: 8000]")
@click.option("--model", help="A shipped model's name, or a folder.  [default: dinov2-small]")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), help="[default: auto]")
@click.option("--workers", type=int, help="Worker processes.  [default: one a core]")
@click.option("--data-dir", type=Path, help="Where SQLite keeps the episodes.")
@click.option("--redis-url", help="Keep the episodes in this Redis instead.")
@click.option("--root-path", help="The prefix that a proxy strips, such as /kenshot.")
@click.option(
    "--allow-anonymous", is_flag=True, default=None, help="Listen beyond loopback without keys."
)
def serve(**overrides: Any) -> None:
    """Run the service.

    Each option is also an environment variable, such as KENSHOT_PORT. Keys and limits are set
    only that way: see docs/operations.md.
    """
    from kenshot.api.logs import configure_logs

    settings = Settings.load(**overrides)
    configure_logs(settings.log_format)

    from kenshot.api.server import run

    run(settings)


@click.command()
def openapi() -> None:
    """Print the API's OpenAPI document, to generate a client from."""
    from kenshot.api.app import create_app
    from kenshot.api.openapi import as_yaml

    click.echo(as_yaml(create_app(Settings.load())).encode(), nl=False)


@click.command()
@click.option("--model", help="The model whose features to keep.  [default: dinov2-small]")
@click.option("--data-dir", type=Path, help="Where SQLite keeps the episodes.")
@click.option("--redis-url", help="The Redis that keeps the episodes instead.")
def prune(**overrides: Any) -> None:
    """Free the stored features of every model but one.

    No support is touched, and the service can keep running. A replica on another model would
    encode the supports again.
    """
    from kenshot.episodes.service import open_store
    from kenshot.tagging.manifest import Manifest

    settings = Settings.load(**overrides)
    keep = [spec.fingerprint for spec in Manifest.find(settings.model).encoders]

    async def prune_all() -> int:
        async with open_store(settings) as store:
            return sum([await store.prune_features(key, keep) for key in await store.keys()])

    click.echo(f"Freed {asyncio.run(prune_all()):,} features; kept those of {settings.model}.")
