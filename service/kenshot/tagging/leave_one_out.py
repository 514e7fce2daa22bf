"""An episode tried on its own supports, each left out of it in turn."""

import collections
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from kenshot.runtime.encoding import Encoding, Floats
from kenshot.scorers.statistics import kinship, view_centres
from kenshot.tagging.answers import UNKNOWN, Answer
from kenshot.tagging.model import Examples, Model, PatchReader, PreparedEpisode

T = TypeVar("T")

MAX_TESTED, MAX_TESTED_WITH_PATCHES = 1000, 100
"""Of a larger episode's supports, an even sample is tried."""
# Each round prepares the episode anew. Past 75 supports, a round leaves out several at once,
# up to this share of them.
_MOST_LEFT_OUT, _SUPPORTS_PREPARED = 0.2, 75 * 75
_MAX_ROUNDS_WITH_PATCHES = 10
_BATCH = 128


@dataclass(frozen=True)
class Attempt:
    """A picture whose label is known, and the answer that it got."""

    id: str
    label: str
    answer: Answer
    weight: float = 1.0
    """Below 1 for one of several near copies, which tell no more than one."""

    @property
    def is_ranked_first(self) -> bool:
        return bool(self.answer.candidates) and self.answer.candidates[0].label == self.label


@dataclass(frozen=True)
class Attempts:
    known: Sequence[Attempt]
    strangers: Sequence[Attempt]


class LeaveOneOut:
    def __init__(self, model: Model, scorer: str, examples: Examples) -> None:
        self._model, self._scorer, self.examples = model, scorer, examples
        self.counts = collections.Counter(examples.labels)
        # In an order of their own, so that the order of upload changes nothing.
        rows = sorted(range(len(examples.ids)), key=lambda n: (examples.labels[n], examples.ids[n]))
        self._has_patches = model.scorer(scorer).aligns or bool(model.fixed_view(scorer, examples))
        at_most = MAX_TESTED_WITH_PATCHES if self._has_patches else MAX_TESTED
        self.tested = [rows[n] for n in _even_sample(len(rows), at_most)]
        # The first encoder's tell best whether two supports are one photo.
        self.embeddings = self._as_queries()[:, : model.manifest.encoders[0].embed_dim]
        self.weights = _weights(self.embeddings, examples.labels, rows)

    def known(self) -> list[Attempt]:
        """Each support as a query to the others. A label's only support cannot be tried so."""
        labels = self.examples.labels
        rows = [
            row for row in self.tested if labels[row] != UNKNOWN and self.counts[labels[row]] > 1
        ]
        folds = self._folds(rows, len(self.tested))
        return [attempt for fold in folds for attempt in self._try(fold, set(fold))]

    def strangers(self) -> list[Attempt]:
        """Each label's supports as queries to the other labels; the counter-examples likewise."""
        labels = self.examples.labels
        left_out = sorted({labels[row] for row in self.tested})
        if len(self.counts.keys() - {UNKNOWN}) < 2:
            has_both = len(self.counts) == 2
            left_out = [UNKNOWN] if has_both else []
        attempts: list[Attempt] = []
        for fold in map(set, self._folds(left_out, sum(self.counts[x] for x in left_out))):
            absent = {row for row, label in enumerate(labels) if label in fold}
            attempts += self._try([row for row in self.tested if row in absent], absent)
        return attempts

    def _folds(self, items: list[T], supports: int) -> list[list[T]]:
        """What each round leaves out. supports: how many all the rounds do"""
        count = max(1, len(self.examples.ids))
        rounds = max(math.ceil(supports / count / _MOST_LEFT_OUT), _SUPPORTS_PREPARED // count)
        rounds = min(rounds, _MAX_ROUNDS_WITH_PATCHES) if self._has_patches else rounds
        return [items[start::rounds] for start in range(min(rounds, len(items)))]

    def _as_queries(self) -> Floats:
        """The supports in the view that a query has, if any. result: (supports, features)"""
        spec = self._model.manifest.encoders[0]
        views = spec.support_views
        return self.examples.features[
            :, views.index(spec.query_view) if spec.query_view in views else 0
        ]

    def _try(self, rows: Sequence[int], absent: set[int]) -> Iterator[Attempt]:
        ids, labels = self.examples.ids, self.examples.labels
        rest = self.examples.select([row for row in range(len(ids)) if row not in absent])
        queries = [Encoding(features) for features in self._as_queries()[rows]]
        answers = answer_all(
            self._model, self._scorer, rest, queries, self.examples.select(rows).patches
        )
        for row, answer in zip(rows, answers, strict=True):
            yield Attempt(ids[row], labels[row], answer, float(self.weights[row]))


def answer_all(
    model: Model,
    scorer: str,
    examples: Examples,
    queries: Sequence[Encoding],
    patches: PatchReader,
) -> list[Answer]:
    """In batches, which bounds the memory. patches: the queries', read only if they are needed"""
    episode = model.prepare(scorer, examples)
    if size := model.patch_size(episode):
        whole = (x._replace(patches=patches([row], size)[0]) for row, x in enumerate(queries))
        return [_answer_with_patches(model, episode, examples, query, size) for query in whole]
    batches = (queries[start : start + _BATCH] for start in range(0, len(queries), _BATCH))
    return [answer for batch in batches for answer in model.answer(episode, batch)]


def _answer_with_patches(
    model: Model, episode: PreparedEpisode, examples: Examples, query: Encoding, size: int
) -> Answer:
    rows = model.shortlist(episode, query)
    support_patches = dict(zip(rows, examples.patches(rows, size), strict=True))
    return model.answer(episode, [query], support_patches=support_patches)[0]


def _even_sample(count: int, at_most: int) -> list[int]:
    step = max(1.0, count / at_most)
    return [math.floor(n * step) for n in range(min(count, at_most))]


def _weights(embeddings: Floats, labels: Sequence[str], rows: Sequence[int]) -> Floats:
    """rows: all of them, by label"""
    weights = np.ones(len(rows), np.float32)
    if rows:
        numbers = np.unique(np.array(labels, object)[rows], return_inverse=True)[1]
        points, _ = view_centres(torch.from_numpy(embeddings[rows, None]))
        # Photos that are only alike, beside labels that lie far apart, are not called copies.
        weights[rows] = kinship(points, torch.from_numpy(numbers), copy_share=0).weight.numpy()
    return weights
