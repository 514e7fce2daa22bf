"""Fits scorers to frozen encoders' features."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from kenshot.errors import InvalidError
from kenshot.evaluation.datasets import Pool, Sets, encode_all
from kenshot.evaluation.episodes import COUNTERED, STRANGER, Task
from kenshot.evaluation.evaluator import POOLED
from kenshot.evaluation.synthetic import blank_frames
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.calibrator import Calibrator
from kenshot.scorers.scorer import Outcome, Scorer
from kenshot.scorers.snatcher import BLANK_COUNT, Snatcher
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model, build_scorer
from kenshot.training.loop import Schedule, train
from kenshot.training.sampler import sample_tasks

log = logging.getLogger(__name__)

CALIBRATOR_BATCH = 512
# A scale has far to go, and only one number to get there with. Attention that learns at the full
# rate moves the whole set for any query, so that known ones look strange.
METHOD_RATES = {"log_": 10.0, "transform.qkv": 0.1, "transform.projection": 0.1}


@dataclass(frozen=True)
class Effort:
    method_steps: int = 300
    episodes: int = 5000
    """That the calibrator is fitted to."""
    calibrator_steps: int = 2000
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
        self._manifest, self._name, self._effort, self._device = manifest, name, effort, device
        self._pool = Pool(sets)
        self._blanks = self._pool.add(blank_frames(np.random.default_rng(1), BLANK_COUNT))
        aligns = build_scorer(manifest, name).aligns
        self._pictures = encode_all(manifest.encoders, self._pool.pictures, options, aligns)

    def fit(self, without: Sequence[str] = (), method: nn.Module | None = None) -> Scorer:
        """With `method`, which is trained already, only what follows it is fitted."""
        torch.manual_seed(self._effort.seed)
        subjects = [classes for name, classes in self._pool.classes.items() if name not in without]
        if not subjects:
            raise InvalidError(
                "invalid_set", f"No set is left to fit on without {', '.join(without)}. Add one."
            )
        tasks = sample_tasks(subjects, self._pictures, self._effort.seed, self._device)
        scorer = build_scorer(self._manifest, self._name).to(self._device)
        if isinstance(scorer.method, Snatcher):
            scorer.method.remember_blanks(torch.from_numpy(self._pictures.queries[self._blanks]))
        if method:
            scorer.method.load_state_dict(method.state_dict())
        else:
            self._fit_method(scorer, tasks)
        self._fit_calibrator(scorer.eval(), tasks)
        return scorer

    def held_out_models(self, evaluated: Sequence[str], folds: int) -> dict[str, Model]:
        """A model for each evaluated set, fitted to the sets outside its fold.

        Episodes that pool the evaluated sets get one that is fitted to none of them, if there are
        sets left for that.
        """

        def without(names: Sequence[str]) -> Model:
            log.info("Fitting %s without %s.", self._name, ", ".join(names))
            return Model(self._manifest, {self._name: self.fit(names)})

        models: dict[str, Model] = {}
        for start in range(min(folds, len(evaluated))):
            models |= dict.fromkeys(evaluated[start::folds], without(evaluated[start::folds]))
        if self._pool.classes.keys() - set(evaluated):
            models[POOLED] = without(evaluated)
        return models

    def _fit_method(self, scorer: Scorer, tasks: Iterator[Task]) -> None:
        """Trains the method's own parameters by its `loss`, an episode a step."""
        steps, seed = self._effort.method_steps, self._effort.seed
        schedule = Schedule(steps, 1e-3, rate_factors=METHOD_RATES, seed=seed)
        train(scorer.method, lambda _: scorer.method.loss(*next(tasks)), schedule, title="Fitting")

    def _fit_calibrator(self, scorer: Scorer, tasks: Iterator[Task]) -> None:
        """To what became of the scorer's answers."""
        count = self._effort.episodes
        bar = tqdm(itertools.islice(tasks, count), "Episodes", count, disable=None, leave=False)
        evidence, outcomes = map(torch.cat, zip(*(_observe(scorer, x) for x in bar), strict=True))
        _fit_network(scorer.calibrator, evidence, outcomes, self._effort)


@torch.no_grad()
def _observe(scorer: Scorer, task: Task) -> tuple[Tensor, Tensor]:
    """Each query's evidence, and its `Outcome`."""
    findings = scorer.examine(scorer.prepare(task.supports), task.queries)
    outcomes = torch.where(findings.labels[:, 0] == task.truth, Outcome.RIGHT, Outcome.OTHER_LABEL)
    outcomes[task.truth == STRANGER] = Outcome.STRANGER
    outcomes[task.truth == COUNTERED] = Outcome.COUNTER_EXAMPLE
    return findings.evidence, outcomes


def _fit_network(network: Calibrator, evidence: Tensor, targets: Tensor, effort: Effort) -> None:
    def loss(random: np.random.Generator) -> Tensor:
        batch = torch.from_numpy(random.integers(len(evidence), size=CALIBRATOR_BATCH))
        return functional.cross_entropy(network(evidence[batch]), targets[batch])

    network.standardise_to(evidence)
    schedule = Schedule(effort.calibrator_steps, 5e-3, weight_decay=0.7, seed=effort.seed)
    train(network, loss, schedule, title="Calibrating")
