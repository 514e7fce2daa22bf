"""The figures of an evaluation, with confidence intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

BINS = 10
RESAMPLES = 200
CONFIDENCE = 0.95

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Predictions:
    """One episode's queries. Every field: (queries,)"""

    is_known: Flags
    is_right: Flags
    """Whether the best candidate is the truth, be it accepted or not."""
    unknown_score: Values


@dataclass(frozen=True)
class Estimate:
    """A share from 0 to 1, and its 95% interval."""

    value: float
    low: float
    high: float


Figures = Mapping[str, Estimate]


def auroc(predictions: Predictions) -> float:
    """The chance that a stranger scores above a known query; NaN without both."""
    known = np.sort(predictions.unknown_score[predictions.is_known])
    strangers = predictions.unknown_score[~predictions.is_known]
    below = known.searchsorted(strangers, "left") + known.searchsorted(strangers, "right")
    return float(_ratio(below.sum() / 2, len(known) * len(strangers)))


def rates(predictions: Predictions, threshold: float) -> dict[str, float]:
    """NaN for a rate whose kind of query the episode lacks."""
    is_accepted, is_known = predictions.unknown_score <= threshold, predictions.is_known
    known, strangers = is_known.sum(), (~is_known).sum()
    right = float(_ratio((is_accepted & predictions.is_right).sum(), known))
    accepted = float(_ratio((is_accepted & ~is_known).sum(), strangers))
    return {
        "accuracy": float(_ratio(predictions.is_right.sum(), known)),
        "auroc": auroc(predictions),
        "open_set_error": (1 - right + accepted) / 2,
        "unknown_accepted": accepted,
        "known_right": right,
    }


def trade_off(sets: Sequence[Sequence[Predictions]], thresholds: Values) -> tuple[Values, Values]:
    """Strangers accepted and known queries labelled right at each threshold, over the sets."""

    def share(episodes: Sequence[Predictions], of_known: bool) -> Values:
        passing = [x.unknown_score[x.is_right if of_known else ~x.is_known] for x in episodes]
        total = sum((x.is_known == of_known).sum() for x in episodes)
        return _ratio(np.sort(np.concatenate(passing)).searchsorted(thresholds, "right"), total)

    accepted, right = (np.mean([share(x, kind) for x in sets], axis=0) for kind in (False, True))
    return accepted, right


def summarise(sets: Sequence[Sequence[Mapping[str, float]]]) -> dict[str, Estimate]:
    """The mean over the sets of the mean over their episodes, for each figure that they have."""
    names = list(sets[0][0])
    tables = [np.array([[episode[name] for name in names] for episode in each]) for each in sets]
    samples = np.mean([_resampled_means(table, seed) for seed, table in enumerate(tables)], axis=0)
    estimates = zip(names, samples.T, strict=True)
    return {name: _estimate(values) for name, values in estimates if np.isfinite(values[0])}


def calibration_error(sets: Sequence[Sequence[Predictions]]) -> Estimate:
    """How far `unknown_score` is from the share of wrong best candidates, over ten bins.

    It is taken for each set alone and then averaged, so that sets cannot cancel each other out.
    """
    tables = [np.array([_bin_gaps(predictions) for predictions in episodes]) for episodes in sets]
    errors = [np.abs(_resampled_means(table, seed)).sum(1) for seed, table in enumerate(tables)]
    return _estimate(np.mean(errors, axis=0))


def _bin_gaps(predictions: Predictions) -> Values:
    """Weighted so that known queries and strangers each make up half. result: (bins,)"""
    kinds = predictions.is_known.astype(int)
    weights = 1 / (2 * np.bincount(kinds)[kinds])
    bins = (predictions.unknown_score * BINS).astype(int).clip(0, BINS - 1)
    gaps = predictions.unknown_score - ~predictions.is_right
    return np.bincount(bins, gaps * weights, BINS).astype(np.float64)


def _resampled_means(table: Values, seed: int) -> Values:
    """table: (episodes, n); result: (1 + RESAMPLES, n), the plain mean and then bootstraps of it"""
    count = len(table)
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    weights = np.vstack([np.ones(count), drawn])
    return _ratio(weights @ np.nan_to_num(table), weights @ np.isfinite(table))


def _estimate(samples: Values) -> Estimate:
    """Centred on the plain figure, since resampling inflates an absolute error."""
    low, middle, high = np.nanquantile(samples, [(1 - CONFIDENCE) / 2, 0.5, (1 + CONFIDENCE) / 2])
    value = float(samples[0])
    return Estimate(value, max(0.0, value + low - middle), min(1.0, value + high - middle))


def _ratio(part: ArrayLike, whole: ArrayLike) -> Values:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole), np.float64)
