"""An episode tried on its own supports, each left out of it in turn."""

import collections
import functools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
import torch

from kenshot.runtime.encoding import Encoding, Floats
from kenshot.scorers.statistics import kinship, view_centres
from kenshot.tagging.answers import DEFAULT_TOP_K, UNKNOWN, Answer, Candidate
from kenshot.tagging.examples import Examples, of_rows
from kenshot.tagging.model import Model

T = TypeVar("T")

MAX_TESTED, MAX_TESTED_WITH_PATCHES = 1000, 100
"""Of a larger episode's supports, an even sample is tried."""
# Each round prepares the episode anew. Past 75 supports, a round leaves out several at once,
# up to this share of them.
_MOST_LEFT_OUT, _SUPPORTS_PREPARED = 0.2, 75 * 75
_MAX_ROUNDS_WITH_PATCHES = 10


@dataclass(frozen=True)
class Attempt:
    """A picture whose label is known, and the answer that it got."""

    id: str
    label: str
    answer: Answer
    weight: float = 1.0
    """Below 1 for one of several duplicates, which tell no more than one."""

    @classmethod
    def of(cls, name: str, label: str, answer: Answer, weight: float = 1.0) -> Self:
        """Where each label is judged by itself, the other labels that it shows are no mistakes."""
        if answer.tags is not None and label != UNKNOWN:
            score = next((tag.unknown_score for tag in answer.tags if tag.label == label), 1.0)
            own = Candidate(label=label, probability=1, support_id=None)
            answer = replace(answer, candidates=(own,), unknown_score=score)
        return cls(name, label, answer, weight)

    @property
    def is_ranked_first(self) -> bool:
        return bool(self.answer.candidates) and self.answer.candidates[0].label == self.label


class LeaveOneOut:
    def __init__(self, model: Model, scorer: str, examples: Examples) -> None:
        self._model, self._scorer, self.examples = model, scorer, examples
        self.counts = collections.Counter(examples.labels)
        # In an order of their own, so that the order of upload changes nothing.
        rows = sorted(range(len(examples.ids)), key=lambda n: (examples.labels[n], examples.ids[n]))
        self.is_fixed_view = bool(model.fixed_view(scorer, examples))
        self.has_patches = model.scorer(scorer).aligns or self.is_fixed_view
        at_most = MAX_TESTED_WITH_PATCHES if self.has_patches else MAX_TESTED
        self.tested = [rows[n] for n in even_sample(len(rows), at_most)]
        self._queries = as_queries(model, examples.features)
        # The first encoder's tell best whether two supports are one photo.
        self.embeddings = self._queries[:, : model.manifest.encoders[0].embed_dim]
        self.weights = _weights(self.embeddings, examples.labels, rows)

    def can_try(self, label: str) -> bool:
        """Something has to be left of it without one support."""
        return label != UNKNOWN and self.counts[label] + (label in self.examples.descriptions) > 1

    @functools.cached_property
    def known(self) -> list[Attempt]:
        """Each support as a query to the others."""
        rows = [row for row in self.tested if self.can_try(self.examples.labels[row])]
        folds = self._folds(rows, len(self.tested))
        return [attempt for fold in folds for attempt in self._try(fold, set(fold))]

    @functools.cached_property
    def strangers(self) -> list[Attempt]:
        """Each label's supports as queries to the other labels; the counter-examples likewise.

        With `multi_label` they may show those too, so only the counter-examples are strangers.
        """
        labels, names = self.examples.labels, self.examples.label_names
        left_out = sorted({labels[row] for row in self.tested})
        if len(names) < 2 or self.examples.multi_label:
            left_out = [UNKNOWN] if names and UNKNOWN in left_out else []
        attempts: list[Attempt] = []
        for fold in map(set, self._folds(left_out, sum(self.counts[x] for x in left_out))):
            absent = {row for row, label in enumerate(labels) if label in fold}
            attempts += self._try([row for row in self.tested if row in absent], absent, fold)
        return attempts

    def doubt_of_words(self) -> dict[str, list[float]]:
        """By described label: its supports' `unknown_score`, when its words are all it has."""
        labels, doubts = self.examples.labels, collections.defaultdict(list)
        if rows := [row for row in self.tested if labels[row] in self.examples.descriptions]:
            words = replace(self.examples.select([]), multi_label=True)
            episode = self._model.prepare(self._scorer, words)
            answers = self._model.answer(episode, list(map(Encoding, self._queries[rows])))
            for row, answer in zip(rows, answers, strict=True):
                doubts[labels[row]].append(Attempt.of("", labels[row], answer).answer.unknown_score)
        return doubts

    def _folds(self, items: list[T], supports: int) -> list[list[T]]:
        """What each round leaves out. supports: how many all the rounds do"""
        count = max(1, len(self.examples.ids))
        rounds = max(math.ceil(supports / count / _MOST_LEFT_OUT), _SUPPORTS_PREPARED // count)
        rounds = min(rounds, _MAX_ROUNDS_WITH_PATCHES) if self.has_patches else rounds
        return [items[start::rounds] for start in range(min(rounds, len(items)))]

    def _try(
        self, rows: Sequence[int], absent: set[int], undescribed: Collection[str] = ()
    ) -> Iterator[Attempt]:
        ids, labels = self.examples.ids, self.examples.labels
        rest = self.examples.select([row for row in range(len(ids)) if row not in absent])
        rest = replace(
            rest, descriptions={x: y for x, y in rest.descriptions.items() if x not in undescribed}
        )
        queries = [Encoding(features) for features in self._queries[rows]]
        episode, own = self._model.prepare(self._scorer, rest), of_rows(self.examples.patches, rows)
        answers = self._model.answer(episode, queries, DEFAULT_TOP_K, rest.patches, own)
        for row, answer in zip(rows, answers, strict=True):
            yield Attempt.of(ids[row], labels[row], answer, float(self.weights[row]))


def as_queries(model: Model, features: Floats) -> Floats:
    """Stored pictures in the view that a query has, if any. result: (pictures, features)"""
    spec = model.manifest.encoders[0]
    views = spec.support_views
    return features[:, views.index(spec.query_view) if spec.query_view in views else 0]


def even_sample(count: int, at_most: int) -> list[int]:
    step = max(1.0, count / max(1, at_most))
    return [math.floor(n * step) for n in range(min(count, at_most))]


def _weights(embeddings: Floats, labels: Sequence[str], rows: Sequence[int]) -> Floats:
    """rows: all of them, by label"""
    weights = np.ones(len(rows), np.float32)
    if rows:
        numbers = np.unique(np.array(labels, object)[rows], return_inverse=True)[1]
        points, _ = view_centres(torch.from_numpy(embeddings[rows, None]))
        # Photos that are only alike, beside labels that lie far apart, are not called duplicates.
        weights[rows] = kinship(points, torch.from_numpy(numbers), share=0).weight.numpy()
    return weights
