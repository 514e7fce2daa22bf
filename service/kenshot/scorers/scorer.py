"""A scorer: in each of its stages a method, sources of evidence, and a calibrator to weigh them.

A query goes from stage to stage, each with more encoders, until a gate expects no gain from that.
Before them all may come a glance: the first stage, on a smaller picture of the query.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.embedding import Embedding
from kenshot.scorers.evidence.source import Case, Source
from kenshot.scorers.exits import Exit, Outcome
from kenshot.scorers.method import Method, Queries, Supports, Tensors
from kenshot.scorers.neighbourhood import Neighbourhood, beyond, compare
from kenshot.scorers.statistics import SupportStatistics


class Step(NamedTuple):
    """One turn at a query."""

    stage: int
    encoders: int
    """How many of the model's must have seen it at their full size."""

    @property
    def is_glance(self) -> bool:
        return not self.encoders


GLANCE = Step(0, 0)
# With this cosine to a prototype, a glance would settle one query in a thousand.
_PLAINLY_NEAR = 0.4


class Prepared(NamedTuple):
    """All that a stage keeps of an episode. It is never changed."""

    statistics: SupportStatistics
    summary: Tensors
    """The method's."""
    kept: Mapping[str, Tensors]
    """Each source's."""

    @property
    def trusts_gates(self) -> bool:
        """They meet few episodes of mixed origins in fitting."""
        return not len(self.statistics.origins)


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
    """(queries,): whether the next step has to answer instead."""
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
        self.embedding, self.method = embedding, method
        self.encoders = [part.name for part in embedding.parts]
        self._sources = sources
        self.exit = None if method.is_calibrated else Exit(sources, least_gain)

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

    def score(
        self, prepared: Prepared, queries: Queries, top_k: int, way_out: Exit | None = None
    ) -> Scores:
        """With `top_k` candidates for each query, or as many as there are labels.

        way_out: in place of its own exit
        """
        findings = self.examine(prepared, queries)
        _, near, order, probabilities, distance = findings.case
        labels, supports = findings.labels, near.supports.gather(1, order)
        if (missing := min(top_k, len(near.statistics.prototypes)) - labels.shape[1]) > 0:
            more_labels, more_supports = beyond(near.statistics, near.query, labels, missing)
            labels = torch.cat([labels, more_labels], dim=1)
            supports = torch.cat([supports, more_supports], dim=1)
            probabilities = functional.pad(probabilities, (0, missing))
        if way_out := way_out or self.exit:
            chances = way_out.chances(findings.evidence, findings.ruled_out)
            passes_on = way_out.passes_on(findings.evidence, chances, prepared.trusts_gates)
        else:
            chances = _chances_of_distance(near, probabilities[:, 0], distance)
            passes_on = torch.zeros_like(distance, dtype=torch.bool)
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
    def __init__(self, stages: Sequence[Stage], glance: Exit | None = None) -> None:
        super().__init__()
        self.stages, self.glance = list(stages), glance
        self.steps = [GLANCE] if glance else []
        self.steps += [Step(number, len(each.encoders)) for number, each in enumerate(stages)]
        self.aligns = stages[0].method.aligns
        self.has_weights = not stages[0].method.is_calibrated
        self.add_module("stage", nn.ModuleList(stages))

    def exit_of(self, step: Step) -> Exit | None:
        """None if the method `is_calibrated`."""
        return self.glance if step.is_glance else self.stages[step.stage].exit

    def may_be_unrelated(self, prepared: Prepared, glances: Tensor) -> Tensor:
        """Whether scoring each glance is worth its time. result: (queries,)"""
        points = functional.normalize(self.stages[0].embedding(glances), dim=1)
        return (points @ prepared.statistics.prototypes.T).amax(1) < _PLAINLY_NEAR

    def score(self, step: Step, prepared: Prepared, queries: Queries, top_k: int) -> Scores:
        return self.stages[step.stage].score(prepared, queries, top_k, self.exit_of(step))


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
