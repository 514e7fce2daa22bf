"""The commands that run the service, or describe its API."""

from pathlib import Path
from typing import Any

import click

from kenshot.settings import Settings


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=int, help="[default: 8000]")
@click.option("--model", help="A shipped model's name, or a folder.  [default: dinov2-siglip2]")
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
