"""What a calibrator is told of a query: similarities and counts, never the embeddings.

Embeddings would tell it the subject, and it would learn a threshold for each that it was shown.
"""

from kenshot.scorers.evidence.colour import Colour
from kenshot.scorers.evidence.conditions import Conditions
from kenshot.scorers.evidence.rivals import Rivals
from kenshot.scorers.evidence.samples import Samples
from kenshot.scorers.evidence.similarities import Episode, Neighbours, Opinion, Similarities
from kenshot.scorers.evidence.source import Source

SOURCES: dict[str, type[Source]] = {
    "opinion": Opinion,
    "neighbours": Neighbours,
    "similarities": Similarities,
    "episode": Episode,
    "rivals": Rivals,
    "colour": Colour,
    "conditions": Conditions,
    "samples": Samples,
}
"""By the names that a manifest lists under a scorer's `evidence`."""
