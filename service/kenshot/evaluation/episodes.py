"""Episodes drawn from a labelled set, with queries whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kenshot.evaluation.datasets import Class, Encoded, Rows
from kenshot.scorers.inputs import COUNTER_EXAMPLE, Descriptions, Queries, Supports

STRANGER = -1
"""The truth of a query that has none of the labels."""
COUNTERED = -2
"""The truth of a stranger of whose kind there are counter-examples."""


class Mix(NamedTuple):
    """What an episode's samples show."""

    labels: bool
    strangers: bool
    is_even: bool
    """Whether each class has equally many."""
    unrelated: int


MIXES = {
    "even": Mix(True, True, True, 0),
    "uneven": Mix(True, True, False, 0),
    "own": Mix(True, False, True, 0),
    "strangers": Mix(False, True, True, 0),
    "unrelated": Mix(False, False, True, 40),
    "library": Mix(True, True, False, 380),
}


class Task(NamedTuple):
    """An episode as tensors."""

    supports: Supports
    queries: Queries
    truth: Tensor
    """(queries,): a label, `STRANGER` or `COUNTERED`."""
    multi_label: bool = False

    def patches(self, rows: Sequence[int], _: int | None) -> list[Tensor]:
        return [self.queries.support_patches[row] for row in rows]


@dataclass(frozen=True)
class Draw:
    """An episode as rows of a set, so that two encoders can be tried on the same pictures."""

    supports: Rows
    labels: Rows
    queries: Rows
    truth: Rows
    samples: Rows = field(default_factory=lambda: np.empty(0, np.int64))
    descriptions: tuple[tuple[int, int], ...] = ()
    """Pairs of a label and the number of a text."""
    multi_label: bool = False

    @property
    def label_count(self) -> int:
        return max([*self.labels.tolist(), *(label for label, _ in self.descriptions)]) + 1

    def with_supports(self, rows: Rows, label: Rows | int) -> Self:
        labels = np.append(self.labels, np.broadcast_to(label, len(rows)))
        return replace(self, supports=np.append(self.supports, rows), labels=labels)

    def with_queries(self, rows: Rows, truth: Rows | int) -> Self:
        truths = np.append(self.truth, np.broadcast_to(truth, len(rows)))
        return replace(self, queries=np.append(self.queries, rows), truth=truths)

    def asking_only(self, is_asked: NDArray[np.bool_]) -> Self:
        return replace(self, queries=self.queries[is_asked], truth=self.truth[is_asked])

    def task(self, pictures: Encoded, device: str = "cpu") -> Task:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device)

        patches = tensor(pictures.patches[self.supports]).float()
        samples = tensor(pictures.supports[self.samples, 0]) if len(self.samples) else None
        described, texts = np.array(self.descriptions, np.int64).reshape(-1, 2).T
        words = (
            Descriptions(tensor(pictures.texts[texts]), tensor(described)) if len(texts) else None
        )
        return Task(
            Supports(tensor(pictures.supports[self.supports]), tensor(self.labels), samples, words),
            Queries(
                tensor(pictures.queries[self.queries]),
                tensor(pictures.patches[self.queries]).float(),
                dict(enumerate(patches)) if patches.numel() else {},
            ),
            tensor(self.truth),
            self.multi_label,
        )


def draw(
    random: np.random.Generator, classes: Sequence[Class], shots: Sequence[int], queries: int
) -> Draw:
    """A label for each of `shots`, with `queries` known queries and as many strangers.

    The labels are the first of `classes`, and the strangers come from the rest. No picture is
    both a support and a query, so a small class gives fewer shots than were asked for.
    """
    supports, spare = [], []
    for count, each in zip(shots, classes, strict=False):
        room = len(each.supports) - (each.queries is each.supports)
        supports.append(random.permutation(each.supports)[: max(1, min(count, room))])
        spare.append(random.permutation(_without(each.queries, supports[-1])))
    known, truth = _in_turn(random, spare, queries)
    others = [random.permutation(each.queries) for each in classes[len(shots) :]]
    strangers, _ = _in_turn(random, others, queries)
    return Draw(
        np.concatenate(supports),
        np.repeat(np.arange(len(shots)), list(map(len, supports))),
        np.concatenate([known, strangers]),
        np.concatenate([truth, np.full(len(strangers), STRANGER)]),
    )


def pick_classes(random: np.random.Generator, classes: Sequence[Class], ways: int) -> list[Class]:
    """`ways` classes for labels, then as many for strangers, but five at least if there are."""
    return [classes[number] for number in random.permutation(len(classes))[: ways + max(5, ways)]]


def set_aside(
    random: np.random.Generator, classes: Sequence[Class], count: int
) -> tuple[list[Class], list[Rows]]:
    """Takes up to `count` of each class's queries out of it, but never more than half."""
    kept, aside = [], []
    for supports, queries in classes:
        aside.append(random.permutation(queries)[: min(count, len(queries) // 2)])
        rest = _without(queries, aside[-1])
        kept.append(Class(rest if supports is queries else supports, rest))
    return kept, aside


def with_samples(
    random: np.random.Generator, episode: Draw, aside: Sequence[Rows], mix: str, unrelated: Rows
) -> Draw:
    """aside: of each class that the episode was drawn from"""
    of_labels, of_strangers, is_even, unrelated_count = MIXES[mix]
    ways = episode.labels.max() + 1
    related = [
        rows if is_even else rows[: random.integers(len(rows) + 1)]
        for number, rows in enumerate(aside)
        if (of_labels if number < ways else of_strangers)
    ]
    others = random.permutation(unrelated)[:unrelated_count]
    return replace(episode, samples=_without(np.concatenate([*related, others]), episode.queries))


def with_some_taught(
    random: np.random.Generator, episode: Draw, classes: Sequence[Class], share: float, shots: int
) -> Draw:
    """That share of the labels gain supports from where their queries come from."""
    ways = episode.labels.max() + 1
    for label in random.permutation(ways)[: round(share * ways)]:
        rows = random.permutation(_without(classes[label].queries, episode.samples))
        episode = episode.with_supports(rows[:shots], label)
    return episode.asking_only(~np.isin(episode.queries, episode.supports))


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


def _without(rows: Rows, others: Rows) -> Rows:
    return rows.compress((rows[:, None] != others).all(1))


def _in_turn(random: np.random.Generator, classes: Sequence[Rows], count: int) -> tuple[Rows, Rows]:
    """Up to `count` rows, from each class in turn, and the class of each."""
    sizes = [len(rows) for rows in classes]
    turns = np.concatenate([np.arange(size) for size in sizes]) + random.random(sum(sizes))
    taken = turns.argsort()[:count]
    return np.concatenate(classes)[taken], np.repeat(np.arange(len(classes)), sizes)[taken]
