"""`kenshot prepare`"""

from typing import Any

import click


@click.command()
@click.option("--model", help="A shipped model's name, or a folder.  [default: dinov2-siglip2]")
@click.option("--words", is_flag=True, help="Also fetch its text half, which descriptions need.")
def prepare(words: bool, **overrides: Any) -> None:
    """Fetch and prepare a model now, so that no start needs the network."""
    from kenshot.runtime.graphs import Graphs
    from kenshot.runtime.text import TextEncoder, no_words
    from kenshot.settings import Settings
    from kenshot.tagging.manifest import Manifest

    settings = Settings.load(**overrides)
    encoders = Manifest.find(settings.model).encoders
    if words and not any(spec.text for spec in encoders):
        raise no_words(settings.model)
    for spec in encoders:
        graphs = Graphs(spec, settings.cache_dir)
        graphs.fastest_on_cpu()
        if settings.gpu_runtime == "onnxruntime" and not spec.is_own_onnx:
            graphs.for_gpu()
        if words and spec.text:
            TextEncoder(spec.text).fetch()
    click.echo(f"{settings.model} is ready, in {settings.cache_dir}.")
