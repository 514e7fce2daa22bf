"""What a careful user would assemble: one encoder at 224 pixels, and the cosine to a prototype."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kenshot.evaluation.datasets import Encoded, encode_all
from kenshot.evaluation.episodes import Draw
from kenshot.evaluation.metrics import Predictions, trade_off
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import EncoderOptions
from kenshot.tagging.manifest import Manifest

_THRESHOLDS = np.linspace(0, 1, 1001)


BASELINES = {"yardstick": ("dinov2-small", 0), "siglip2": ("dinov2-siglip2", -1)}
"""By name: the shipped model that has its encoder, and that encoder's place in it."""


def baselines_for(manifest: Manifest) -> list[str]:
    """SigLIP 2 is five times as slow, so it stands only beside a model that runs it anyway."""
    has_siglip = any(spec.network == "siglip" for spec in manifest.encoders)
    return list(BASELINES)[: 1 + has_siglip]


def encode_for_baseline(name: str, pictures: Sequence[Picture], options: EncoderOptions) -> Encoded:
    """SigLIP 2's embeddings are centred on the pictures' mean, which they need."""
    model, place = BASELINES[name]
    spec = Manifest.find(model).encoders[place].also_in(set())
    spec = spec.model_copy(update={"size": 224, "views": ()})
    encoded = encode_all([spec], pictures, options)
    unit = _unit(encoded.queries)
    return replace(encoded, queries=unit - unit.mean(0)) if spec.network == "siglip" else encoded


def baseline_predictions(pictures: Encoded, episode: Draw) -> Predictions:
    """Its score is 1 − the best cosine. It takes words only where there is no photo.

    It has no use for counter-examples.
    """
    if len(episode.supports):
        membership = episode.labels == np.arange(episode.labels.max() + 1)[:, None]
        means = membership.astype(np.float32) @ _unit(pictures.queries[episode.supports])
        cosines = _unit(pictures.queries[episode.queries]) @ _unit(means).T
    else:
        texts = pictures.texts[[text for _, text in episode.descriptions]]
        cosines = _unit(pictures.supports[episode.queries, 0]) @ texts.T
    return Predictions(episode.truth >= 0, cosines.argmax(1) == episode.truth, 1 - cosines.max(1))


def best_threshold(sets: Sequence[Sequence[Predictions]]) -> float:
    """The one that gives the least open-set error over all the sets, known only with hindsight."""
    accepted, right = trade_off(sets, _THRESHOLDS)
    return float(_THRESHOLDS[np.nan_to_num(accepted - right).argmin()])


def _unit(features: np.ndarray) -> np.ndarray:
    return np.asarray(features / np.linalg.norm(features, axis=-1, keepdims=True))
