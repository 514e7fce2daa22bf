"""Seeded episodes from labelled sets, and the figures that a scorer reaches on them."""

import itertools
import logging
import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
from tqdm import tqdm

from kenshot.errors import InvalidError
from kenshot.evaluation.baselines import baseline_predictions, best_threshold, encode_for_baseline
from kenshot.evaluation.datasets import Encoded, Pool, embed_texts, encode_all, reading_patches
from kenshot.evaluation.episodes import COUNTERED, Draw
from kenshot.evaluation.metrics import (
    Figures,
    Predictions,
    calibration_error,
    rates,
    summarise,
    trade_off,
)
from kenshot.evaluation.scenarios import Subject, scenario
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.runtime.text import no_words
from kenshot.scorers.inputs import COUNTER_EXAMPLE
from kenshot.tagging.answers import DEFAULT_THRESHOLD, UNKNOWN
from kenshot.tagging.examples import Examples, PatchReader, of_rows
from kenshot.tagging.model import Model
from kenshot.tagging.report import report
from kenshot.tagging.tuning import Target, tune

log = logging.getLogger(__name__)

_CURVE = np.linspace(0, 1, 101)


class Run:
    """One episode, and the answers to its queries."""

    def __init__(
        self,
        model: Model,
        scorer: str,
        pictures: Encoded,
        episode: Draw,
        patches: PatchReader | None = None,
    ) -> None:
        self._model, self._scorer, self._episode = model, scorer, episode
        self.examples = Examples(
            [str(place) for place in range(len(episode.supports))],
            list(map(_named, episode.labels)),
            pictures.supports[episode.supports],
            pictures.supports[episode.samples],
            of_rows(patches, episode.supports.tolist()),
            {
                _named(label): pictures.texts[[y for x, y in episode.descriptions if x == label]]
                for label, _ in episode.descriptions
            },
        )
        queries = list(map(Encoding, pictures.queries[episode.queries]))
        readers = self.examples.patches, of_rows(patches, episode.queries.tolist())
        self._answers = model.answer(model.prepare(scorer, self.examples), queries, 1, *readers)
        best = np.array([int(answer.candidates[0].label) for answer in self._answers])
        scores = np.array([answer.unknown_score for answer in self._answers])
        self.predictions = Predictions(episode.truth >= 0, best == episode.truth, scores)

    def passed_on(self) -> dict[str, float]:
        """The shares of queries, and of strangers, that went past each stage."""
        reached = np.array([answer.stage for answer in self._answers])
        stages = range(1, len(self._model.scorer(self._scorer).stages))
        shares = {f"past_stage_{number}": reached >= number for number in stages}
        of_strangers = {f"strangers_{x}": y[self._episode.truth < 0] for x, y in shares.items()}
        return {name: _mean(each) for name, each in (shares | of_strangers).items()}

    def reasons(self) -> dict[str, float]:
        """The share of rejected strangers whose reason is the true one."""
        is_right = [
            answer.reason == ("counter_example" if truth == COUNTERED else "unfamiliar")
            for answer, truth in zip(self._answers, self._episode.truth, strict=True)
            if truth < 0 and answer.unknown_score > DEFAULT_THRESHOLD
        ]
        return {"reason_right": _mean(is_right)}

    def suspects(self) -> dict[str, float]:
        """The shares of wrongly and of rightly labelled supports that the report names."""
        labels = self._episode.labels
        # Supports are drawn label by label, equally many of each.
        is_wrong = labels != np.arange(len(labels)) * (labels.max() + 1) // len(labels)
        suspects = report(self._model, self._scorer, self.examples).suspects
        is_named = np.isin(self.examples.ids, [suspect.support_id for suspect in suspects])
        return {"wrong_named": _mean(is_named[is_wrong]), "right_named": _mean(is_named[~is_wrong])}

    def misled(self) -> dict[str, float]:
        """The share of labels whose descriptions the report says do not fit."""
        advice = report(self._model, self._scorer, self.examples).recommendations
        named = [
            x for each in advice if each.code == "misleading_descriptions" for x in each.labels
        ]
        return {"descriptions_named": len(named) / len(self.examples.descriptions)}

    def tuned(self) -> dict[str, float]:
        """What fresh queries get after tuning on the supports, and whether that was foreseen."""
        figures: dict[str, float] = {}
        targets = {"unknown_accepted": Target(0.05), "known_kept": Target(min_known_kept=0.95)}
        for name, target in targets.items():
            expectation = tune(self._model, self._scorer, self.examples, target).expectation
            achieved = covered = np.nan
            if expectation:
                scores = self.predictions.unknown_score[
                    self.predictions.is_known != target.limits_strangers
                ]
                achieved, rate = _mean(scores <= expectation.threshold), getattr(expectation, name)
                covered = float(rate.low <= achieved <= rate.high)
            figures |= {f"tuned_{name}": achieved, f"tuned_{name}_in_interval": covered}
        return figures


FURTHER_FIGURES: dict[str, Callable[[Run], dict[str, float]]] = {
    "5x5": Run.reasons,
    "counter-examples": Run.reasons,
    "empty-frames": Run.reasons,
    "wrong-label": Run.suspects,
    "tuning": Run.tuned,
    **{f"5x3-{how}words": Run.misled for how in ("", "meaningless-", "shuffled-")},
}
"""By the name of the row that they belong to."""


def _named(label: int) -> str:
    return UNKNOWN if label == COUNTER_EXAMPLE else str(label)


def _mean(values: Sequence[bool] | np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else np.nan


@dataclass(frozen=True)
class Trial:
    rows: Sequence[str] = ("5x5",)
    episodes: int = 100
    """For each row and set."""
    threshold: float = DEFAULT_THRESHOLD
    seed: int = 0
    baselines: Sequence[str] = ()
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
    baselines: Mapping[str, Standing]

    def as_json(self) -> dict[str, object]:
        """The yardstick is null where it was not tried."""
        entries = asdict(self)
        baselines = entries.pop("baselines")
        return {**entries, "yardstick": None, **baselines}


def evaluate(models: Mapping[str, Model], scorer: str, pool: Pool, trial: Trial) -> list[Row]:
    """models: the one for each set; they share their encoders"""
    draws = {name: dict(draws_of(pool, name, trial)) for name in trial.rows}
    if not any(draws.values()):
        raise InvalidError(
            "too_few_pictures",
            f"There are too few sets, labels or pictures for {', '.join(trial.rows)}. With N "
            "shots, two labels need more than N pictures each. Ask for fewer, as with --rows 5x1.",
        )
    manifest, options = next(iter(models.values())).manifest, trial.encoder
    pictures = encode_all(manifest.encoders, pool.pictures, options)
    if any(x.descriptions for row in draws.values() for drawn in row.values() for x in drawn):
        if not manifest.text:
            raise no_words(manifest.name)
        pictures = replace(pictures, texts=embed_texts(manifest.text, list(pool.texts), options))
    plain = {x: encode_for_baseline(x, pool.pictures, options) for x in trial.baselines}
    if "siglip2" in plain:
        plain["siglip2"] = replace(plain["siglip2"], texts=pictures.texts)
    rows = []
    with reading_patches(manifest.encoders[0], pool.pictures, options) as patches:
        for name, by_set in tqdm(draws.items(), "Evaluating", disable=None, leave=False):
            if not by_set:
                log.warning(
                    "The row %s is left out: it needs more labels, pictures or names.", name
                )
                continue
            standing = _of_scorer(models, scorer, pictures, patches, name, by_set, trial.threshold)
            baselines = {x: found for x in plain if (found := _of_baseline(plain[x], by_set))}
            rows.append(Row(name, standing, baselines))
    return rows


def draws_of(pool: Pool, row: str, trial: Trial) -> Iterator[tuple[str, list[Draw]]]:
    chosen, subjects = scenario(row), pool.classes
    for name, classes in subjects.items():
        # Seeded by names, so that a set's episodes do not depend on what else is evaluated.
        random = np.random.default_rng([trial.seed, zlib.crc32(f"{chosen.seed} {name}".encode())])
        others = [each for other in subjects if other != name for each in subjects[other]]
        episodes = chosen.episodes(Subject(random, pool, classes, others))
        if drawn := list(itertools.islice(episodes, math.ceil(trial.episodes / chosen.cost))):
            yield name, drawn


def _of_scorer(
    models: Mapping[str, Model],
    scorer: str,
    pictures: Encoded,
    patches: PatchReader,
    row: str,
    draws: Mapping[str, Sequence[Draw]],
    threshold: float,
) -> Standing:
    predictions: dict[str, list[Predictions]] = {name: [] for name in draws}
    figures: dict[str, list[dict[str, float]]] = {name: [] for name in draws}
    for name, episodes in draws.items():
        for episode in episodes:
            run = Run(models[name], scorer, pictures, episode, patches)
            further = FURTHER_FIGURES[row](run) if row in FURTHER_FIGURES else {}
            if len(models[name].scorer(scorer).stages) > 1:
                further |= run.passed_on()
            predictions[name].append(run.predictions)
            figures[name].append(rates(run.predictions, threshold) | further)

    def summary(*names: str) -> Figures:
        summed = summarise([figures[name] for name in names])
        if "auroc" in summed:  # It needs known queries and strangers too.
            summed["calibration_error"] = calibration_error([predictions[name] for name in names])
        return summed

    by_set = {name: summary(name) for name in draws}
    return Standing(threshold, summary(*draws), by_set, _curve(list(predictions.values())))


def _of_baseline(pictures: Encoded, draws: Mapping[str, Sequence[Draw]]) -> Standing | None:
    if not all(len(x.supports) or pictures.texts.size for drawn in draws.values() for x in drawn):
        return None
    predictions = [
        [baseline_predictions(pictures, each) for each in drawn] for drawn in draws.values()
    ]
    if not (curve := _curve(predictions)):
        return None  # With one kind of query, hindsight would accept all or none.
    threshold = best_threshold(predictions)
    figures = [[rates(each, threshold) for each in episodes] for episodes in predictions]
    by_set = {name: summarise([each]) for name, each in zip(draws, figures, strict=True)}
    return Standing(threshold, summarise(figures), by_set, curve)


def _curve(predictions: Sequence[Sequence[Predictions]]) -> list[tuple[float, float]]:
    points = np.stack(trade_off(predictions, _CURVE), axis=1)
    return [(x, y) for x, y in points.round(4).tolist()] if np.isfinite(points).all() else []
