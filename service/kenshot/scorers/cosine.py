"""The baseline: the cosine to each label's prototype."""

import torch
from torch import nn

from kenshot.scorers.inputs import Queries, Tensors
from kenshot.scorers.method import Method, Opinion
from kenshot.scorers.neighbourhood import Neighbourhood


class Cosine(Method):
    """The distance is 1 − the cosine to the nearest prototype."""

    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(20.0).log())

    def judge(self, summary: Tensors, queries: Queries, near: Neighbourhood) -> Opinion:
        cosines = near.prototype_cosine
        return Opinion(cosines * self.log_scale.exp(), (1 - cosines.amax(1)).clamp_min(0))
