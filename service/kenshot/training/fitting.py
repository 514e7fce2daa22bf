"""Fits scorers to frozen encoders' features."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from kenshot.errors import InvalidError
from kenshot.evaluation.datasets import Pool, Sets, encode_all
from kenshot.evaluation.episodes import COUNTERED, STRANGER, Task
from kenshot.evaluation.synthetic import blank_frames
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.calibrator import Calibrator
from kenshot.scorers.embedding import Embedding
from kenshot.scorers.scorer import Findings, Outcome, Scorer, Stage
from kenshot.scorers.snatcher import BLANK_COUNT, Snatcher
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model, build_scorer, parts_of
from kenshot.training.loop import Schedule, train
from kenshot.training.sampler import TrainingSet, sample_tasks

log = logging.getLogger(__name__)

CALIBRATOR_BATCH = 384
# Strong, or they would learn the subjects that they are shown.
CALIBRATOR_DECAY, GATE_DECAY = 0.7, 1.0
NUISANCES = 600
"""The pairs of pictures of each kind, from each set, that an embedding is fitted to."""
RANKED = 6
"""The last stage's candidates among which an earlier one's first is looked for."""
# The thresholds at which a gate's loss is judged, and the worth of the first candidate at any.
GATE_THRESHOLDS, RANKING_WORTH = (0.4, 0.5, 0.6), 0.3
# A scale has far to go, and only one number to get there with. Attention that learns at the full
# rate moves the whole set for any query, so that known ones look strange.
METHOD_RATES = {"log_": 10.0, "transform.qkv": 0.1, "transform.projection": 0.1}


@dataclass(frozen=True)
class Effort:
    method_steps: int = 300
    episodes: int = 5000
    """That the calibrator is fitted to."""
    calibrator_steps: int = 700
    seed: int = 0


class Fitter:
    """Fits one of a manifest's scorers to some sets, which it encodes once."""

    def __init__(
        self,
        manifest: Manifest,
        name: str,
        sets: Sets,
        effort: Effort,
        options: EncoderOptions,
        device: str = "cpu",
    ) -> None:
        check_has_weights(manifest, name)
        self._manifest, self._name, self._effort, self._device = manifest, name, effort, device
        pool, spec = Pool(sets), manifest.scorers[name]
        self._has_samples = "samples" in spec.evidence
        self._sets = {
            name: TrainingSet.with_conditions(pool, each) if spec.conditions else TrainingSet(each)
            for name, each in pool.classes.items()
        }
        self._blanks = pool.add(blank_frames(np.random.default_rng(1), BLANK_COUNT))
        aligns = build_scorer(manifest, name).aligns
        self._pictures = encode_all(manifest.encoders, pool.pictures, options, aligns)

    def fit(self, without: Sequence[str] = (), method: nn.Module | None = None) -> Scorer:
        """With `method`, which is trained already, only what follows it is fitted."""
        torch.manual_seed(seed := self._effort.seed)
        if not (sets := [each for name, each in self._sets.items() if name not in without]):
            raise InvalidError(
                "invalid_set", f"No set is left to fit on without {', '.join(without)}. Add one."
            )
        scorer = build_scorer(self._manifest, self._name)
        whole = Embedding(list(parts_of(self._manifest)), scorer.stages[-1].embedding.is_learned)
        random, features = np.random.default_rng(seed), torch.from_numpy(self._pictures.queries)
        rows, marks = zip(*(each.nuisances(random, NUISANCES) for each in sets), strict=True)
        nuisances = features[np.concatenate(rows)], torch.from_numpy(np.concatenate(marks))
        whole.fit(*nuisances)
        tasks = sample_tasks(
            sets, self._pictures, whole.to(self._device), seed, self._has_samples, self._device
        )
        for stage in scorer.stages:
            stage.embedding.fit(*nuisances)
            if isinstance(stage.method, Snatcher):
                stage.method.remember_blanks(stage.embedding(features[self._blanks]))
            stage.to(self._device)
            if method:
                stage.method.load_state_dict(method.state_dict())
            elif list(stage.method.parameters()):
                self._fit_method(stage, tasks)
        scorer.eval()
        self._fit_calibrators(scorer, tasks)
        return scorer

    def held_out_models(self, evaluated: Sequence[str], folds: int) -> dict[str, Model]:
        """A model for each evaluated set, fitted to the sets outside its fold."""

        def without(names: Sequence[str]) -> Model:
            log.info("Fitting %s without %s.", self._name, ", ".join(names))
            return Model(self._manifest, {self._name: self.fit(names)})

        models: dict[str, Model] = {}
        for start in range(min(folds, len(evaluated))):
            models |= dict.fromkeys(evaluated[start::folds], without(evaluated[start::folds]))
        return models

    def _fit_method(self, stage: Stage, tasks: Iterator[Task]) -> None:
        """Trains the method's own parameters by its `loss`, an episode a step."""

        def loss(_: np.random.Generator) -> Tensor:
            supports, queries, truth = next(tasks)
            embedded = stage.embedding.of_supports(supports), stage.embedding.of_queries(queries)
            return stage.method.loss(*embedded, truth)

        steps, seed = self._effort.method_steps, self._effort.seed
        schedule = Schedule(steps, 1e-3, rate_factors=METHOD_RATES, seed=seed)
        train(stage.method, loss, schedule, title="Fitting the method")

    def _fit_calibrators(self, scorer: Scorer, tasks: Iterator[Task]) -> None:
        """To what became of each stage's answers; and each gate, to what the last stage adds."""
        seen = _observe(scorer, tasks, self._effort.episodes)
        for stage, answers in zip(scorer.stages, seen, strict=True):
            self._fit_network(
                stage.calibrator, answers.evidence, answers.outcomes, CALIBRATOR_DECAY
            )
        with torch.no_grad():
            chances = [
                stage.chances(x.evidence, x.ruled_out)
                for stage, x in zip(scorer.stages, seen, strict=True)
            ]
        for stage, answers, own in zip(scorer.stages, seen, chances, strict=True):
            if stage.gate:
                regret = _regret(answers, own, seen[-1], chances[-1])
                told = stage.told_to_gate(answers.evidence, own)
                self._fit_network(stage.gate, told, regret[:, None], GATE_DECAY)

    def _fit_network(
        self, network: Calibrator, evidence: Tensor, targets: Tensor, decay: float
    ) -> None:
        """targets: classes, or shares from 0 to 1"""
        of_shares = functional.binary_cross_entropy_with_logits
        criterion = of_shares if targets.is_floating_point() else functional.cross_entropy

        def loss(random: np.random.Generator) -> Tensor:
            batch = torch.from_numpy(random.integers(len(evidence), size=CALIBRATOR_BATCH))
            return criterion(network(evidence[batch]), targets[batch])

        network.standardise_to(evidence)
        steps, seed = self._effort.calibrator_steps, self._effort.seed
        train(network, loss, Schedule(steps, 5e-3, decay, seed=seed), title="Calibrating")


def check_has_weights(manifest: Manifest, name: str) -> None:
    if not build_scorer(manifest, name).has_weights:
        raise InvalidError("unsupported_scorer", f"The scorer {name!r} has no weights to fit.")


class _Answers(NamedTuple):
    """What one stage made of many queries."""

    evidence: Tensor
    ruled_out: Tensor
    outcomes: Tensor
    labels: Tensor
    """(queries, RANKED), the best first."""
    probabilities: Tensor
    worth: Tensor
    """Of a right answer. It is less with few shots, where more go wrong whatever is done."""

    @classmethod
    def of(cls, findings: Findings, truth: Tensor) -> "_Answers":
        outcomes = torch.where(findings.labels[:, 0] == truth, Outcome.RIGHT, Outcome.OTHER_LABEL)
        outcomes[truth == STRANGER] = Outcome.STRANGER
        outcomes[truth == COUNTERED] = Outcome.COUNTER_EXAMPLE
        rarity = findings.case.near.statistics.shots.reciprocal().mean()
        worth = (1 / (1 + 0.7 * rarity)).expand(len(truth))
        ranked = findings.labels, findings.case.probabilities
        labels, probabilities = (functional.pad(x, (0, RANKED))[:, :RANKED] for x in ranked)
        return cls(findings.evidence, findings.ruled_out, outcomes, labels, probabilities, worth)


@torch.no_grad()
def _observe(scorer: Scorer, tasks: Iterator[Task], count: int) -> list[_Answers]:
    """Each stage answers every query of so many tasks, whatever its gate would say."""
    seen: list[list[_Answers]] = [[] for _ in scorer.stages]
    for task in tqdm(itertools.islice(tasks, count), "Episodes", count, disable=None, leave=False):
        for stage, own in zip(scorer.stages, seen, strict=True):
            findings = stage.examine(stage.prepare(task.supports), task.queries)
            own.append(_Answers.of(findings, task.truth))
    return [_Answers(*map(torch.cat, zip(*own, strict=True))) for own in seen]


def _regret(early: _Answers, own: Tensor, last: _Answers, final: Tensor) -> Tensor:
    """What stopping early loses, as the last stage sees it. own, final: (queries, outcomes)

    An answer is worth the chance that it is right, less the chance from which η accepts it.
    """
    best = final[:, Outcome.RIGHT]
    share = (last.probabilities * (last.labels == early.labels[:, :1])).sum(1)
    kept = best * share / last.probabilities[:, 0]
    bars = 1 - best.new_tensor(GATE_THRESHOLDS)[:, None]
    lost = (best - bars).clamp_min(0) - (kept - bars) * (own[:, Outcome.RIGHT] >= bars)
    return (lost.mean(0) + RANKING_WORTH * (best - kept)).clamp(0, 1) * early.worth
