"""What a careful user would assemble: DINOv2-small at 224 pixels, and the cosine to a prototype."""

from collections.abc import Sequence

import numpy as np

from kenshot.evaluation.datasets import Encoded
from kenshot.evaluation.episodes import Draw
from kenshot.evaluation.metrics import Predictions, trade_off
from kenshot.runtime.spec import EncoderSpec
from kenshot.tagging.manifest import Manifest

_THRESHOLDS = np.linspace(0, 1, 1001)


def baseline_encoder() -> EncoderSpec:
    return Manifest.find("dinov2-small").encoders[0].model_copy(update={"size": 224, "views": ()})


def baseline_predictions(pictures: Encoded, episode: Draw) -> Predictions:
    """Its score is 1 − the best cosine. It has no use for counter-examples."""
    membership = episode.labels == np.arange(episode.labels.max() + 1)[:, None]
    prototypes = _unit(membership.astype(np.float32) @ _unit(pictures.queries[episode.supports]))
    cosines = _unit(pictures.queries[episode.queries]) @ prototypes.T
    return Predictions(episode.truth >= 0, cosines.argmax(1) == episode.truth, 1 - cosines.max(1))


def best_threshold(sets: Sequence[Sequence[Predictions]]) -> float:
    """The one that gives the least open-set error over all the sets, known only with hindsight."""
    accepted, right = trade_off(sets, _THRESHOLDS)
    return float(_THRESHOLDS[np.nan_to_num(accepted - right).argmin()])


def _unit(features: np.ndarray) -> np.ndarray:
    return np.asarray(features / np.linalg.norm(features, axis=-1, keepdims=True))
