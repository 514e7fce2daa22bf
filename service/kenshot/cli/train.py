"""`kenshot train`"""

import dataclasses
import functools
from pathlib import Path
from typing import Any, get_args

import click

from kenshot.cli.terminal import label_options
from kenshot.evaluation.datasets import Split, hold_out, read_names, read_sets
from kenshot.images.labels import LabelFrom
from kenshot.runtime.devices import Device
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.transforms import TRANSFORMS
from kenshot.settings import DEFAULT_MODEL
from kenshot.training import abm
from kenshot.training.fitting import Effort
from kenshot.training.job import Job
from kenshot.training.resnet import ResNetRecipe

COUNT = click.IntRange(min=1)
SET = click.Path(exists=True, path_type=Path)
_ABM_OPTIONS = {"steps", "learning_rate", "size", "layers", "stride", "self_alignment"}
OPTIONS_OF = {
    "frozen": {"model", "scorer", "steps", "names"},
    "abm-glyphs": _ABM_OPTIONS,
    "abm-photos": _ABM_OPTIONS,
    "resnet12": {"steps", "learning_rate", "size", "transform", "episode_steps", "shots"},
}

names_option = click.option(
    "--names",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=lambda _, __, path: path and read_names(path),
    help="For descriptions: a JSON file with, by set and label, a name or a list of them.",
)


def layer_numbers(text: str) -> tuple[int, ...]:
    return tuple(sorted({int(number) for number in text.split(",")}))


@click.command()
@click.argument("data", nargs=-1, required=True, type=SET)
@click.option("--out", required=True, type=Path, help="The model folder to write.")
@click.option("--encoder", type=click.Choice(OPTIONS_OF), default="frozen", help="What to train.")
@click.option("--model", help="frozen: whose encoder to keep.  [default: dinov2-siglip2]")
@click.option("--scorer", multiple=True, help="frozen: a scorer to fit.  [default: the first]")
@names_option
@click.option("--steps", type=COUNT, help="[default: frozen 300, abm 5000, resnet12 60000]")
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, min_open=True),
    help="[default: abm 0.004, resnet12 0.05]",
)
@click.option("--size", type=click.IntRange(16, 224), help="In pixels.  [default: 84, glyphs 28]")
@click.option("--layers", type=layer_numbers, metavar="4,5,6", help="abm: those of a hypercolumn.")
@click.option("--stride", type=COUNT, help="abm: pixels between points.  [default: 6, glyphs 2]")
@click.option("--self-alignment", type=click.FloatRange(0), help="abm: its weight.  [default: 1]")
@click.option("--transform", type=click.Choice(TRANSFORMS), help="resnet12  [default: ltn]")
@click.option("--episode-steps", type=COUNT, help="resnet12: after pretraining.  [default: 20000]")
@click.option("--shots", type=COUNT, help="resnet12: in those episodes.  [default: 1]")
@click.option(
    "--held-out",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.2,
    help="The share of labels to validate on.",
)
@click.option("--validate-on", multiple=True, type=SET, help="A set to validate on instead.")
@click.option("--per-label", type=click.IntRange(min=2), help="Use a label's first pictures only.")
@click.option("--labels", type=click.IntRange(min=2), help="Use a set's first labels only.")
@label_options
@click.option("--episodes", type=COUNT, default=Effort.episodes, help="To fit each network to.")
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option(
    "--device", type=click.Choice(get_args(Device)), default="auto", envvar="KENSHOT_DEVICE"
)
@click.option(
    "--workers", type=COUNT, envvar="KENSHOT_WORKERS", help="[default: one for each core]"
)
@click.option("--cache-dir", type=Path, envvar="KENSHOT_CACHE_DIR", help="For graphs and features.")
def train(
    data: tuple[Path, ...],
    out: Path,
    encoder: str,
    held_out: float,
    validate_on: tuple[Path, ...],
    per_label: int | None,
    labels: int | None,
    label_from: LabelFrom | None,
    zip_encoding: str | None,
    episodes: int,
    seed: int,
    device: Device,
    workers: int | None,
    cache_dir: Path | None,
    **recipe: Any,
) -> None:
    """Fit scorers, or train a whole encoder, on folders or zips with a folder for each label.

    After an interruption, run the same command again to resume.
    """
    recipe = {name: value for name, value in recipe.items() if value not in (None, ())}
    if misplaced := recipe.keys() - OPTIONS_OF[encoder]:
        option = min(misplaced).replace("_", "-")
        raise click.UsageError(f"--{option} does not apply to --encoder {encoder}.")
    read = functools.partial(read_sets, label_from=label_from, zip_encoding=zip_encoding)
    split = hold_out(read(data, per_label, labels), 0 if validate_on else held_out, seed)
    if validate_on:
        split = Split(split.training, hold_out(read(validate_on, per_label), 0, seed).training)
    method_steps = (
        recipe.pop("steps", Effort.method_steps) if encoder == "frozen" else Effort.method_steps
    )
    effort = Effort(method_steps, episodes, seed)
    cache_dir = cache_dir or EncoderOptions().cache_dir
    job = Job(split, out, effort, EncoderOptions(device, workers=workers, cache_dir=cache_dir))
    if encoder == "frozen":
        job.fit_scorers(
            recipe.get("model", DEFAULT_MODEL), recipe.get("scorer", ()), recipe.get("names")
        )
    elif encoder == "resnet12":
        job.train_resnet(ResNetRecipe(**recipe, seed=seed))
    else:
        base = abm.GLYPHS if encoder == "abm-glyphs" else abm.PHOTOS
        job.train_abm(dataclasses.replace(base, **recipe, seed=seed))
    click.echo(f"Serve it with: kenshot serve --model {out.resolve()}")
