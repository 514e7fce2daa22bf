"""From features to a label and a score. A manifest names each scorer's method as its `kind`."""

from collections.abc import Callable

from kenshot.scorers.abm import Abm
from kenshot.scorers.cosine import Cosine
from kenshot.scorers.inspection import Inspection
from kenshot.scorers.method import Method
from kenshot.scorers.paper_snatcher import PaperSnatcher
from kenshot.scorers.snatcher import Snatcher

METHODS: dict[str, Callable[..., Method]] = {
    "snatcher": Snatcher,
    "cosine": Cosine,
    "paper-snatcher": PaperSnatcher,
    "abm": Abm,
    "inspect": Inspection,
}
"""Each takes `embed_dim`, and the manifest's options."""
