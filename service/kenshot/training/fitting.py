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
from kenshot.scorers.exits import Exit, Outcome
from kenshot.scorers.method import Queries
from kenshot.scorers.scorer import Findings, Scorer, Stage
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
# A mistake weighs more where there are few. One shot makes many, and a single label half as many.
ONE_SHOT_DISCOUNT, ONE_LABEL_WORTH = 0.7, 2.0
# Real packshots gain far more from the last step than those that are made up for fitting.
PACKSHOT_WORTH, _PACKSHOT_COLUMN, _LEAST_PACKSHOT = 3.0, "conditions.label.packshot", 0.15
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
        random, features = np.random.default_rng(seed), torch.from_numpy(self._pictures.queries)
        rows, marks = zip(*(each.nuisances(random, NUISANCES) for each in sets), strict=True)
        nuisances = features[np.concatenate(rows)], torch.from_numpy(np.concatenate(marks))
        parts = list(parts_of(self._manifest))
        tasks = sample_tasks(sets, self._pictures, parts, seed, self._has_samples, self._device)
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
        self._fit_exits(scorer, tasks)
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
            task, embedding = next(tasks), stage.embedding
            embedded = embedding.of_supports(task.supports), embedding.of_queries(task.queries)
            return stage.method.loss(*embedded, task.truth)

        steps, seed = self._effort.method_steps, self._effort.seed
        schedule = Schedule(steps, 1e-3, rate_factors=METHOD_RATES, seed=seed)
        train(stage.method, loss, schedule, title="Fitting the method")

    def _fit_exits(self, scorer: Scorer, tasks: Iterator[Task]) -> None:
        """Each calibrator to what became of its answers; each gate, to what the last step adds."""
        seen, library = _observe(scorer, tasks, self._effort.episodes)
        exits = [each for step in scorer.steps if (each := scorer.exit_of(step))]
        for each, answers in zip(exits, seen, strict=True):
            self._fit_network(each.calibrator, answers.evidence, answers.outcomes, CALIBRATOR_DECAY)
        final = seen[-1].chances(exits[-1])
        for each, answers in zip(exits, seen, strict=True):
            if each.gate:
                own = answers.chances(each)
                told = each.told_to_gate(answers.evidence, own)
                regret = (_regret(answers, own, seen[-1], final) * answers.worths(each)).clamp(0, 1)
                if each is scorer.glance and library:  # Nothing is lost by turning these away.
                    told = torch.cat(
                        [told, each.told_to_gate(library.evidence, library.chances(each))]
                    )
                    regret = functional.pad(regret, (0, len(library.evidence)))
                self._fit_network(each.gate, told, regret[:, None], GATE_DECAY)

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
def _observe(
    scorer: Scorer, tasks: Iterator[Task], count: int
) -> tuple[list[_Answers], _Answers | None]:
    """What each step makes of so many tasks' queries, and a glance of their libraries."""
    seen: list[list[_Answers]] = [[] for _ in scorer.steps]
    library: list[_Answers] = []
    for task in tqdm(itertools.islice(tasks, count), "Episodes", count, disable=None, leave=False):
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
    """What stopping early loses, as the last stage sees it. own, final: (queries, outcomes)

    An answer is worth the chance that it is right, less the chance from which η accepts it.
    """
    best = final[:, Outcome.RIGHT]
    share = (last.probabilities * (last.labels == early.labels[:, :1])).sum(1)
    kept = best * share / last.probabilities[:, 0]
    bars = 1 - best.new_tensor(GATE_THRESHOLDS)[:, None]
    lost = (best - bars).clamp_min(0) - (kept - bars) * (own[:, Outcome.RIGHT] >= bars)
    return lost.mean(0) + RANKING_WORTH * (best - kept)
