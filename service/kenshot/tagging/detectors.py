"""What a label's patches look like, learned from supports that have no boxes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kenshot.runtime.encoding import Floats

MOST_DETECTORS = 512
"""Also the most supports that are encoded for them, which bounds a first search's time."""
_MOST_SHOTS = 8
# How fast the belief in a patch falls from the middle, as a share of half the side.
_CENTRE_STD = 0.7
# Every patch carries some of its surroundings. Only so much of that is taken out of a subject,
# because in a heap of apples the border is the subject too.
_BACKDROP_SHARE = 0.5


class PatchSpace(NamedTuple):
    """Where the patches of everyday photos have no mean, and vary about equally in every way.

    In it, the mean of a subject's patches is the linear discriminant against everything else.
    """

    mean: Tensor
    whitener: Tensor

    @classmethod
    def fit(cls, patches: Floats) -> Self:
        """patches: (patches, patch_dim), of many unrelated photos"""
        directions = _unit(torch.from_numpy(patches))
        variances, axes = torch.linalg.eigh(directions.T.cov().double())
        return cls(directions.mean(0), (axes * (variances + variances.mean()).rsqrt()).float())

    def embed(self, patches: Floats) -> Tensor:
        """patches, result: (..., patch_dim), the result of length 1"""
        return _unit((_unit(torch.tensor(patches)) - self.mean) @ self.whitener)

    def subject(self, patches: Floats, is_cropped: bool) -> Floats:
        """The direction of the patches that are more like a support's middle than its border.

        A crop is all subject. patches: (side × side, patch_dim); result: (patch_dim,)
        """
        points, side = self.embed(patches), round(len(patches) ** 0.5)
        offsets = ((torch.arange(side) + 0.5) * 2 / side - 1).abs()
        places = torch.cartesian_prod(offsets, offsets)
        weights = (-places.square().sum(1) / (2 * _CENTRE_STD**2)).exp()
        middle = weights @ points / weights.sum()
        if is_cropped:
            return _unit(middle).numpy()
        border = points[places.amax(1) > 1 - 2 / side].mean(0)
        subject = (weights * (points @ (middle - border)).clamp_min(1e-6)) @ points
        backdrop = (subject @ _unit(border)).clamp_min(0) * _unit(border)
        return _unit(subject - _BACKDROP_SHARE * backdrop).numpy()


class Assignment(NamedTuple):
    """Which supports an episode's detectors are made of."""

    supports: dict[str, list[int]]
    """For each label that gets a detector: their rows."""
    detector_of: dict[str, int]

    @classmethod
    def of(cls, labels: Sequence[str], features: Floats) -> Self:
        """With more labels than detectors, look-alikes share one, and the scorer tells them apart.

        labels: by support; features: (supports, features)
        """
        rows: dict[str, list[int]] = {label: [] for label in sorted(labels)}
        for row, label in enumerate(labels):
            rows[label].append(row)
        if len(rows) > MOST_DETECTORS:
            firsts = [own[0] for own in rows.values()]
            chosen, nearest = _cover(torch.from_numpy(features[firsts]))
            supports = {labels[firsts[n]]: [firsts[n]] for n in chosen}
            return cls(supports, dict(zip(rows, nearest, strict=True)))
        shots = min(_MOST_SHOTS, MOST_DETECTORS // len(rows))
        spread = {label: own[:: max(1, len(own) // shots)][:shots] for label, own in rows.items()}
        return cls(spread, dict(zip(rows, itertools.count())))

    def detectors(self, subjects: Mapping[int, Floats]) -> "Detectors":
        """subjects: by the support's row"""
        sums = np.stack([sum(subjects[row] for row in own) for own in self.supports.values()])
        return Detectors(_unit(torch.from_numpy(sums)), tuple(self.supports), self.detector_of)


@dataclass(frozen=True)
class Detectors:
    directions: Tensor
    """(detectors, patch_dim), of length 1"""
    labels: tuple[str, ...]
    """By detector: the label that it was made of."""
    detector_of: Mapping[str, int]
    """For every label."""


def _cover(features: Tensor) -> tuple[list[int], list[int]]:
    """`MOST_DETECTORS` rows, each the least like those before, and every row's nearest of them."""
    points = _unit(features - features.mean(0))
    chosen, likeness = [], torch.full([len(points)], -torch.inf)
    for _ in range(MOST_DETECTORS):
        chosen.append(row := int(likeness.argmin()))
        likeness = likeness.maximum(points @ points[row])
        likeness[row] = torch.inf
    return chosen, (points @ points[chosen].T).argmax(1).tolist()


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)
