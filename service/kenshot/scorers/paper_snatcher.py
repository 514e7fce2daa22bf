"""SnaTCHer as its paper has it (Jeong, Choi and Kim, CVPR 2021), with any transform."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.calibrated import CalibratedScorer
from kenshot.scorers.clues import Judgement
from kenshot.scorers.detectors import DETECTORS, Comparison
from kenshot.scorers.scorer import Prepared, Queries, Supports
from kenshot.scorers.survey import Neighbourhood
from kenshot.scorers.transforms import TRANSFORMS

TEMPERATURE = 64
REGULARISER_WEIGHT = 0.1


class PaperSnatcher(CalibratedScorer):
    """Works on features as the encoder gives them, neither normalised nor whitened."""

    def __init__(self, embed_dim: int, transform: str, detector: str = "snatcher") -> None:
        super().__init__()
        self.transform = TRANSFORMS[transform](embed_dim)
        self.detect = DETECTORS[detector]
        self.log_scale = nn.Parameter(torch.tensor(-math.log(TEMPERATURE)))

    def summarise(self, supports: Supports) -> Prepared:
        return {"prototypes": _means(supports.features.mean(dim=1), supports.labels)}

    def judge(self, prepared: Prepared, queries: Queries, near: Neighbourhood) -> Judgement:
        seen = self.compare(prepared["prototypes"][near.labels], queries.features)
        return Judgement(-seen.distances, self.detect(seen))

    def compare(self, prototypes: Tensor, queries: Tensor) -> Comparison:
        """prototypes: (queries or 1, labels, embed_dim); queries: (queries, embed_dim)"""
        transformed = self.transform(prototypes)
        distances = self._distances(queries, transformed)
        scale = self.log_scale.exp()
        return Comparison(self.transform, scale, queries, prototypes, transformed, distances)

    def loss(self, supports: Supports, queries: Queries, truth: Tensor) -> Tensor:
        """Equation 12: the known queries' cross-entropy, plus λ times the regulariser.

        The regulariser (equation 11) transforms supports and known queries as one set, and
        classifies each by the class centres of the result. No stranger is used.
        """
        known, truth = queries.features[truth >= 0], truth[truth >= 0]
        seen = self.compare(self.summarise(supports)["prototypes"][None], known)
        errors = functional.cross_entropy(-seen.distances, truth, reduction="sum")
        is_labelled = supports.labels >= 0
        labels = torch.cat([supports.labels[is_labelled], truth])
        instances = self.transform(torch.cat([supports.features[is_labelled].mean(dim=1), known]))
        to_centres = self._distances(instances, _means(instances, labels))
        regulariser = functional.cross_entropy(-to_centres, labels)
        return errors / max(1, len(truth)) + REGULARISER_WEIGHT * regulariser

    def _distances(self, queries: Tensor, centres: Tensor) -> Tensor:
        return self.log_scale.exp() * (queries[:, None] - centres).square().sum(dim=-1)


def _means(features: Tensor, labels: Tensor) -> Tensor:
    """Equation 1, without counter-examples. result: (labels, embed_dim)"""
    features, labels = features[labels >= 0], labels[labels >= 0]
    counts = labels.bincount()
    sums = features.new_zeros(len(counts), features.shape[1]).index_add(0, labels, features)
    return sums / counts[:, None]
