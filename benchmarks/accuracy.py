"""The tables of docs/accuracy.md: `python -m benchmarks.accuracy DATA WEIGHTS [TABLE …]`.

Every set is scored by weights that were fitted without it. They are kept in the folder WEIGHTS, so
they are fitted again only when the code has changed.
"""

import argparse
import copy
import hashlib
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import kenshot
from benchmarks import refit
from benchmarks.finding.scenes import JUDGED_LABELS
from benchmarks.names import names_of
from kenshot.evaluation import plots, scenarios
from kenshot.evaluation.baselines import BASELINES
from kenshot.evaluation.datasets import Pool, embed_texts, encode_all, read_sets
from kenshot.evaluation.episodes import MIXES, draw, pick_classes, set_aside, with_samples
from kenshot.evaluation.evaluator import Run, Trial, evaluate
from kenshot.evaluation.finding import read_photos, take_supports
from kenshot.evaluation.metrics import rates
from kenshot.evaluation.synthetic import cut
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.scorers.inputs import COUNTER_EXAMPLE
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.examples import Examples
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.tagging.usefulness import most_useful
from kenshot.tagging.weights import load_scorer, save_scorer

TEN = (
    *("miniimagenet-test", "cifar10", "birds", "flowers", "grocery"),
    *("cars", "objects", "scenes", "textures", "clothing"),
)
HEADLINE = "5x5", "15x5", "5x1", "1x5"
SCORER, FOLDS, PER_LABEL = "snatcher", 5, 60
MOST_ACCEPTED = 0.15


def digest(manifest: Manifest) -> str:
    """Of all that weights are made from, so that none outlives a change to it."""
    code = [Path(kenshot.__file__).parent / x for x in ("scorers", "training", "evaluation")]
    files = [*(x for each in code for x in sorted(each.rglob("*.py"))), Path(refit.__file__)]
    contents = [repr((manifest.encoders, manifest.scorers)).encode(), *map(Path.read_bytes, files)]
    return hashlib.sha256(b"".join(contents)).hexdigest()[:12]


def held_out_model(data: Path, weights: Path, manifest: Manifest, fold: int) -> Model:
    """It has seen neither the fold's sets, nor every second one of the everyday photos."""
    path = weights / f"{manifest.name}-{digest(manifest)}-{fold}.safetensors"
    if not path.exists():
        target, without = f"{manifest.name}/{SCORER}", TEN[fold::FOLDS]
        fitter = refit.RECIPES[target].fitter(data, target, half=slice(fold % 2, None, 2))
        save_scorer(fitter.fit(without), path, fitter.record(without))
    return Model(manifest, {SCORER: load_scorer(manifest, SCORER, path)})


class Tables:
    def __init__(self, data: Path, weights: Path, model: str, episodes: int) -> None:
        self.data, self.episodes, self.manifest = data, episodes, Manifest.find(model)
        self.folds = [held_out_model(data, weights, self.manifest, n) for n in range(FOLDS)]
        self.models = {name: self.folds[n % FOLDS] for n, name in enumerate(TEN)}

    def read(self, *names: str):
        return read_sets([self.data / f"{name}.zip" for name in names], PER_LABEL)

    def show(self, rows, share=1.0, pool=None, models=None, baselines=(), by_set=False):
        trial = Trial(rows, round(self.episodes * share), baselines=baselines)
        results = evaluate(models or self.models, SCORER, pool or Pool(self.read(*TEN)), trial)
        print(plots.table(results, SCORER, by_set), flush=True)
        return results

    def headline(self) -> None:
        self.show(HEADLINE, baselines=list(BASELINES), by_set=True)

    def ungated(self) -> None:
        """Both encoders on every query."""
        models = copy.deepcopy(self.models)
        for model in models.values():
            for stage in model.scorer(SCORER).stages[:-1]:
                stage.least_gain = 0
        self.show(HEADLINE, models=models, baselines=["yardstick"])

    def sizes(self) -> None:
        self.show(
            [*scenarios.SIZES[len(HEADLINE) :], "1-and-50-shots"], 0.5, baselines=["yardstick"]
        )

    def flaws(self) -> None:
        self.show(
            [name for name in scenarios.NAMED if name not in ("1-and-50-shots", "defects")], 0.5
        )

    def conditions(self) -> None:
        rows = [f"5x5-{name}" for name in ("night", "grey", "sideways", "recoloured")]
        self.show(rows, 0.5, by_set=True)

    def packshots(self) -> None:
        """By the weights that have not seen the same products in grocery.zip."""
        (photos,) = self.read("packshot-photos").values()
        rows = [f"61x1{x}" for x in ("", "-untaught", "-taught", "-no-samples", "-uneven-samples")]
        models = {"packshots": self.models["grocery"]}
        pool = Pool(self.read("packshots"), photos)
        first, *_ = self.show([*rows, "twins"], 0.5, pool, models, list(BASELINES))
        for name, standing in {SCORER: first.scorer, **first.baselines}.items():
            right = np.interp(MOST_ACCEPTED, *zip(*standing.curve, strict=True))
            print(
                f"{name}: {right:.1%} known right, with {MOST_ACCEPTED:.0%} of strangers accepted"
            )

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

    def words(self) -> None:
        """On the sets whose labels have names, and on classes that no weights have seen."""
        pool = Pool(self.read(*TEN), names=names_of(self.data, TEN))
        rows = [f"{size}-{how}words" for size in ("5x1", "5x5") for how in ("no-", "")]
        self.show([*rows, "5x5-meaningless-words", "5x5-shuffled-words"], 0.5, pool)
        self.show(["5x5-only-words", "1x5-only-words"], 0.5, pool, baselines=["siglip2"])
        self.show([f"5x3-{how}words" for how in ("", "meaningless-", "shuffled-")], 0.1, pool)
        name = "miniimagenet-train"
        pool = Pool(read_sets([self.data / f"{name}.zip"], 12), names=names_of(self.data, [name]))
        self.show(["5x5-broad-words", "1x5-broad-words"], 1, pool, {name: self.folds[0]})

    def tags(self) -> None:
        """Twelve labels with `multi_label`, on photos that the weights have not seen."""
        photos = read_photos(self.data / "everyday.zip")
        boxes, marked = take_supports(photos, JUDGED_LABELS)
        encoders, labels = self.manifest.encoders, [each.label for each in boxes]
        queries = encode_all(encoders, [each.picture for each in photos]).queries
        texts = embed_texts(self.manifest.text, JUDGED_LABELS, EncoderOptions())
        described = dict(zip(JUDGED_LABELS, texts[:, None], strict=True))
        ways = {}
        for kind, supports in {"boxes": list(map(cut, boxes)), "whole photos": boxes}.items():
            ways[kind] = Examples(
                labels,
                labels,
                encode_all(encoders, [replace(x, crop=None) for x in supports]).supports,
            )
            ways[f"words and {kind}"] = replace(ways[kind], descriptions=described)
        ways["words"] = replace(ways["boxes"].select([]), descriptions=described)
        truth = np.array(
            [[any(x.label == y for x in each.things) for y in JUDGED_LABELS] for each in photos]
        )
        is_new = np.array(
            [[label not in each.enrolled for label in JUDGED_LABELS] for each in marked]
        )
        for name, examples in ways.items():
            given = np.zeros_like(truth)
            for fold, model in enumerate(self.folds[:2]):
                episode, unseen = (
                    model.prepare(SCORER, replace(examples, multi_label=True)),
                    slice(1 - fold, None, 2),
                )
                answers = model.answer(episode, list(map(Encoding, queries[unseen])))
                tags = ({tag.label for tag in each.tags_at(DEFAULT_THRESHOLD)} for each in answers)
                given[unseen] = [[label in own for label in JUDGED_LABELS] for own in tags]
            judged = {"photos that gave the label no support": is_new}
            for which, is_judged in (
                judged | {"all": is_new | True} if name == "words" else judged
            ).items():
                hits, said, shown = ((x & is_judged).sum() for x in (given & truth, given, truth))
                shares = hits / said, hits / shown, 2 * hits / (said + shown)
                print(
                    name,
                    which,
                    "precision {:.1%}, recall {:.1%}, F1 {:.1%}".format(*shares),
                    sep=": ",
                )


TABLES = "headline ungated sizes flaws conditions packshots webcams samples useful words tags"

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
