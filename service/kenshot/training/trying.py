"""Drawn episodes, put to a model through the code that serves."""

from collections.abc import Callable, Sequence

import numpy as np

from kenshot.encoders.runtime import Encoding
from kenshot.scorers.scorer import COUNTER_EXAMPLE
from kenshot.tagging.answers import DEFAULT_THRESHOLD, Answer
from kenshot.tagging.labels import UNKNOWN
from kenshot.tagging.model import Examples, Model
from kenshot.tagging.report import report
from kenshot.tagging.tuning import Target, tune
from kenshot.training.episodes import COUNTERED, Draw
from kenshot.training.features import EncodedSet
from kenshot.training.metrics import Verdicts


class Tried:
    """One episode, and the answers to its queries."""

    def __init__(self, model: Model, scorer: str, pictures: EncodedSet, episode: Draw) -> None:
        self._model, self._scorer, self._pictures, self._episode = model, scorer, pictures, episode
        self._examples = Examples(
            [str(place) for place in range(len(episode.supports))],
            [UNKNOWN if label == COUNTER_EXAMPLE else str(label) for label in episode.labels],
            pictures.supports[episode.supports],
        )
        self._answers = self._answer()
        best = np.array([int(answer.candidates[0].label) for answer in self._answers])
        scores = np.array([answer.unknown_score for answer in self._answers])
        self.verdicts = Verdicts(episode.truth >= 0, best == episode.truth, scores)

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
        suspects = report(self._model, self._scorer, self._examples).suspects
        is_named = np.isin(self._examples.ids, [suspect.support_id for suspect in suspects])
        return {"wrong_named": _mean(is_named[is_wrong]), "right_named": _mean(is_named[~is_wrong])}

    def tuned(self) -> dict[str, float]:
        """What fresh queries get after tuning on the supports, and whether that was foreseen."""
        figures: dict[str, float] = {}
        targets = {"unknown_accepted": Target(0.05), "known_kept": Target(min_known_kept=0.95)}
        for name, target in targets.items():
            expectation = tune(self._model, self._scorer, self._examples, target).expectation
            achieved = covered = np.nan
            if expectation:
                scores = self.verdicts.unknown_score[
                    self.verdicts.is_known != target.limits_strangers
                ]
                achieved, rate = _mean(scores <= expectation.threshold), getattr(expectation, name)
                covered = float(rate.low <= achieved <= rate.high)
            figures |= {f"tuned_{name}": achieved, f"tuned_{name}_in_interval": covered}
        return figures

    def _answer(self) -> list[Answer]:
        pictures, episode = self._pictures, self._episode
        patches = pictures.patches[np.append(episode.queries, episode.supports)].astype(np.float32)
        queries = list(map(Encoding, pictures.queries[episode.queries], patches))
        support_patches = dict(enumerate(patches[len(queries) :])) if patches.size else None
        prepared = self._model.prepare(self._scorer, self._examples)
        return self._model.answer(prepared, queries, 1, support_patches)


FURTHER_FIGURES: dict[str, Callable[[Tried], dict[str, float]]] = {
    "5x5": Tried.reasons,
    "counter-examples": Tried.reasons,
    "empty-frames": Tried.reasons,
    "wrong-label": Tried.suspects,
    "tuning": Tried.tuned,
}
"""By the name of the row that they belong to."""


def _mean(values: Sequence[bool] | np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else np.nan
