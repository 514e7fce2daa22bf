"""Episodes drawn from a labelled set, with queries whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from kenshot.evaluation.datasets import Encoded, Rows
from kenshot.scorers.method import Queries, Supports
from kenshot.scorers.statistics import COUNTER_EXAMPLE

STRANGER = -1
"""The truth of a query that has none of the labels."""
COUNTERED = -2
"""The truth of a stranger of whose kind there are counter-examples."""


class Task(NamedTuple):
    """An episode as tensors."""

    supports: Supports
    queries: Queries
    truth: Tensor
    """(queries,): a label, `STRANGER` or `COUNTERED`."""


@dataclass(frozen=True)
class Draw:
    """An episode as rows of a set, so that two encoders can be tried on the same pictures."""

    supports: Rows
    labels: Rows
    queries: Rows
    truth: Rows

    def with_supports(self, rows: Rows, label: int) -> Self:
        labels = np.append(self.labels, np.full(len(rows), label))
        return replace(self, supports=np.append(self.supports, rows), labels=labels)

    def with_queries(self, rows: Rows, truth: Rows | int) -> Self:
        truths = np.append(self.truth, np.broadcast_to(truth, len(rows)))
        return replace(self, queries=np.append(self.queries, rows), truth=truths)

    def task(self, pictures: Encoded, device: str = "cpu") -> Task:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device)

        patches = tensor(pictures.patches[self.supports]).float()
        return Task(
            Supports(tensor(pictures.supports[self.supports]), tensor(self.labels)),
            Queries(
                tensor(pictures.queries[self.queries]),
                tensor(pictures.patches[self.queries]).float(),
                dict(enumerate(patches)) if patches.numel() else {},
            ),
            tensor(self.truth),
        )


def draw(
    random: np.random.Generator, classes: Sequence[Rows], shots: Sequence[int], queries: int
) -> Draw:
    """A label for each of `shots`, with `queries` known queries and as many strangers.

    The labels are the first of `classes`, and the strangers come from the rest. No picture is
    both a support and a query, so a small class gives fewer shots than were asked for.
    """
    shuffled = [random.permutation(rows) for rows in classes[: len(shots)]]
    counts = [
        max(1, min(count, len(rows) - 1)) for count, rows in zip(shots, shuffled, strict=True)
    ]
    spare = [rows[count:] for rows, count in zip(shuffled, counts, strict=True)]
    known, truth = _in_turn(random, spare, queries)
    others = [random.permutation(rows) for rows in classes[len(shots) :]]
    strangers, _ = _in_turn(random, others, queries)
    return Draw(
        np.concatenate([rows[:count] for rows, count in zip(shuffled, counts, strict=True)]),
        np.repeat(np.arange(len(shots)), counts),
        np.concatenate([known, strangers]),
        np.concatenate([truth, np.full(len(strangers), STRANGER)]),
    )


def pick_classes(random: np.random.Generator, classes: Sequence[Rows], ways: int) -> list[Rows]:
    """`ways` classes for labels, then as many for strangers, but five at least if there are."""
    return [classes[number] for number in random.permutation(len(classes))[: ways + max(5, ways)]]


def with_counter_examples(
    random: np.random.Generator, episode: Draw, kind: Rows, shots: int, queries: int
) -> Draw:
    """Some pictures of one more class as counter-examples, and others of it as queries."""
    rows = random.permutation(kind)
    countered = episode.with_queries(rows[shots : shots + queries], COUNTERED)
    return countered.with_supports(rows[:shots], COUNTER_EXAMPLE)


def with_wrong_labels(random: np.random.Generator, episode: Draw, share: float) -> Draw:
    """That share of the supports under another label. Each label keeps its first."""
    count, labels = episode.labels.max() + 1, episode.labels.copy()
    movable = np.flatnonzero(np.diff(labels, prepend=-1) == 0)
    moved = random.permutation(movable)[: round(share * len(labels))]
    labels[moved] = (labels[moved] + random.integers(1, count, len(moved))) % count
    return replace(episode, labels=labels)


def with_two_looks(episode: Draw) -> Draw:
    """Each two labels as one."""
    truth = np.where(episode.truth >= 0, episode.truth // 2, episode.truth)
    return replace(episode, labels=episode.labels // 2, truth=truth)


def _in_turn(random: np.random.Generator, classes: Sequence[Rows], count: int) -> tuple[Rows, Rows]:
    """Up to `count` rows, from each class in turn, and the class of each."""
    sizes = [len(rows) for rows in classes]
    turns = np.concatenate([np.arange(size) for size in sizes]) + random.random(sum(sizes))
    taken = turns.argsort()[:count]
    return np.concatenate(classes)[taken], np.repeat(np.arange(len(classes)), sizes)[taken]
