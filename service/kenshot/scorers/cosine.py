"""The baseline: the cosine to each label's prototype."""

import torch
from torch import nn

from kenshot.scorers.calibrated import CalibratedScorer
from kenshot.scorers.clues import Judgement
from kenshot.scorers.scorer import Prepared, Queries
from kenshot.scorers.survey import Neighbourhood


class Cosine(CalibratedScorer):
    """The distance is 1 − the cosine to the nearest prototype."""

    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(20.0).log())

    def judge(self, prepared: Prepared, queries: Queries, near: Neighbourhood) -> Judgement:
        cosines = near.prototype_cosine
        return Judgement(cosines * self.log_scale.exp(), (1 - cosines.amax(1)).clamp_min(0))
