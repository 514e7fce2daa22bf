"""What a careful user would assemble: DINOv2-small at 224 pixels, and the cosine to a prototype."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kenshot.evaluation.datasets import EncodedSet
from kenshot.evaluation.episodes import Draw
from kenshot.evaluation.metrics import Verdicts, trade_off
from kenshot.images.views import View
from kenshot.runtime.spec import EncoderSpec
from kenshot.tagging.manifest import Manifest

VIEW = View(224)
_THRESHOLDS = np.linspace(0, 1, 1001)


def yardstick_encoder() -> EncoderSpec:
    return replace(Manifest.find("dinov2-small").encoder, query_view=VIEW, support_views=(VIEW,))


def yardstick_verdicts(pictures: EncodedSet, episode: Draw) -> Verdicts:
    """Its score is 1 − the best cosine. It has no use for counter-examples."""
    membership = episode.labels == np.arange(episode.labels.max() + 1)[:, None]
    prototypes = _unit(membership.astype(np.float32) @ _unit(pictures.queries[episode.supports]))
    cosines = _unit(pictures.queries[episode.queries]) @ prototypes.T
    return Verdicts(episode.truth >= 0, cosines.argmax(1) == episode.truth, 1 - cosines.max(1))


def best_threshold(sets: Sequence[Sequence[Verdicts]]) -> float:
    """The one that gives the least open-set error over all the sets, known only with hindsight."""
    accepted, right = trade_off(sets, _THRESHOLDS)
    return float(_THRESHOLDS[np.nan_to_num(accepted - right).argmin()])


def _unit(features: np.ndarray) -> np.ndarray:
    return np.asarray(features / np.linalg.norm(features, axis=-1, keepdims=True))
