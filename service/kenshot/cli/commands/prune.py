"""`kenshot prune`"""

from pathlib import Path
from typing import Any

import click


@click.command()
@click.option("--model", help="The model whose features to keep.  [default: dinov2-small]")
@click.option("--data-dir", type=Path, help="Where SQLite keeps the episodes.")
@click.option("--redis-url", help="The Redis that keeps the episodes instead.")
def prune(**overrides: Any) -> None:
    """Free the stored features of every model but one.

    No support is touched, and the service can keep running. A replica on another model would
    encode the supports again.
    """
    import asyncio

    from kenshot.episodes.service import open_store
    from kenshot.settings import Settings
    from kenshot.tagging.manifest import Manifest

    settings = Settings.load(**overrides)
    keep = Manifest.find(settings.model).encoder.fingerprint

    async def prune_all() -> int:
        async with open_store(settings) as store:
            return sum([await store.prune_features(key, keep) for key in await store.keys()])

    click.echo(f"Freed {asyncio.run(prune_all()):,} features; kept those of {settings.model}.")
