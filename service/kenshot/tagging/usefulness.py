"""Which samples to label next."""

import numpy as np

from kenshot.runtime.encoding import Encoding, Floats
from kenshot.tagging.examples import Examples
from kenshot.tagging.model import Model

# So that samples without any doubt are still spread out.
_LEAST_DOUBT = 0.01
_WEIGHED = 600
"""The most doubtful samples. The rest follow them by doubt alone."""
_SHARPNESS = 2.5


def most_useful(
    model: Model, scorer: str, examples: Examples, threshold: float, count: int
) -> list[int]:
    """Up to `count` rows of the samples, each the one whose label would settle the most doubt.

    A label settles the doubt about each sample as far as it brings a support nearer to it. So those
    that come first are typical of a doubtful group, and unlike each other and the supports.
    """
    if examples.samples is None or not len(examples.samples):
        return []
    doubt = _doubt(model, scorer, examples, examples.samples[:, 0], threshold) + _LEAST_DOUBT
    by_doubt = np.argsort(-doubt, stable=True)
    rows, doubt = by_doubt[:_WEIGHED], doubt[by_doubt[:_WEIGHED]]
    points = model.embed(scorer, examples.samples[rows, 0])
    supports = model.embed(scorer, examples.features[:: len(examples.ids) // _WEIGHED + 1, 0])
    likeness = _likeness(points @ points.T)
    settled = _likeness(points @ supports.T).max(1, initial=0)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        gains = (likeness - settled).clip(0) @ doubt
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        settled = np.maximum(settled, likeness[best])
    return [*rows[chosen].tolist(), *by_doubt[_WEIGHED:count].tolist()]


def _likeness(cosines: Floats) -> Floats:
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1)), np.float32)


def _doubt(
    model: Model, scorer: str, examples: Examples, features: Floats, threshold: float
) -> Floats:
    """1 at the threshold, and 0 as far from it as a score can be."""
    # Patches are not stored, so a scorer that aligns them has another stand in.
    usable = [name for name in (scorer, *model.scorers) if not model.scorer(name).aligns]
    if not usable:
        return np.zeros(len(features), np.float32)
    answers = model.answer(model.prepare(usable[0], examples), list(map(Encoding, features)), 1)
    scores = [answer.unknown_score for answer in answers]
    margins = np.abs(np.array(scores) - threshold) / max(threshold, 1 - threshold)
    return np.asarray(1 - margins, np.float32)
