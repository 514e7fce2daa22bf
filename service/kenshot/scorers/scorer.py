"""A scorer: stages that gather evidence about each candidate, and decide with one network each.

A query goes from stage to stage until a gate expects no gain from the next. No query affects
another's scores, and the supports' order affects none.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.decision import Chances, Network, Reason, Scores
from kenshot.scorers.examiner import Evidence, Examiner, Prepared
from kenshot.scorers.inputs import Asking, Queries
from kenshot.scorers.method import Heat

MOST_CHANCE_REJECTED = 0.2
"""A stage that may only reject passes on whatever has more of a chance of a label."""
ACCEPTED_SHARES = 0.0, 0.01, 0.05, 0.1, 0.2, 0.5, 1.0
_NEARLY_ONE = 1 - 1e-6  # A score of 1 is accepted at no threshold.
_OFF_THE_SHORTLIST = -1e4


class Stage(nn.Module):
    read: Tensor
    """For each of a support's features, the one of a query's that it is compared with."""

    def __init__(
        self, examiner: Examiner, read: Tensor, least_gain: float | None, only_rejects: bool = False
    ) -> None:
        """least_gain: for which it passes a query on; None if it is the last"""
        super().__init__()
        self.register_buffer("read", read, persistent=False)
        self.least_gain, self.only_rejects = least_gain, only_rejects
        self._method_ranks, count = examiner.method.ranks, len(examiner.columns)
        self.network = Network(count)
        self.gate = None if least_gain is None else Network(count + len(Reason))

    def ranked(self, logits: Tensor, opinion: Tensor) -> Tensor:
        """The network's logits, or their total in the method's shares if that `ranks`."""
        if self._method_ranks:
            return logits.logsumexp(1, keepdim=True) + opinion.log_softmax(1)
        return logits

    def decide(self, evidence: Evidence, top_k: int, multi_label: bool = False) -> Scores:
        """top_k: at most the number of labels"""
        closeness, nearest_supports, candidates, columns, opinion = evidence
        logits, is_label = self._logits(evidence, multi_label), evidence.is_label
        everything = functional.pad(closeness + _OFF_THE_SHORTLIST, (0, 2))
        by_label = everything.scatter(1, candidates, logits)[:, :-2]
        best_first, labels = by_label.topk(top_k)
        # With `multi_label`, a label has to outweigh only "none" and the counter-examples.
        against = functional.pad(logits.masked_fill(is_label, -torch.inf), (0, 1))
        is_passed_over = is_label & (candidates != labels[:, :1]) & multi_label
        chances = Chances.of(logits.masked_fill(is_passed_over, -torch.inf), is_label)
        heat = logits[:, :0]
        if opinion and opinion.heat:
            alone = (logits - against.logsumexp(1, keepdim=True)).sigmoid()
            of_labels = alone if multi_label else chances.of_labels
            heat = _heat_map(opinion.heat, chances.best, of_labels)
        unknown_score = chances.of_reasons.sum(1).clamp_max(_NEARLY_ONE)
        return Scores(
            labels,
            by_label.softmax(1).gather(1, labels),
            nearest_supports.gather(1, labels),
            (against.logsumexp(1, keepdim=True) - best_first).sigmoid(),
            opinion.distance if opinion else torch.full_like(unknown_score, torch.nan),
            torch.ones_like(unknown_score) if self.only_rejects else unknown_score,
            chances.of_reasons.argmax(1),
            self._passes_on(columns, chances),
            heat,
        )

    def _logits(self, evidence: Evidence, multi_label: bool) -> Tensor:
        logits: Tensor = self.network(evidence.columns)
        if multi_label or evidence.opinion is None:
            return logits
        return self.ranked(logits, evidence.opinion.logits)

    def _passes_on(self, columns: Tensor, chances: Chances) -> Tensor:
        if self.gate is None or self.least_gain is None:
            return torch.zeros_like(chances.best, dtype=torch.bool)
        of_best = columns.take_along_dim(chances.best[:, None, None], 1)[:, 0]
        gain: Tensor = self.gate(torch.cat([of_best, chances.of_reasons], 1)).sigmoid()
        may_be_right = chances.of_labels.amax(1) > MOST_CHANCE_REJECTED
        return (gain >= self.least_gain) | (may_be_right & self.only_rejects)


def _heat_map(heat: Heat, best: Tensor, chances: Tensor) -> Tensor:
    """Against the best label's ground, and as hot at its peak as that label is doubted.

    best: (queries,); chances: (queries, candidates); result: (queries, patches)
    """
    ground = heat.grounds.gather(1, best[:, None])
    shape = functional.logsigmoid(heat.logits.take_along_dim(ground[..., None], 1)[:, 0])
    return (1 - chances.gather(1, ground)) * (shape - shape.amax(1, keepdim=True)).exp()


class Scorer(nn.Module):
    usual_thresholds: Tensor
    """Those that accept each of the `ACCEPTED_SHARES` of strangers, over many subjects."""

    def __init__(self, examiners: Sequence[Examiner], stages: Sequence[Stage]) -> None:
        """examiners: each stage's"""
        super().__init__()
        self.examiners, self.stages = list(dict.fromkeys(examiners[::-1]))[::-1], list(stages)
        self._examiner_of = list(map(self.examiners.index, examiners))
        method, self.columns = examiners[-1].method, [each.columns for each in examiners]
        self.aligns, self.is_trainable = method.aligns, method.is_trainable
        self.add_module("examiner", nn.ModuleList(self.examiners))
        self.add_module("stage", nn.ModuleList(stages))
        self.register_buffer("usual_thresholds", torch.tensor(ACCEPTED_SHARES))

    @property
    def reads_words(self) -> bool:
        return bool((words := self.examiners[-1].words) and words.is_fitted)

    def examine(
        self, stage: int, prepared: Sequence[Prepared], queries: Queries, multi_label: bool = False
    ) -> Asking[Evidence]:
        """prepared: by each of the `examiners`, or by the last alone if only its stage is to run"""
        own, features = self._examiner_of[stage], queries.features[:, self.stages[stage].read]
        kept = prepared[own - len(self.examiners)]
        return self.examiners[own].examine(kept, replace(queries, features=features), multi_label)
