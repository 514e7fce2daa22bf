"""`kenshot evaluate`"""

import dataclasses
import functools
import json
from pathlib import Path
from typing import TextIO, get_args

import click
import torch
from click.core import ParameterSource

import kenshot
from kenshot.cli import evaluate_finding
from kenshot.cli.terminal import label_options
from kenshot.cli.train import names_option
from kenshot.evaluation import evaluator, plots, scenarios
from kenshot.evaluation.baselines import baselines_for
from kenshot.evaluation.datasets import Names, Pool, read_sets
from kenshot.evaluation.finding import BOXES, read_photos
from kenshot.images.labels import LabelFrom
from kenshot.runtime.devices import Device
from kenshot.runtime.encoder import EncoderOptions
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.training.fitting import Effort, Fitter

_SET = click.Path(exists=True, path_type=Path)
_COUNT = click.IntRange(min=1)
_ONLY_FOR_BOXES = {"label", "examples"}
_FOR_BOTH = {"data", "model", "scorer", "threshold", "labels", "as_json", "device", "workers"}
_FOR_BOTH |= {"label_from", "zip_encoding"}


@click.command()
@click.argument("data", nargs=-1, required=True, type=_SET)
@click.option("--model", default=DEFAULT_MODEL, envvar="KENSHOT_MODEL", help="A name or a folder.")
@click.option("--scorer", help="One of the model's scorers.  [default: its first]")
@click.option(
    "--rows",
    default="5x5",
    help="With commas between them: labels x shots, as in 5x1, perhaps followed by a hyphen and "
    f"{', '.join(scenarios.VARIANTS)}; "
    f"{', '.join(scenarios.NAMED)}; or all.",
)
@click.option("--episodes", default=100, type=_COUNT, help="For each row and set.")
@click.option("--threshold", default=DEFAULT_THRESHOLD, type=click.FloatRange(0, 1), help="η.")
@click.option("--seed", default=0, type=click.IntRange(min=0))
@click.option("--per-label", type=click.IntRange(min=2), help="Use a label's first pictures only.")
@click.option("--labels", type=click.IntRange(min=2), help="Use a set's first labels only.")
@click.option("--label", multiple=True, help="With boxes: a label to find.  [default: all]")
@click.option("--examples", type=_SET, help="With boxes: supports, in place of the largest boxes.")
@label_options
@click.option(
    "--refit-on",
    multiple=True,
    type=_SET,
    help="Score each set with weights fitted anew on these sets, less those of its own fold.",
)
@click.option("--folds", default=5, type=_COUNT, help="For --refit-on.")
@click.option(
    "--queries-from",
    type=_SET,
    help="Take the queries from this set, which has the same labels as DATA.",
)
@names_option
@click.option("--yardstick/--no-yardstick", default=True, help="Plain cosine, beside the scorer.")
@click.option("--by-set", is_flag=True, help="Print each set's figures below their mean.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure and curve as JSON.")
@click.option("--curves", type=click.File("w", "utf-8", lazy=False), help="Draw them in this SVG.")
@click.option(
    "--device",
    default="auto",
    type=click.Choice(get_args(Device)),
    envvar="KENSHOT_DEVICE",
    help="To encode on.",
)
@click.option(
    "--workers",
    type=_COUNT,
    envvar="KENSHOT_WORKERS",
    help="That decode and encode.  [default: one for each core]",
)
@click.option("--cache-dir", type=Path, envvar="KENSHOT_CACHE_DIR", help="For graphs and features.")
def evaluate(
    data: tuple[Path, ...],
    model: str,
    scorer: str | None,
    rows: str,
    episodes: int,
    threshold: float,
    seed: int,
    per_label: int | None,
    labels: int | None,
    label: tuple[str, ...],
    examples: Path | None,
    label_from: LabelFrom | None,
    zip_encoding: str | None,
    refit_on: tuple[Path, ...],
    folds: int,
    queries_from: Path | None,
    names: Names | None,
    yardstick: bool,
    by_set: bool,
    as_json: bool,
    curves: TextIO | None,
    device: Device,
    workers: int | None,
    cache_dir: Path | None,
) -> None:
    """Measure accuracy and the rejection of strangers on labelled pictures.

    Each DATA is a folder or zip with a folder for each label. Features are cached, so only the
    first run has to encode. If DATA holds photos and a boxes.json, this measures finding objects.
    """
    torch.set_num_threads(1)  # An episode's products are too small to share out.
    photos = read_photos(data[0], zip_encoding) if len(data) == 1 else None
    _refuse_idle_options(has_boxes=photos is not None)
    if photos is not None:
        with kenshot.Tagger(
            examples or (),
            threshold=threshold,
            scorer=scorer,
            model=model,
            device=device,
            workers=workers,
            label_from=label_from,
            zip_encoding=zip_encoding,
            cache=True,
        ) as tagger:
            if not examples:
                photos = evaluate_finding.enrol_from_boxes(tagger, photos, label, labels)
            evaluate_finding.report(tagger, photos, as_json)
        return
    options = EncoderOptions(
        device=device, workers=workers, cache_dir=cache_dir or EncoderOptions().cache_dir
    )
    chosen = scenarios.ALL if rows == "all" else [name.strip() for name in rows.split(",")]
    trial = evaluator.Trial(chosen, episodes, threshold, seed, encoder=options)
    read = functools.partial(read_sets, label_from=label_from, zip_encoding=zip_encoding)
    loaded, sets = Model.load(Manifest.find(model)), read(data, per_label, labels)
    scorer, manifest = scorer or loaded.default_scorer, loaded.manifest
    loaded.scorer(scorer)
    models = dict.fromkeys(sets, loaded)
    if refit_on:
        fitted_on = read(refit_on, per_label, labels)
        fitter = Fitter(manifest, scorer, fitted_on, Effort(seed=seed), options, names=names)
        models = fitter.held_out_models(list(sets), folds)
    asked = read([queries_from]).popitem()[1] if queries_from else ()
    if yardstick:
        trial = dataclasses.replace(trial, baselines=baselines_for(manifest))
    results = evaluator.evaluate(models, scorer, Pool(sets, asked, names), trial)
    if as_json:
        heading = {"model": manifest.name, "scorer": scorer, "episodes": episodes, "seed": seed}
        click.echo(json.dumps({**heading, "rows": [row.as_json() for row in results]}))
    else:
        click.echo(plots.table(results, scorer, by_set))
    if curves:
        curves.write(plots.curves(results, scorer))


def _refuse_idle_options(has_boxes: bool) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        if context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        if name not in _FOR_BOTH and (name in _ONLY_FOR_BOXES) != has_boxes:
            kind = "not for a set" if has_boxes else "only for a single set"
            raise click.UsageError(f"{option.opts[0]} is {kind} with a {BOXES}.")
    if context.params["examples"] and (context.params["label"] or context.params["labels"]):
        raise click.UsageError("--examples brings its own labels.")
