"""`kenshot prepare`"""

from typing import Any

import click


@click.command()
@click.option("--model", help="A shipped model's name, or a folder.  [default: dinov2-siglip2]")
def prepare(**overrides: Any) -> None:
    """Fetch and prepare a model now, so that no start needs the network."""
    from kenshot.runtime.graphs import Graphs
    from kenshot.settings import Settings
    from kenshot.tagging.manifest import Manifest

    settings = Settings.load(**overrides)
    for spec in Manifest.find(settings.model).encoders:
        graphs = Graphs(spec, settings.cache_dir)
        graphs.fastest_on_cpu()
        if settings.gpu_runtime == "onnxruntime" and not spec.is_own_onnx:
            graphs.for_gpu()
    click.echo(f"{settings.model} is ready, in {settings.cache_dir}.")
