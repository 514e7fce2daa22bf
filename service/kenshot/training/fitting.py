"""Fits scorers to frozen encoders' features."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from kenshot.errors import InvalidError, SetupError
from kenshot.evaluation.datasets import EncodedSet, encode_sets
from kenshot.evaluation.episodes import COUNTERED, STRANGER, Trial
from kenshot.evaluation.evaluator import POOLED
from kenshot.evaluation.synthetic import empty_frames
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.blanks import BLANK_COUNT
from kenshot.scorers.calibrated import CalibratedScorer
from kenshot.scorers.calibrator import Calibrator, Outcome
from kenshot.scorers.snatcher import Snatcher
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model, build_scorer
from kenshot.training.loop import Schedule, train
from kenshot.training.model_folder import write_weights
from kenshot.training.sampler import varied_trials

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


def fit_scorers(
    manifest: Manifest,
    sets: Sequence[EncodedSet],
    names: Sequence[str] | None = None,
    effort: Effort | None = None,
    device: str = "cpu",
    options: EncoderOptions | None = None,
) -> None:
    """Fits the named scorers, or all, and writes their weights beside the manifest."""
    for name in names or manifest.scorers:
        scorer = fitted_scorer(manifest, name, sets, effort or Effort(), device, options)
        write_weights(scorer, manifest.scorers[name].weights)
        log.info("Wrote %s.", manifest.scorers[name].weights)


def fitted_scorer(
    manifest: Manifest,
    name: str,
    sets: Sequence[EncodedSet],
    effort: Effort,
    device: str = "cpu",
    options: EncoderOptions | None = None,
) -> CalibratedScorer:
    torch.manual_seed(effort.seed)
    scorer = build_scorer(manifest, name).to(device)
    if not isinstance(scorer, CalibratedScorer):
        raise SetupError("invalid_manifest", f"The scorer {name!r} has no calibrator to fit.")
    if isinstance(scorer, Snatcher):
        frames = empty_frames(np.random.default_rng(1), BLANK_COUNT)
        (blanks,) = encode_sets(manifest.encoder, {"blanks": frames}, options)
        scorer.blanks.remember(torch.from_numpy(blanks.queries))
    trials = varied_trials(sets, effort.seed, device)
    fit_method(scorer, trials, effort)
    fit_calibrator(scorer, trials, effort)
    return scorer


def fit_method(scorer: CalibratedScorer, trials: Iterator[Trial], effort: Effort) -> None:
    """Trains the scorer's own parameters by its `loss`, an episode a step."""

    def loss(_: np.random.Generator) -> Tensor:
        return scorer.loss(*next(trials))

    schedule = Schedule(effort.method_steps, 1e-3, rate_factors=METHOD_RATES, seed=effort.seed)
    train(scorer, loss, schedule, title="Fitting the method")


def fit_calibrator(scorer: CalibratedScorer, trials: Iterable[Trial], effort: Effort) -> None:
    """Fits the calibrator to what became of the scorer's answers in `effort.episodes` trials."""
    scorer.eval()
    chosen = itertools.islice(trials, effort.episodes)
    bar = tqdm(chosen, "Running episodes", effort.episodes, disable=None, leave=False)
    clues, outcomes = zip(*(observe(scorer, trial) for trial in bar), strict=True)
    fit_to_outcomes(scorer.calibrator, torch.cat(clues), torch.cat(outcomes), effort)


@torch.no_grad()
def observe(scorer: CalibratedScorer, trial: Trial) -> tuple[Tensor, Tensor]:
    """Each query's clues, and its `Outcome`."""
    near, judgement, clues = scorer.examine(scorer.prepare(trial.supports), trial.queries)
    best = near.labels.gather(1, judgement.logits.argmax(1, keepdim=True))[:, 0]
    outcomes = torch.where(best == trial.truth, Outcome.RIGHT, Outcome.OTHER_LABEL)
    outcomes[trial.truth == STRANGER] = Outcome.STRANGER
    outcomes[trial.truth == COUNTERED] = Outcome.COUNTER_EXAMPLE
    return clues, outcomes


def fit_to_outcomes(
    calibrator: Calibrator, clues: Tensor, outcomes: Tensor, effort: Effort
) -> None:
    def loss(random: np.random.Generator) -> Tensor:
        batch = torch.from_numpy(random.integers(len(clues), size=CALIBRATOR_BATCH))
        return functional.cross_entropy(calibrator(clues[batch]), outcomes[batch])

    calibrator.standardise_to(clues)
    schedule = Schedule(effort.calibrator_steps, 5e-3, weight_decay=0.7, seed=effort.seed)
    train(calibrator, loss, schedule, title="Fitting the calibrator")


log = logging.getLogger(__name__)


def held_out_models(
    manifest: Manifest,
    scorer: str,
    evaluated: Sequence[str],
    fitted_on: Sequence[EncodedSet],
    folds: int,
    effort: Effort,
    options: EncoderOptions,
) -> dict[str, Model]:
    """A model for each evaluated set, fitted to the sets outside its fold.

    Episodes that pool the evaluated sets get one that is fitted to none of them, if there are
    sets left for that.
    """

    def without(names: Sequence[str]) -> Model:
        log.info("Fitting %s without %s.", scorer, ", ".join(names))
        if not (sets := [each for each in fitted_on if each.name not in names]):
            raise InvalidError(
                "invalid_set", f"No set is left to fit on without {', '.join(names)}. Add one."
            )
        return Model(
            manifest, {scorer: fitted_scorer(manifest, scorer, sets, effort, options=options)}
        )

    models: dict[str, Model] = {}
    for start in range(min(folds, len(evaluated))):
        models |= dict.fromkeys(evaluated[start::folds], without(evaluated[start::folds]))
    if any(each.name not in evaluated for each in fitted_on):
        models[POOLED] = without(evaluated)
    return models
