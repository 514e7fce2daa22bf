"""A scorer: a method, its sources of evidence, and the calibrator that weighs them."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.calibrator import Calibrator
from kenshot.scorers.evidence.source import Ranking, Source
from kenshot.scorers.method import Method, Queries, Supports, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood, beyond, compare
from kenshot.scorers.statistics import SupportStatistics

REASONS = "unfamiliar", "ambiguous", "counter_example"


class Outcome(enum.IntEnum):
    """What a query turns out to be. All but the last are in the order of `REASONS`."""

    STRANGER = 0
    OTHER_LABEL = 1
    COUNTER_EXAMPLE = 2
    RIGHT = 3


class Prepared(NamedTuple):
    """All that a scorer keeps of an episode. It is never changed."""

    statistics: SupportStatistics
    summary: Tensors
    """The method's."""
    kept: tuple[Tensors, ...]
    """Each source's."""

    def flattened(self) -> list[Tensors]:
        return [self.statistics, self.summary, *self.kept]

    @classmethod
    def unflattened(cls, groups: Sequence[Sequence[Tensor]]) -> "Prepared":
        statistics, summary, *kept = map(tuple, groups)
        return cls(SupportStatistics(*statistics), summary, tuple(kept))


class Findings(NamedTuple):
    """All that is known of each query before the calibrator."""

    near: Neighbourhood
    ranking: Ranking
    evidence: Tensor
    """(queries, columns)"""
    is_blank: Tensor | None

    @property
    def labels(self) -> Tensor:
        """(queries, labels), the best first."""
        return self.near.labels.gather(1, self.ranking.order)


@dataclass(frozen=True)
class Scores:
    labels: Tensor
    """(queries, candidates), the best first."""
    probabilities: Tensor
    """(queries, candidates), given that the query has one of the labels."""
    supports: Tensor
    """(queries, candidates): the row of each candidate's nearest support."""
    distance: Tensor
    """(queries,), on the method's own scale."""
    unknown_score: Tensor
    """(queries,): the estimated chance that the best candidate is not the truth."""
    reason: Tensor
    """(queries,): the index in `REASONS` of what a rejection would be for."""


class Scorer(nn.Module):
    """Two pure steps. No query affects another's scores, and the supports' order affects none."""

    def __init__(self, method: Method, sources: Mapping[str, Source]) -> None:
        super().__init__()
        self.method, self.sources, self.aligns = method, list(sources.values()), method.aligns
        self.columns = [f"{name}.{each}" for name in sources for each in sources[name].columns]
        self.calibrator = Calibrator(len(self.columns), len(Outcome))

    def prepare(self, supports: Supports) -> Prepared:
        """For an episode of at least one label."""
        statistics = SupportStatistics.of(supports.features, supports.labels)
        kept = tuple(source.prepare(supports, statistics) for source in self.sources)
        return Prepared(statistics, self.method.summarise(supports), kept)

    def examine(self, prepared: Prepared, queries: Queries) -> Findings:
        near = compare(prepared.statistics, queries.features)
        logits, distance, is_blank = self.method.judge(prepared.summary, queries, near)
        probabilities, order = logits.softmax(1).sort(descending=True, stable=True)
        ranking = Ranking(order, probabilities, distance(order[:, 0]))
        sources = zip(self.sources, prepared.kept, strict=True)
        evidence = torch.cat([source.measure(kept, near, ranking) for source, kept in sources], 1)
        return Findings(near, ranking, evidence, is_blank)

    def chances(self, findings: Findings) -> Tensor:
        """result: (queries, outcomes), with none for an outcome that is ruled out"""
        near, logits = findings.near, self.calibrator(findings.evidence)
        logits[:, Outcome.COUNTER_EXAMPLE].masked_fill_(near.counter_cosine <= -1, -torch.inf)
        if near.labels.shape[1] == 1:
            logits[:, Outcome.OTHER_LABEL] = -torch.inf
        if findings.is_blank is not None:
            logits[:, Outcome.STRANGER + 1 :].masked_fill_(findings.is_blank[:, None], -torch.inf)
        chances: Tensor = logits.softmax(1)
        return chances

    def score(self, prepared: Prepared, queries: Queries, top_k: int) -> Scores:
        """With `top_k` candidates for each query, or as many as there are labels."""
        findings = self.examine(prepared, queries)
        near, (order, probabilities, distance) = findings.near, findings.ranking
        labels, supports = findings.labels, near.supports.gather(1, order)
        if (missing := min(top_k, len(near.statistics.prototypes)) - labels.shape[1]) > 0:
            more_labels, more_supports = beyond(near.statistics, near.query, labels, missing)
            labels = torch.cat([labels, more_labels], dim=1)
            supports = torch.cat([supports, more_supports], dim=1)
            probabilities = functional.pad(probabilities, (0, missing))
        chances = self.chances(findings)
        return Scores(
            labels[:, :top_k],
            probabilities[:, :top_k],
            supports[:, :top_k],
            distance,
            1 - chances[:, Outcome.RIGHT],
            chances[:, : Outcome.RIGHT].argmax(1),
        )
