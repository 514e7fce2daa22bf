"""The tables of the SnaTCHer paper: python -m benchmarks.papers.snatcher DATA

The encoder is DINOv2-small. Every transform is trained here, on miniImageNet's training
classes alone.
"""

import collections
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks.papers.tables import print_table
from kenshot.evaluation.datasets import Pool, encode_all, read_sets
from kenshot.evaluation.episodes import Task, draw
from kenshot.evaluation.metrics import Predictions, auroc
from kenshot.scorers.paper_snatcher import DETECTORS, PaperSnatcher
from kenshot.scorers.statistics import mean_by_group
from kenshot.scorers.transforms import TRANSFORMS
from kenshot.tagging.manifest import Manifest
from kenshot.training.fitting import METHOD_RATES
from kenshot.training.job import PAPER_NAMES
from kenshot.training.loop import Schedule, train

WAYS = 5
QUERIES = 75
SHOTS = (1, 5)
STEPS = 600
UNKNOWN_CLASSES = (1, 2, 5, 10, 15)
PER_LABEL = {"miniimagenet-train": 12, "miniimagenet-val": 12, "miniimagenet-test": 60, "birds": 20}
MINI, BIRDS = "miniimagenet-test", "birds"


class Experiment:
    def __init__(self, data: Path, episodes: int) -> None:
        (spec,) = Manifest.find("dinov2-small").encoders
        sets = (read_sets([data / f"{name}.zip"], count) for name, count in PER_LABEL.items())
        pool = Pool(dict(collections.ChainMap(*sets)))
        self.episodes, self.classes = episodes, pool.classes
        self.pictures = encode_all([spec], pool.pictures)
        self.scorers = {name: self._trained(name, spec.embed_dim) for name in TRANSFORMS}
        self.figures = functools.cache(self._figures)

    def task(
        self, random: np.random.Generator, shots: int, known: str, unknown: str, strangers: int = 5
    ) -> Task:
        own, other = self.classes[known], self.classes[unknown]
        order = random.permutation(len(own))
        rest = order[WAYS:] if known == unknown else random.permutation(len(other))
        classes = [own[n] for n in order[:WAYS]] + [other[n] for n in rest[:strangers]]
        return draw(random, classes, [shots] * WAYS, QUERIES).task(self.pictures)

    def _trained(self, transform: str, embed_dim: int) -> PaperSnatcher:
        torch.manual_seed(0)
        scorer = PaperSnatcher(embed_dim, transform)

        def loss(random: np.random.Generator) -> torch.Tensor:
            base = "miniimagenet-train"
            return scorer.loss(*self.task(random, random.choice(SHOTS), base, base))

        def validate() -> float:
            random, held_out = np.random.default_rng(0), "miniimagenet-val"
            tasks = (self.task(random, shots, held_out, held_out) for shots in SHOTS * 25)
            return -float(np.mean([scorer.loss(*task) for task in tasks]))

        schedule = Schedule(STEPS, 1e-3, rate_factors=METHOD_RATES, validations=4)
        train(scorer, loss, schedule, validate, title=transform)
        return scorer

    @torch.no_grad()
    def _figures(
        self, transform: str, shots: int, known: str, unknown: str, strangers: int
    ) -> dict[str, float]:
        """Accuracy and each detector's AUROC, in percent, averaged over the episodes."""
        scorer, random, figures = self.scorers[transform], np.random.default_rng(1), []
        for _ in range(self.episodes):
            supports, queries, truth = self.task(random, shots, known, unknown, strangers)
            prototypes = mean_by_group(supports.features.mean(1), supports.labels)
            seen = scorer.compare(prototypes[None], queries.features)
            is_known, is_right = (truth >= 0).numpy(), (seen.distances.argmin(1) == truth).numpy()
            predictions = (
                Predictions(is_known, is_right, d(seen).numpy()) for d in DETECTORS.values()
            )
            figures.append([is_right[is_known].mean(), *map(auroc, predictions)])
        return dict(zip(["accuracy", *DETECTORS], 100 * np.mean(figures, axis=0), strict=True))

    def cells(self, transform: str, detector: str, known: str, unknown: str) -> Iterator[str]:
        for shots in SHOTS:
            figures = self.figures(transform, shots, known, unknown, 5)
            yield f"{figures['accuracy']:.1f} / {figures[detector]:.1f}"


def detector_rows(experiment: Experiment) -> Iterator[Sequence[str]]:
    for transform in TRANSFORMS:
        by_shots = [experiment.figures(transform, shots, MINI, MINI, 5) for shots in SHOTS]
        yield [transform, *(f"{each[name]:.1f}" for each in by_shots for name in DETECTORS)]


def method_rows(experiment: Experiment) -> Iterator[Sequence[str]]:
    baselines = {"ProtoNet": ("identity", "probability"), "FEAT": ("transformer", "probability")}
    for name, method in (baselines | {v: (k, "snatcher") for k, v in PAPER_NAMES.items()}).items():
        yield [name, *experiment.cells(*method, MINI, MINI)]


def cross_domain_rows(experiment: Experiment) -> Iterator[Sequence[str]]:
    for sets in [(MINI, BIRDS), (BIRDS, MINI), (BIRDS, BIRDS)]:
        for transform, name in PAPER_NAMES.items():
            yield [*sets, name, *experiment.cells(transform, "snatcher", *sets)]


def sweep_rows(experiment: Experiment) -> Iterator[Sequence[str]]:
    for shots in SHOTS:
        figures = (experiment.figures("ltn", shots, MINI, MINI, n) for n in UNKNOWN_CLASSES)
        yield [f"{shots}-shot", *(f"{each['snatcher']:.1f}" for each in figures)]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--episodes", type=click.IntRange(min=1), default=600)
def main(data: Path, episodes: int) -> None:
    experiment, shots = Experiment(data, episodes), [f"{count}-shot" for count in SHOTS]
    detectors = [f"{count} {name}" for count in shots for name in DETECTORS]
    print_table("Table 1: AUROC", ["", *detectors], detector_rows(experiment))
    print_table("Table 2: accuracy / AUROC", ["", *shots], method_rows(experiment))
    print_table("Table 3", ["known", "unknown", "", *shots], cross_domain_rows(experiment))
    print_table("Figure 5: AUROC", ["", *map(str, UNKNOWN_CLASSES)], sweep_rows(experiment))


if __name__ == "__main__":
    main()
