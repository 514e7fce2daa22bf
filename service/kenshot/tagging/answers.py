"""Labels, and what Kenshot makes of one query."""

import unicodedata
from dataclasses import dataclass

from kenshot.errors import InvalidError

UNKNOWN = "unknown"
MAX_LENGTH = 200


def clean_label(text: str) -> str:
    """The form in which labels are stored and compared."""
    label = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(label) <= MAX_LENGTH:
        raise InvalidError(
            "invalid_label",
            f"A label has 1 to {MAX_LENGTH} characters, but {label[:40]!r} has {len(label)}.",
        )
    if any(unicodedata.category(character) == "Cs" for character in label):
        raise InvalidError("invalid_label", f"The label {label!r} is not valid Unicode.")
    return UNKNOWN if label.lower() == UNKNOWN else label


DEFAULT_THRESHOLD = 0.5
DEFAULT_TOP_K = 3


@dataclass(frozen=True)
class Candidate:
    label: str
    probability: float
    support_id: str


@dataclass(frozen=True)
class Answer:
    """It holds for any threshold."""

    candidates: tuple[Candidate, ...]
    distance: float | None
    unknown_score: float
    reason: str
    """What a rejection would be for."""

    def label_at(self, threshold: float) -> str:
        is_rejected = not self.candidates or self.unknown_score > threshold
        return UNKNOWN if is_rejected else self.candidates[0].label


NO_LABELS = Answer((), None, 1.0, "unfamiliar")
