"""Fits scorers to frozen encoders' features."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from kenshot.errors import InvalidError
from kenshot.evaluation.datasets import Pool, Sets, encode_all
from kenshot.evaluation.episodes import Task
from kenshot.evaluation.synthetic import blank_frames
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.scorer import Scorer, Stage
from kenshot.scorers.snatcher import BLANK_COUNT, Snatcher
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model, build_scorer, parts_of
from kenshot.training.calibration import fit_exits
from kenshot.training.loop import Schedule, train
from kenshot.training.sampler import TrainingSet, sample_tasks

log = logging.getLogger(__name__)

NUISANCES = 600
"""The pairs of pictures of each kind, from each set, that an embedding is fitted to."""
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
        scorer.to(self._device).eval()
        observed = itertools.islice(tasks, self._effort.episodes)
        episodes = tqdm(observed, "Episodes", self._effort.episodes, disable=None, leave=False)
        fit_exits(scorer, episodes, self._effort.calibrator_steps, seed)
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


def check_has_weights(manifest: Manifest, name: str) -> None:
    if not build_scorer(manifest, name).has_weights:
        raise InvalidError("unsupported_scorer", f"The scorer {name!r} has no weights to fit.")
