"""Where a query may leave a scorer: its evidence is weighed, and a gate may pass it on."""

import enum
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from kenshot.scorers.calibrator import Calibrator
from kenshot.scorers.evidence.source import Source

REASONS = "unfamiliar", "ambiguous", "counter_example"
# A glance only turns pictures away, so that a threshold which was tuned without it still holds.
MOST_RIGHT_AT_A_GLANCE = 0.2


class Outcome(enum.IntEnum):
    """What a query turns out to be. All but the last are in the order of `REASONS`."""

    STRANGER = 0
    OTHER_LABEL = 1
    COUNTER_EXAMPLE = 2
    RIGHT = 3


class Exit(nn.Module):
    def __init__(self, sources: Mapping[str, Source], least_gain: float | None) -> None:
        """least_gain: for which it passes a query on; None if it is the last"""
        super().__init__()
        self.least_gain = least_gain
        self.columns = [f"{name}.{each}" for name in sources for each in sources[name].columns]
        informs = [x not in own.hidden_from_gate for own in sources.values() for x in own.columns]
        self._for_gate = [number for number, does in enumerate(informs) if does]
        self.calibrator = Calibrator(len(informs), len(Outcome))
        self.gate = None if least_gain is None else Calibrator(sum(informs) + len(Outcome), 1)

    def chances(self, evidence: Tensor, ruled_out: Tensor) -> Tensor:
        """evidence: (queries, columns); ruled_out, result: (queries, outcomes)"""
        logits: Tensor = self.calibrator(evidence)
        return logits.masked_fill(ruled_out, -torch.inf).softmax(1)

    def told_to_gate(self, evidence: Tensor, chances: Tensor) -> Tensor:
        return torch.cat([evidence[:, self._for_gate], chances], 1)

    def passes_on(self, evidence: Tensor, chances: Tensor, is_trusted: bool) -> Tensor:
        """A gate that is not trusted keeps only what is surely a stranger. result: (queries,)"""
        if self.gate is None or self.least_gain is None:
            return chances.new_zeros(len(chances), dtype=torch.bool)
        gain = self.gate(self.told_to_gate(evidence, chances))[:, 0].sigmoid()
        is_doubtful: Tensor = (gain >= self.least_gain) | (not is_trusted)
        return is_doubtful & (chances[:, Outcome.STRANGER] < 1)


class GlanceExit(Exit):
    def passes_on(self, evidence: Tensor, chances: Tensor, is_trusted: bool) -> Tensor:
        may_be_right = chances[:, Outcome.RIGHT] > MOST_RIGHT_AT_A_GLANCE
        return super().passes_on(evidence, chances, is_trusted) | may_be_right
