"""Fits each stage's network to the truth of many episodes, and its gate to what the last adds."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kenshot.evaluation.episodes import COUNTERED, Task
from kenshot.scorers.decision import Chances, Network
from kenshot.scorers.examiner import Evidence
from kenshot.scorers.inputs import answered
from kenshot.scorers.neighbourhood import SHORTLIST
from kenshot.scorers.scorer import ACCEPTED_SHARES, Scorer, Stage
from kenshot.training.loop import Schedule, train

BATCH, EPOCHS, LEARNING_RATE = 256, 2.5, 5e-3
# Strong, or they would learn the subjects that they are shown.
NETWORK_DECAY, GATE_DECAY = 0.3, 1.0
# The thresholds at which a gate's loss is judged, and the worth of the first label at any.
GATE_THRESHOLDS, RANKING_WORTH = (0.4, 0.5, 0.6), 0.3
_WIDTH = 2 * SHORTLIST  # Candidates with photos, and as many without.


class Lessons(NamedTuple):
    """What one stage saw of many queries. Unless stated: (queries, _WIDTH)"""

    columns: Tensor
    """(rows, columns): a row for each candidate of each query."""
    rows: Tensor
    """Each candidate's among those, or −1 where the shortlist is shorter."""
    candidates: Tensor
    is_label: Tensor
    is_true: Tensor
    opinion: Tensor

    @classmethod
    def of(cls, seen: Sequence[tuple[Tensor, ...]]) -> "Lessons":
        """seen: the `_notes` of each episode"""
        columns, is_there, *rest = map(torch.cat, zip(*seen, strict=True))
        rows = is_there.flatten().cumsum(0).view_as(is_there) * is_there - 1
        return cls(columns, rows, *rest)

    def logits(self, network: Network, queries: Tensor) -> Tensor:
        rows = self.rows[queries]
        logits: Tensor = network(self.columns[rows[rows >= 0]])
        return logits.new_full(rows.shape, -torch.inf).masked_scatter(rows >= 0, logits)

    @torch.no_grad()
    def chances(self, stage: Stage) -> Chances:
        batches = torch.split(torch.arange(len(self.rows), device=self.rows.device), 8 * BATCH)
        logits = torch.cat([self.logits(stage.network, each) for each in batches])
        return Chances.of(stage.ranked(logits, self.opinion), self.is_label)


@torch.no_grad()
def observe(scorer: Scorer, tasks: Iterable[Task]) -> list[Lessons]:
    """Every stage sees every query, but for those that only the last will meet: they come last."""
    seen: list[list[tuple[Tensor, ...]]] = [[] for _ in range(len(scorer.stages) + 1)]
    for task in tasks:
        is_plain = not (task.supports.descriptions or task.multi_label)
        examiners = scorer.examiners if is_plain else scorer.examiners[-1:]
        prepared = [answered(each.prepare(task.supports), task.patches) for each in examiners]
        for stage in range(len(scorer.stages)) if is_plain else [-1]:
            work = scorer.examine(stage, prepared, task.queries, task.multi_label)
            seen[stage].append(_notes(answered(work, task.patches), task.truth))
    return list(map(Lessons.of, [*seen[:-2], seen[-2] + seen[-1]]))


def _notes(evidence: Evidence, truth: Tensor) -> tuple[Tensor, ...]:
    candidates, is_label = evidence.candidates, evidence.is_label
    is_true = torch.where(is_label, candidates == truth[:, None], truth[:, None] == COUNTERED)
    opinion = evidence.opinion.logits if evidence.opinion else evidence.columns[..., 0]
    fields = torch.ones_like(is_label), candidates, is_label, is_true
    padded = (functional.pad(each, (0, _WIDTH - each.shape[1])) for each in fields)
    opinion = functional.pad(opinion, (0, _WIDTH - opinion.shape[1]), value=-torch.inf)
    return evidence.columns.flatten(0, 1), *padded, opinion


def fit_stages(scorer: Scorer, lessons: Sequence[Lessons], seed: int) -> None:
    for stage, own in zip(scorer.stages, lessons, strict=True):
        fit_network(stage.network, own, seed)
    final = lessons[-1].chances(scorer.stages[-1])
    of_strangers = final.of_reasons.sum(1)[~lessons[-1].is_true.any(1)]
    scorer.usual_thresholds = of_strangers.quantile(of_strangers.new_tensor(ACCEPTED_SHARES))
    for stage, own in zip(scorer.stages, lessons, strict=True):
        if stage.gate:
            chances = own.chances(stage)
            best = own.rows.gather(1, chances.best[:, None])[:, 0]
            label = own.candidates.gather(1, chances.best[:, None])
            last, candidates = final.of_labels[: len(label)], lessons[-1].candidates[: len(label)]
            kept = (last * (candidates == label)).sum(1)
            sureness = chances.of_labels.amax(1) * (not stage.only_rejects)
            regret = _regret(sureness, kept, last.amax(1))
            told = torch.cat([own.columns[best], chances.of_reasons], 1)
            _fit_gate(stage.gate, told, regret, _schedule(own, GATE_DECAY, seed))


def fit_network(network: Network, lessons: Lessons, seed: int) -> None:
    """By the cross-entropy, in which a label that is off the shortlist counts as "none"."""
    truth = functional.pad(lessons.is_true, (1, 0)).int().argmax(1)

    def loss(random: np.random.Generator) -> Tensor:
        batch = torch.from_numpy(random.integers(len(truth), size=BATCH)).to(truth.device)
        logits = functional.pad(lessons.logits(network, batch), (1, 0))
        return functional.cross_entropy(logits, truth[batch])

    network.standardise_to(lessons.columns[lessons.rows[:, :2].clamp_min(0).flatten()])
    train(network, loss, _schedule(lessons, NETWORK_DECAY, seed), title="Fitting a network")


def _schedule(lessons: Lessons, decay: float, seed: int) -> Schedule:
    return Schedule(math.ceil(EPOCHS * len(lessons.rows) / BATCH), LEARNING_RATE, decay, seed=seed)


def _fit_gate(gate: Network, told: Tensor, regret: Tensor, schedule: Schedule) -> None:
    def loss(random: np.random.Generator) -> Tensor:
        batch = torch.from_numpy(random.integers(len(told), size=2 * BATCH))
        return functional.binary_cross_entropy_with_logits(gate(told[batch]), regret[batch])

    gate.standardise_to(told)
    train(gate, loss, schedule, title="Fitting a gate")


def _regret(sureness: Tensor, kept: Tensor, best: Tensor) -> Tensor:
    """What stopping early loses, as the last stage sees it. All: (queries,)

    An answer is worth the chance that it is right, less the chance from which η accepts it.
    sureness: the early stage's chance of its label; kept: the last's; best: the last's of its own
    """
    bars = 1 - best.new_tensor(GATE_THRESHOLDS)[:, None]
    lost = (best - bars).clamp_min(0) - (kept - bars) * (sureness >= bars)
    return (lost.mean(0) + RANKING_WORTH * (best - kept)).clamp(0, 1)
