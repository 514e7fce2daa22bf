"""The tables of docs/accuracy.md: `python -m benchmarks.accuracy DATA WEIGHTS [TABLE …]`.

Every set is scored by weights that were fitted without it. They are kept in the folder WEIGHTS, so
only the first run has to fit them.
"""

import argparse
import copy
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from kenshot.evaluation import plots, scenarios
from kenshot.evaluation.baselines import BASELINES
from kenshot.evaluation.datasets import Pool, encode_all, read_sets
from kenshot.evaluation.episodes import MIXES, draw, pick_classes, set_aside, with_samples
from kenshot.evaluation.evaluator import Plan, Run, evaluate
from kenshot.evaluation.metrics import rates
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.statistics import COUNTER_EXAMPLE
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model, build_scorer
from kenshot.tagging.usefulness import most_useful
from kenshot.training.fitting import Effort, Fitter
from kenshot.training.job import write_weights

TEN = (
    *("miniimagenet-test", "cifar10", "birds", "flowers", "grocery"),
    *("cars", "objects", "scenes", "textures", "clothing"),
)
FITTED_ON = (*TEN[1:], "miniimagenet-val")
HEADLINE = "5x5", "15x5", "5x1", "1x5"
SCORER, FOLDS, PER_LABEL = "snatcher", 5, 60


class Tables:
    def __init__(self, data: Path, weights: Path, model: str, episodes: int) -> None:
        self.data, self.episodes, self.manifest = data, episodes, Manifest.find(model)
        self.models, fitter = {}, None
        for fold in range(FOLDS):
            names, path = TEN[fold::FOLDS], weights / f"{self.manifest.name}-{fold}.safetensors"
            if not path.exists():
                sets, options = self.read(*FITTED_ON), EncoderOptions()
                fitter = fitter or Fitter(self.manifest, SCORER, sets, Effort(), options)
                write_weights(fitter.fit(without=names), path)
            scorer = build_scorer(self.manifest, SCORER)
            scorer.load_state_dict(load_file(path))
            self.models |= dict.fromkeys(names, Model(self.manifest, {SCORER: scorer}))

    def read(self, *names: str):
        return read_sets([self.data / f"{name}.zip" for name in names], PER_LABEL)

    def show(self, rows, share=1.0, pool=None, models=None, baselines=(), by_set=False) -> None:
        plan = Plan(rows, round(self.episodes * share), baselines=baselines)
        results = evaluate(models or self.models, SCORER, pool or Pool(self.read(*TEN)), plan)
        print(plots.table(results, SCORER, by_set), flush=True)

    def headline(self) -> None:
        self.show(HEADLINE, baselines=list(BASELINES), by_set=True)

    def ungated(self) -> None:
        """Both encoders on every query."""
        models = copy.deepcopy(self.models)
        for model in models.values():
            scorer = model.scorer(SCORER)
            for step in scorer.steps[:-1]:
                scorer.exit_of(step).least_gain = 0
        self.show(HEADLINE, models=models, baselines=["yardstick"])

    def sizes(self) -> None:
        self.show(
            [*scenarios.SIZES[len(HEADLINE) :], "1-and-50-shots"], 0.5, baselines=["yardstick"]
        )

    def flaws(self) -> None:
        self.show([name for name in scenarios.NAMED if name != "1-and-50-shots"], 0.5)

    def conditions(self) -> None:
        rows = [f"5x5-{name}" for name in ("night", "grey", "sideways", "recoloured")]
        self.show(rows, 0.5, by_set=True)

    def packshots(self) -> None:
        """By the weights that have not seen the same products in grocery.zip."""
        (photos,) = self.read("packshot-photos").values()
        rows = [f"61x1{x}" for x in ("", "-untaught", "-taught", "-no-samples", "-uneven-samples")]
        models = {"packshots": self.models["grocery"]}
        self.show(rows, 0.5, Pool(self.read("packshots"), photos), models, list(BASELINES))

    def webcams(self) -> None:
        """Two of the four cameras are labels, with supports by day."""
        (frames,) = self.read("webcams").values()
        day, night = (
            [replace(x, label=x.label[0]) for x in frames if x.label.endswith(time)]
            for time in ("day", "night")
        )
        models = {"webcams": self.models["miniimagenet-test"]}
        for queries in (), night:
            self.show(["2x5"], 0.5, Pool({"webcams": day}, queries), models)

    def samples(self) -> None:
        sizes = "5x5", "5x1", "1x5"
        self.show([f"{size}-{mix}-samples" for size in sizes for mix in ("no", *MIXES)], 0.3)

    def useful(self) -> None:
        """Five labels of two supports, and eight samples of each of ten classes."""
        pool, random = Pool(self.read(*TEN)), np.random.default_rng(0)
        pictures, errors = encode_all(self.manifest.encoders, pool.pictures), []
        for name in TEN * (self.episodes // 4):
            classes, aside = set_aside(random, pick_classes(random, pool.classes[name], 5), 8)
            episode = draw(random, classes, [2] * 5, scenarios.QUERIES)
            episode = with_samples(random, episode, aside, "even", episode.samples)
            truth = np.repeat([*range(5), *[COUNTER_EXAMPLE] * 5], list(map(len, aside)))
            model, shuffled = self.models[name], random.permutation(len(truth))
            examples = Run(model, SCORER, pictures, episode).examples
            useful = most_useful(model, SCORER, examples, DEFAULT_THRESHOLD, 10)
            for chosen in shuffled[:0], shuffled[:10], shuffled[:25], useful:
                taught = episode.with_supports(episode.samples[chosen], truth[chosen])
                taught = replace(taught, samples=np.delete(episode.samples, chosen))
                predictions = Run(model, SCORER, pictures, taught).predictions
                errors.append(rates(predictions, DEFAULT_THRESHOLD)["open_set_error"])
        means = 100 * np.reshape(errors, (-1, 4)).mean(0)
        print(
            "Labelled: none {:.1f}, 10 at random {:.1f}, 25 {:.1f}, 10 useful {:.1f}".format(*means)
        )


TABLES = "headline ungated sizes flaws conditions packshots webcams samples useful"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("weights", type=Path)
    parser.add_argument("tables", nargs="*", help=f"by default all: {TABLES}")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--episodes", type=int, default=100, help="of the headline rows")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    torch.set_num_threads(1)
    options.weights.mkdir(parents=True, exist_ok=True)
    tables = Tables(options.data, options.weights, options.model, options.episodes)
    for table in options.tables or TABLES.split():
        print(f"\n## {table}\n")
        getattr(tables, table)()
