"""What Kenshot makes of one query."""

from dataclasses import dataclass

from kenshot.tagging.labels import UNKNOWN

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
