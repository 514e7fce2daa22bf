"""Seeded episodes from labelled sets, and the figures that a scorer reaches on them."""

import itertools
import logging
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from kenshot.encoders.encoder import EncoderOptions
from kenshot.images.picture import Picture
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.model import Model
from kenshot.training.episodes import Draw
from kenshot.training.features import EncodedSet, encode_sets
from kenshot.training.metrics import (
    Figures,
    Verdicts,
    calibration_error,
    rates,
    summarise,
    trade_off,
)
from kenshot.training.scenarios import Stage, Subject, scenario
from kenshot.training.trying import FURTHER_FIGURES, Tried
from kenshot.training.yardstick import best_threshold, yardstick_encoder, yardstick_verdicts

log = logging.getLogger(__name__)

POOLED = "pooled"
_CURVE = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Plan:
    rows: Sequence[str] = ("5x5",)
    episodes: int = 100
    """For each row and set."""
    threshold: float = DEFAULT_THRESHOLD
    seed: int = 0
    with_yardstick: bool = True
    encoder: EncoderOptions = field(default_factory=EncoderOptions)

    def __post_init__(self) -> None:
        for row in self.rows:
            scenario(row)  # A misspelt name is refused before anything slow is done.


@dataclass(frozen=True)
class Standing:
    """How one method did in one row."""

    threshold: float
    mean: Figures
    """Over the sets."""
    sets: Mapping[str, Figures]
    curve: Sequence[tuple[float, float]]
    """Strangers accepted and known queries labelled right, by rising threshold."""


@dataclass(frozen=True)
class Row:
    name: str
    scorer: Standing
    yardstick: Standing | None


def evaluate(
    models: Mapping[str, Model], scorer: str, sets: Mapping[str, Sequence[Picture]], plan: Plan
) -> list[Row]:
    """models: the one for each set and, if any, for the sets `POOLED`; they share an encoder"""
    stage = Stage(sets)
    draws = {name: dict(_draws(stage, name, plan)) for name in plan.rows}
    model, everything = next(iter(models.values())), {"stage": stage.pictures}
    aligns = model.scorer(scorer).aligns
    (pictures,) = encode_sets(model.manifest.encoder, everything, plan.encoder, aligns)
    plain = (
        encode_sets(yardstick_encoder(), everything, plan.encoder)[0]
        if plan.with_yardstick
        else None
    )
    rows = []
    for name, by_set in tqdm(draws.items(), "Evaluating", disable=None, leave=False):
        if by_set and by_set.keys() <= models.keys():
            standing = _of_scorer(models, scorer, pictures, name, by_set, plan.threshold)
            rows.append(Row(name, standing, _of_yardstick(plain, by_set) if plain else None))
        else:
            log.warning("The row %s is left out: it needs more sets, labels or pictures.", name)
    return rows


def _draws(stage: Stage, row: str, plan: Plan) -> Iterator[tuple[str, list[Draw]]]:
    chosen, subjects = scenario(row), stage.classes
    if chosen.is_pooled:
        subjects = {POOLED: list(itertools.chain(*subjects.values()))}
    for name, classes in subjects.items():
        # Seeded by names, so that a set's episodes do not depend on what else is evaluated.
        random = np.random.default_rng([plan.seed, zlib.crc32(f"{chosen.seed} {name}".encode())])
        elsewhere = [rows for other in subjects if other != name for rows in subjects[other]]
        episodes = chosen.episodes(Subject(random, stage, classes, elsewhere))
        if drawn := list(itertools.islice(episodes, math.ceil(plan.episodes / chosen.cost))):
            yield name, drawn


def _of_scorer(
    models: Mapping[str, Model],
    scorer: str,
    pictures: EncodedSet,
    row: str,
    draws: Mapping[str, Sequence[Draw]],
    threshold: float,
) -> Standing:
    verdicts: dict[str, list[Verdicts]] = {name: [] for name in draws}
    figures: dict[str, list[dict[str, float]]] = {name: [] for name in draws}
    for name, episodes in draws.items():
        for episode in episodes:
            tried = Tried(models[name], scorer, pictures, episode)
            further = FURTHER_FIGURES[row](tried) if row in FURTHER_FIGURES else {}
            verdicts[name].append(tried.verdicts)
            figures[name].append(rates(tried.verdicts, threshold) | further)

    def summary(*names: str) -> Figures:
        summed = summarise([figures[name] for name in names])
        if "auroc" in summed:  # It needs known queries and strangers too.
            summed["calibration_error"] = calibration_error([verdicts[name] for name in names])
        return summed

    by_set = {name: summary(name) for name in draws}
    return Standing(threshold, summary(*draws), by_set, _curve(list(verdicts.values())))


def _of_yardstick(pictures: EncodedSet, draws: Mapping[str, Sequence[Draw]]) -> Standing | None:
    verdicts = [[yardstick_verdicts(pictures, each) for each in drawn] for drawn in draws.values()]
    if not (curve := _curve(verdicts)):
        return None  # With one kind of query, hindsight would accept all or none.
    threshold = best_threshold(verdicts)
    figures = [[rates(each, threshold) for each in episodes] for episodes in verdicts]
    by_set = {name: summarise([each]) for name, each in zip(draws, figures, strict=True)}
    return Standing(threshold, summarise(figures), by_set, curve)


def _curve(verdicts: Sequence[Sequence[Verdicts]]) -> list[tuple[float, float]]:
    points = np.stack(trade_off(verdicts, _CURVE), axis=1)
    return [(x, y) for x, y in points.round(4).tolist()] if np.isfinite(points).all() else []
