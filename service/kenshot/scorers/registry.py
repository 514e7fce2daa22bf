"""The kinds of scorer that a manifest can name. Each takes `embed_dim` and its options."""

from collections.abc import Callable

from kenshot.scorers.abm import Abm
from kenshot.scorers.cosine import Cosine
from kenshot.scorers.paper_snatcher import PaperSnatcher
from kenshot.scorers.scorer import Scorer
from kenshot.scorers.snatcher import Snatcher

SCORERS: dict[str, Callable[..., Scorer]] = {
    "snatcher": Snatcher,
    "cosine": Cosine,
    "paper-snatcher": PaperSnatcher,
    "abm": Abm,
}
