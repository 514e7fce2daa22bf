"""A scorer: in each of its stages a method, sources of evidence, and a calibrator to weigh them.

A query goes from stage to stage, each with more encoders, until a gate expects no gain from that.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.calibrator import Calibrator
from kenshot.scorers.embedding import Embedding
from kenshot.scorers.evidence.source import Case, Source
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
    """All that a stage keeps of an episode. It is never changed."""

    statistics: SupportStatistics
    summary: Tensors
    """The method's."""
    kept: Mapping[str, Tensors]
    """Each source's."""


class Findings(NamedTuple):
    """All that is known of each query before the calibrator."""

    case: Case
    evidence: Tensor
    """(queries, columns)"""
    ruled_out: Tensor
    """(queries, outcomes)"""
    heat: Tensor | None = None

    @property
    def labels(self) -> Tensor:
        """(queries, labels), the best first."""
        return self.case.near.labels.gather(1, self.case.order)


class Scores(NamedTuple):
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
    passes_on: Tensor
    """(queries,): whether the next stage has to answer instead."""
    heat: Tensor
    """(queries, patches): where each is strange. It has no patches unless the method says."""


class Stage(nn.Module):
    """Two pure steps. No query affects another's scores, and the supports' order affects none."""

    def __init__(
        self,
        embedding: Embedding,
        method: Method,
        sources: Mapping[str, Source],
        least_gain: float | None = None,
    ) -> None:
        """least_gain: for which it passes a query on; None if it is the last stage"""
        super().__init__()
        self.embedding, self.method, self.least_gain = embedding, method, least_gain
        self.encoders = [part.name for part in embedding.parts]
        self._sources = sources
        self.columns = [f"{name}.{each}" for name in sources for each in sources[name].columns]
        if not method.is_calibrated:
            self.calibrator = Calibrator(len(self.columns), len(Outcome))
        informs = [
            x not in each.hidden_from_gate for each in sources.values() for x in each.columns
        ]
        self._for_gate = [number for number, does in enumerate(informs) if does]
        self.gate = None if least_gain is None else Calibrator(sum(informs) + len(Outcome), 1)

    def prepare(self, supports: Supports) -> Prepared:
        """For an episode of at least one label."""
        supports = self.embedding.of_supports(supports)
        statistics = SupportStatistics.of(supports.features, supports.labels)
        kept = {
            name: source.prepare(supports, statistics) for name, source in self._sources.items()
        }
        return Prepared(statistics, self.method.summarise(supports), kept)

    def examine(self, prepared: Prepared, queries: Queries) -> Findings:
        queries = self.embedding.of_queries(queries)
        near = compare(prepared.statistics, queries.features)
        logits, distance, is_blank, heat = self.method.judge(prepared.summary, queries, near)
        probabilities, order = logits.softmax(1).sort(descending=True, stable=True)
        case = Case(queries, near, order, probabilities, distance(order[:, 0]))
        evidence = [each.measure(prepared.kept[name], case) for name, each in self._sources.items()]
        columns = torch.cat([logits[:, :0], *evidence], 1)
        return Findings(case, columns, _ruled_out(near, is_blank), heat)

    def chances(self, evidence: Tensor, ruled_out: Tensor) -> Tensor:
        """result: (queries, outcomes)"""
        logits: Tensor = self.calibrator(evidence)
        return logits.masked_fill(ruled_out, -torch.inf).softmax(1)

    def told_to_gate(self, evidence: Tensor, chances: Tensor) -> Tensor:
        return torch.cat([evidence[:, self._for_gate], chances], 1)

    def score(self, prepared: Prepared, queries: Queries, top_k: int) -> Scores:
        """With `top_k` candidates for each query, or as many as there are labels."""
        findings = self.examine(prepared, queries)
        _, near, order, probabilities, distance = findings.case
        labels, supports = findings.labels, near.supports.gather(1, order)
        if (missing := min(top_k, len(near.statistics.prototypes)) - labels.shape[1]) > 0:
            more_labels, more_supports = beyond(near.statistics, near.query, labels, missing)
            labels = torch.cat([labels, more_labels], dim=1)
            supports = torch.cat([supports, more_supports], dim=1)
            probabilities = functional.pad(probabilities, (0, missing))
        if self.method.is_calibrated:
            chances = _chances_of_distance(near, probabilities[:, 0], distance)
        else:
            chances = self.chances(findings.evidence, findings.ruled_out)
        passes_on = torch.zeros_like(distance, dtype=torch.bool)
        if self.gate and self.least_gain is not None:
            gain = self.gate(self.told_to_gate(findings.evidence, chances))[:, 0].sigmoid()
            # A gate meets few episodes of mixed origins in fitting, and is not trusted with them.
            is_doubtful = (gain >= self.least_gain) | bool(len(near.statistics.origins))
            passes_on = is_doubtful & (chances[:, Outcome.STRANGER] < 1)
        return Scores(
            labels[:, :top_k],
            probabilities[:, :top_k],
            supports[:, :top_k],
            distance,
            1 - chances[:, Outcome.RIGHT],
            chances[:, : Outcome.RIGHT].argmax(1),
            passes_on,
            distance.new_empty(len(distance), 0) if findings.heat is None else findings.heat,
        )


class Scorer(nn.Module):
    def __init__(self, stages: Sequence[Stage]) -> None:
        super().__init__()
        self.stages = list(stages)
        self.aligns = stages[0].method.aligns
        self.has_weights = not stages[0].method.is_calibrated
        self.add_module("stage", nn.ModuleList(stages))


def _chances_of_distance(near: Neighbourhood, best_probability: Tensor, distance: Tensor) -> Tensor:
    """For a method that `is_calibrated`. result: (queries, outcomes)"""
    known, strange = (-distance).exp(), -(-distance).expm1()
    countered = strange * (near.counter_cosine > near.support_cosine.amax(1))
    right = known * best_probability
    return torch.stack([strange - countered, known - right, countered, right], 1)


def _ruled_out(near: Neighbourhood, is_blank: Tensor | None) -> Tensor:
    ruled_out = near.labels.new_zeros(len(near.labels), len(Outcome), dtype=torch.bool)
    ruled_out[:, Outcome.COUNTER_EXAMPLE] = near.counter_cosine <= -1
    ruled_out[:, Outcome.OTHER_LABEL] = near.labels.shape[1] == 1
    if is_blank is not None:
        ruled_out[:, Outcome.STRANGER + 1 :] |= is_blank[:, None]
    return ruled_out
