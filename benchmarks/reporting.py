"""Whether the report's error follows the truth as samples are labelled.

`python -m benchmarks.reporting DATA [SET …]`; by default on sets that the scorer was not fitted to.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.operations import show
from kenshot.evaluation.datasets import classes_of, encode_all, read_sets
from kenshot.runtime.encoding import Encoding
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import DEFAULT_THRESHOLD, UNKNOWN
from kenshot.tagging.examples import Examples
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.tagging.report import report
from kenshot.tagging.usefulness import most_useful

HELD_OUT = "miniimagenet-test", "miniimagenet-train", "omniglot-evaluation", "mnist"
CLASSES, PICTURES = 20, 20
LABELLED = 0, 5, 15, 30
"""How many samples have been given their label, at each report."""
SIZES = (2, 2), (5, 1), (5, 3)
KNOWN_SHARES = 0.2, 0.5, 0.9
CLEAR_MOVE = 3  # Points of the truth, from an episode's first report to its last.


class Subject:
    def __init__(self, model: Model, path: Path) -> None:
        (pictures,) = read_sets([path], PICTURES, CLASSES).values()
        classes = [each for each in classes_of(pictures) if len(each) == PICTURES]
        self.model, self.scorer = model, model.default_scorer
        self.encoded = encode_all(model.manifest.encoders, [*itertools.chain(*classes)])
        self.rows = np.arange(len(classes) * PICTURES).reshape(-1, PICTURES)

    def grow(
        self,
        labels: int,
        shots: int,
        known_share: float,
        random: np.random.Generator,
        keeps_samples: bool,
    ) -> Iterator[tuple[Examples, float]]:
        """An episode as its most useful samples are labelled, and its error on fresh queries."""
        rows = random.permuted(random.permutation(self.rows), axis=1)
        names = {row: str(n) for n, own in enumerate(rows[:labels]) for row in own}
        middle = (shots + PICTURES) // 2
        known, fresh_known = rows[:labels, shots:middle].ravel(), rows[:labels, middle:].ravel()
        strangers, fresh_strangers = rows[labels:, :middle].ravel(), rows[labels:, middle:].ravel()
        count = round(len(known) * (1 - known_share) / known_share)
        supports = rows[:labels, :shots].ravel().tolist()
        samples = [*known, *random.permutation(strangers)[:count]]
        known_share = len(known) / len(samples)

        def wrong(queries: np.ndarray) -> float:
            asked = list(map(Encoding, self.encoded.queries[queries]))
            given = (x.label_at(DEFAULT_THRESHOLD) for x in self.model.answer(prepared, asked, 1))
            return np.mean(
                [x != names.get(y, UNKNOWN) for x, y in zip(given, queries, strict=True)]
            )

        for now, then in itertools.pairwise((*LABELLED, LABELLED[-1])):
            examples = Examples(
                list(map(str, supports)),
                [names.get(row, UNKNOWN) for row in supports],
                self.encoded.supports[supports],
                self.encoded.supports[samples],
            )
            served = examples if keeps_samples else replace(examples, samples=None)
            prepared = self.model.prepare(self.scorer, served)
            shares = known_share, 1 - known_share
            yield served, np.dot(shares, (wrong(fresh_known), wrong(fresh_strangers)))
            if 2 * then > len(samples) + now:
                return
            useful = most_useful(self.model, self.scorer, examples, DEFAULT_THRESHOLD, then - now)
            supports += [samples[n] for n in useful]
            samples = [row for n, row in enumerate(samples) if n not in useful]


def trace(
    subject: Subject, random: np.random.Generator, with_samples: bool
) -> Iterator[np.ndarray]:
    """For each episode: (reports, 5): the truth, `error`, its range, and `open_set_error`."""
    for size, share in itertools.product(SIZES, KNOWN_SHARES if with_samples else [0.5]):
        steps = []
        for examples, truth in subject.grow(*size, share, random, with_samples):
            found = report(subject.model, subject.scorer, examples)
            error, left_out = found.error, found.expectation.open_set_error
            figures = (error.expected, error.low, error.high) if error else [np.nan] * 3
            steps.append([truth, *figures, np.nan if left_out is None else left_out])
        yield 100 * np.array(steps)


def summary(episodes: list[np.ndarray], column: int) -> list[float]:
    steps = np.concatenate(episodes)
    truth, figure = steps[~np.isnan(steps[:, column])][:, [0, column]].T
    moves = np.array([each[-1] - each[0] for each in episodes])[:, [0, column]]
    moves = moves[(abs(moves[:, 0]) >= CLEAR_MOVE) & ~np.isnan(moves[:, 1])]
    agree = 100 * np.mean(np.sign(moves[:, 0]) == np.sign(moves[:, 1]))
    return [len(truth), truth.mean(), figure.mean(), abs(figure - truth).mean(), agree, len(moves)]


def main(data: Path, names: list[str]) -> None:
    model, random = Model.load(Manifest.find(DEFAULT_MODEL)), np.random.default_rng(0)
    subjects = {name: Subject(model, data / f"{name}.zip") for name in names}
    by_set = {name: list(trace(each, random, True)) for name, each in subjects.items()}
    with_samples = [*itertools.chain(*by_set.values())]
    without = [x for each in subjects.values() for x in trace(each, random, False)]
    rows = {}
    for name, episodes in {**by_set, "All": with_samples, "Without samples": without}.items():
        truth, _, low, high, _ = np.concatenate(episodes).T
        is_within = ((low <= truth) & (truth <= high))[~np.isnan(low)]
        rows[name] = [*summary(episodes, 1), 100 * is_within.mean(), np.nanmean(high - low)]
    rows["`open_set_error`, on all"] = [*summary(with_samples, 4), np.nan, np.nan]
    heads = (
        "Reports",
        "Truth",
        "Figure",
        "Mean gap",
        "Moves as the truth",
        "of",
        "In range",
        "Width",
    )
    show(heads, rows)
    whole = np.mean([each for each in with_samples if len(each) == len(LABELLED)], axis=0)
    show([f"{n} labelled" for n in LABELLED], {"Truth": whole[:, 0], "`error`": whole[:, 1]})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("sets", nargs="*", default=HELD_OUT)
    options = parser.parse_args()
    torch.set_num_threads(1)
    main(options.data, options.sets)
