"""Fits a scorer's calibrators and gates, to what its steps make of many episodes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kenshot.evaluation.episodes import COUNTERED, STRANGER, Task
from kenshot.scorers.calibrator import Calibrator
from kenshot.scorers.exits import Exit, Outcome
from kenshot.scorers.method import Queries
from kenshot.scorers.scorer import Findings, Scorer
from kenshot.training.loop import Schedule, train

BATCH, LEARNING_RATE = 384, 5e-3
# Strong, or they would learn the subjects that they are shown.
CALIBRATOR_DECAY, GATE_DECAY = 0.7, 1.0
RANKED = 6
"""The last step's candidates among which an earlier one's first is looked for."""
# The thresholds at which a gate's loss is judged, and the worth of the first candidate at any.
GATE_THRESHOLDS, RANKING_WORTH = (0.4, 0.5, 0.6), 0.3
# A mistake weighs more where there are few. One shot makes many, and a single label half as many.
ONE_SHOT_DISCOUNT, ONE_LABEL_WORTH = 0.7, 2.0
# Real packshots gain far more from the last step than those that are made up for fitting.
PACKSHOT_WORTH, _PACKSHOT_COLUMN, _LEAST_PACKSHOT = 3.0, "conditions.label.packshot", 0.15


def fit_exits(scorer: Scorer, tasks: Iterable[Task], steps: int, seed: int) -> None:
    """Each calibrator to what became of its answers; each gate, to what the last step adds."""
    seen, library = _observe(scorer, tasks)
    exits = [each for step in scorer.steps if (each := scorer.exit_of(step))]
    schedule = Schedule(steps, LEARNING_RATE, CALIBRATOR_DECAY, seed=seed)
    for each, answers in zip(exits, seen, strict=True):
        _fit(each.calibrator, answers.evidence, answers.outcomes, schedule)
    final, schedule = seen[-1].chances(exits[-1]), replace(schedule, weight_decay=GATE_DECAY)
    for each, answers in zip(exits, seen, strict=True):
        if each.gate:
            own = answers.chances(each)
            told = each.told_to_gate(answers.evidence, own)
            regret = (_regret(answers, own, seen[-1], final) * answers.worths(each)).clamp(0, 1)
            if each is scorer.glance and library:  # Nothing is lost by turning these away.
                told = torch.cat([told, each.told_to_gate(library.evidence, library.chances(each))])
                regret = functional.pad(regret, (0, len(library.evidence)))
            _fit(each.gate, told, regret[:, None], schedule)


def _fit(network: Calibrator, evidence: Tensor, targets: Tensor, schedule: Schedule) -> None:
    """targets: classes, or shares from 0 to 1"""
    of_shares = functional.binary_cross_entropy_with_logits
    criterion = of_shares if targets.is_floating_point() else functional.cross_entropy

    def loss(random: np.random.Generator) -> Tensor:
        batch = torch.from_numpy(random.integers(len(evidence), size=BATCH))
        return criterion(network(evidence[batch]), targets[batch])

    network.standardise_to(evidence)
    train(network, loss, schedule, title="Calibrating")


class _Answers(NamedTuple):
    """What one step made of many queries."""

    evidence: Tensor
    ruled_out: Tensor
    outcomes: Tensor
    labels: Tensor
    """(queries, RANKED), the best first."""
    probabilities: Tensor
    worth: Tensor
    """Of a right answer, by the episode's size."""

    @classmethod
    def of(cls, findings: Findings, truth: Tensor) -> "_Answers":
        outcomes = torch.where(findings.labels[:, 0] == truth, Outcome.RIGHT, Outcome.OTHER_LABEL)
        outcomes[truth == STRANGER] = Outcome.STRANGER
        outcomes[truth == COUNTERED] = Outcome.COUNTER_EXAMPLE
        shots = findings.case.near.statistics.shots
        worth = ONE_LABEL_WORTH if len(shots) == 1 else 1.0
        worths = (worth / (1 + ONE_SHOT_DISCOUNT * shots.reciprocal().mean())).expand(len(outcomes))
        ranked = findings.labels, findings.case.probabilities
        labels, probabilities = (functional.pad(x, (0, RANKED))[:, :RANKED] for x in ranked)
        return cls(findings.evidence, findings.ruled_out, outcomes, labels, probabilities, worths)

    @classmethod
    def joined(cls, pieces: Sequence["_Answers"]) -> "_Answers":
        return cls(*map(torch.cat, zip(*pieces, strict=True)))

    def worths(self, way_out: Exit) -> Tensor:
        if _PACKSHOT_COLUMN not in way_out.columns:
            return self.worth
        is_packshot = self.evidence[:, way_out.columns.index(_PACKSHOT_COLUMN)] > _LEAST_PACKSHOT
        return torch.where(is_packshot, PACKSHOT_WORTH * self.worth, self.worth)

    @torch.no_grad()
    def chances(self, way_out: Exit) -> Tensor:
        return way_out.chances(self.evidence, self.ruled_out)


@torch.no_grad()
def _observe(scorer: Scorer, tasks: Iterable[Task]) -> tuple[list[_Answers], _Answers | None]:
    """What each step makes of the tasks' queries, and a glance of their libraries."""
    seen: list[list[_Answers]] = [[] for _ in scorer.steps]
    library: list[_Answers] = []
    for task in tasks:
        prepared = [stage.prepare(task.supports) for stage in scorer.stages]
        for step, own in zip(scorer.steps, seen, strict=True):
            queries = _glanced(task.glances) if step.is_glance else task.queries
            findings = scorer.stages[step.stage].examine(prepared[step.stage], queries)
            own.append(_Answers.of(findings, task.truth))
        if scorer.glance and task.library is not None:
            findings = scorer.stages[0].examine(prepared[0], _glanced(task.library))
            library.append(_Answers.of(findings, torch.full_like(findings.labels[:, 0], STRANGER)))
    return list(map(_Answers.joined, seen)), _Answers.joined(library) if library else None


def _glanced(features: Tensor | None) -> Queries:
    if features is None:
        raise TypeError("a scorer with a glance is fitted to pictures that have had one")
    return Queries(features, features[:, :0])


def _regret(early: _Answers, own: Tensor, last: _Answers, final: Tensor) -> Tensor:
    """What stopping early loses, as the last step sees it. own, final: (queries, outcomes)

    An answer is worth the chance that it is right, less the chance from which η accepts it.
    """
    best = final[:, Outcome.RIGHT]
    share = (last.probabilities * (last.labels == early.labels[:, :1])).sum(1)
    kept = best * share / last.probabilities[:, 0]
    bars = 1 - best.new_tensor(GATE_THRESHOLDS)[:, None]
    lost = (best - bars).clamp_min(0) - (kept - bars) * (own[:, Outcome.RIGHT] >= bars)
    return lost.mean(0) + RANKING_WORTH * (best - kept)
