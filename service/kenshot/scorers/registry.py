"""The kinds of scorer that a manifest can name. Each takes the features' width and its options."""

from collections.abc import Callable

from kenshot.scorers.scorer import Scorer

SCORERS: dict[str, Callable[..., Scorer]] = {}
