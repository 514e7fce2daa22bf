"""The default scorer: SnaTCHer on features whitened by the episode."""

import math

import torch
from torch import Tensor, nn

from kenshot.scorers.blanks import Blanks
from kenshot.scorers.calibrated import CalibratedScorer
from kenshot.scorers.calibrator import Outcome
from kenshot.scorers.clues import Judgement
from kenshot.scorers.consistency import inconsistency
from kenshot.scorers.scorer import Prepared, Queries
from kenshot.scorers.survey import Neighbourhood
from kenshot.scorers.transforms import TRANSFORMS


class Snatcher(CalibratedScorer):
    """Ranks by the distance to the transformed prototypes (equation 10) and by the discriminant.

    The distance is Algorithm 1's, for the label that comes first.
    """

    def __init__(self, embed_dim: int, transform: str = "ltn") -> None:
        super().__init__()
        self.transform = TRANSFORMS[transform](embed_dim)
        self.log_weights = nn.Parameter(torch.tensor([5.5, 7.0, 1.0]).log())
        self.blanks = Blanks(embed_dim)

    def judge(self, prepared: Prepared, queries: Queries, near: Neighbourhood) -> Judgement:
        embed_dim = near.whitened_query.shape[1]
        # At this length the channels have a variance of 1, like the transform's output.
        query = near.whitened_query * math.sqrt(embed_dim)
        prototypes = near.whitened_prototypes * math.sqrt(embed_dim)
        transformed = self.transform(prototypes)
        distances = (transformed - query[:, None]).square().mean(2)
        # A prototype of many shots lies nearer to everything than one of few, which is undone here.
        handicap = prepared["survey.shots"].take(near.labels).log()
        logits = torch.stack([-distances, near.vote, -handicap], dim=2) @ self.log_weights.exp()
        moved = inconsistency(self.transform, prototypes, transformed, query, logits.argmax(1))
        return Judgement(logits, moved / embed_dim)

    def chances(self, clues: Tensor, near: Neighbourhood) -> Tensor:
        is_blank: Tensor = self.blanks(near.query, near.support_cosine.amax(1))
        chances = super().chances(clues, near) * ~is_blank[:, None]
        chances[:, Outcome.STRANGER] += is_blank
        return chances
