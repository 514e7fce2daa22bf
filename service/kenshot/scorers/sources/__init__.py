"""What the network is told of each candidate: similarities and counts, never the embeddings.

Embeddings would tell it the subject, and it would learn a threshold for each that it was shown.
"""

from kenshot.scorers.sources.blank import Blank
from kenshot.scorers.sources.colour import Colour
from kenshot.scorers.sources.rivals import Rivals
from kenshot.scorers.sources.samples import Samples
from kenshot.scorers.sources.similarities import (
    Episode,
    Layout,
    MethodsOpinion,
    Neighbours,
    Similarities,
)
from kenshot.scorers.sources.source import Source

SOURCES: dict[str, type[Source]] = {
    "opinion": MethodsOpinion,
    "neighbours": Neighbours,
    "similarities": Similarities,
    "layout": Layout,
    "episode": Episode,
    "rivals": Rivals,
    "colour": Colour,
    "blank": Blank,
    "samples": Samples,
}
"""By the names that a manifest lists under a scorer's `evidence`."""
