"""Which samples to label next."""

import numpy as np

from kenshot.runtime.encoding import Encoding, Floats
from kenshot.tagging.model import Examples, Model

_SCORED_AT_ONCE = 512
# So that samples without any doubt are still spread out.
_LEAST_DOUBT = 0.01


def most_useful(
    model: Model, scorer: str, examples: Examples, threshold: float, count: int
) -> list[int]:
    """Up to `count` rows: each has the most doubt × cosine distance to the nearest before it."""
    if examples.samples is None:
        return []
    features = examples.samples[:, 0]
    doubt = _doubt(model, scorer, examples, features, threshold) + _LEAST_DOUBT
    directions = features / np.linalg.norm(features, axis=1, keepdims=True)
    distance, rows = np.full(len(features), 2.0), []
    for _ in range(min(count, len(features))):
        rows.append(row := int(np.argmax(doubt * distance)))
        distance = np.minimum(distance, 1 - directions @ directions[row])
        distance[row] = -np.inf
    return rows


def _doubt(
    model: Model, scorer: str, examples: Examples, features: Floats, threshold: float
) -> Floats:
    """1 at the threshold, and 0 as far from it as a score can be."""
    # Patches are not stored, so a scorer that aligns them has another stand in.
    usable = [name for name in (scorer, *model.scorers) if not model.scorer(name).aligns]
    if not usable:
        return np.zeros(len(features), np.float32)
    prepared, scores = model.prepare(usable[0], examples), []
    for start in range(0, len(features), _SCORED_AT_ONCE):
        queries = [Encoding(row) for row in features[start : start + _SCORED_AT_ONCE]]
        scores += [answer.unknown_score for answer in model.answer(prepared, queries, top_k=1)]
    margins = np.abs(np.array(scores) - threshold) / max(threshold, 1 - threshold)
    return np.asarray(1 - margins, np.float32)
