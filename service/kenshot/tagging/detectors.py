"""What a label's things look like, part by part, learned from supports that have no boxes."""

import io
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from kenshot.images.picture import Crop
from kenshot.runtime.encoding import Floats
from kenshot.tagging.spans import Spans, box_around

MOST_DETECTORS = 512
"""Also the most supports that are encoded for them, which bounds a first search's time."""
_MOST_SHOTS = 8
GRID = 6
"""The rows and columns of a template."""
# How fast the belief in a patch falls from the middle, as a share of half the side.
_CENTRE_STD = 0.5
# Patches beside a subject are somewhat like it too, so its box ends well before the likeness does.
_SUBJECT_LEVEL = 0.75


class Template(NamedTuple):
    """What each part of a subject looks like."""

    cells: Tensor
    """(GRID, GRID, patch_dim). Their lengths add up to 1, and are short where it is not."""
    aspect: float
    """The logarithm of its width over its height."""

    @classmethod
    def of(cls, points: Tensor, size: tuple[int, int], is_cropped: bool) -> Self:
        """A crop is all subject. points: a support's, (side × side, patch_dim); size: in pixels"""
        side = math.isqrt(len(points))
        weights = torch.ones(side, side) if is_cropped else subject_weights(points)
        box = subject_box(weights)
        down, across = (
            Spans(torch.tensor([start]), torch.tensor([length])).parts(GRID, side)[0]
            for start, length in ((box.y, box.height), (box.x, box.width))
        )
        subject = points.view(side, side, -1) * weights[..., None]
        cells = torch.einsum("ir,rcd,jc->ijd", down, subject, across)
        return cls(_balanced(cells), math.log(box.width * size[0] / (box.height * size[1])))

    @classmethod
    def mean(cls, templates: Sequence[Self]) -> Self:
        """With their mirror images, it fits things of that kind in poses that none of them has."""
        cells = torch.stack([each.cells for each in templates]).sum(0)
        return cls(_balanced(cells + cells.flip(1)), fmean(each.aspect for each in templates))

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes


def subject_weights(points: Tensor) -> Tensor:
    """From 0 for a patch that is like a support's border, to 1 for one like its middle.

    points: (side × side, patch_dim); result: (side, side)
    """
    side = math.isqrt(len(points))
    from_middle = ((torch.arange(side) + 0.5) * 2 / side - 1).abs()
    places = torch.cartesian_prod(from_middle, from_middle)
    central = (-places.square().sum(1) / (2 * _CENTRE_STD**2)).exp()
    offsets = points - points[places.amax(1) > 1 - 2 / side].mean(0)
    weights = torch.ones(len(points))
    for _ in range(2):  # The second time, the middle is without its background.
        middle = (weights * central) @ offsets / (weights @ central)
        weights = (offsets @ middle / middle.square().sum().clamp_min(1e-9)).clamp(1e-6, 1)
    return weights.view(side, side)


def subject_box(weights: Tensor) -> Crop:
    """Around the largest piece of it, to a quarter of a patch."""
    fine = functional.interpolate(weights[None, None], scale_factor=4, mode="bilinear")[0, 0]
    pieces, _ = ndimage.label(fine >= _SUBJECT_LEVEL * fine.max())
    return box_around(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax())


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

    def template(self, copy: bytes, patches: Floats, is_cropped: bool) -> Template:
        """patches: those of a support's copy, seen as a square"""
        return Template.of(self.embed(patches), Image.open(io.BytesIO(copy)).size, is_cropped)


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

    def detectors(self, templates: Mapping[int, Template]) -> "Detectors":
        """templates: by the support's row"""
        groups = [[templates[row] for row in own] for own in self.supports.values()]
        means = [Template.mean(own) for own in groups]
        groups = [own + [x] * (len(own) > 1) for own, x in zip(groups, means, strict=True)]
        return Detectors(
            _unit(torch.stack([each.cells.sum((0, 1)) for each in means])),
            tuple(self.supports),
            self.detector_of,
            torch.stack([each.cells for own in groups for each in own]),
            torch.tensor([each.aspect for own in groups for each in own]),
            torch.tensor([number for number, own in enumerate(groups) for _ in own]),
        )


@dataclass(frozen=True)
class Detectors:
    """Each has a template for each of its supports, and one for their mean."""

    directions: Tensor
    """(detectors, patch_dim): of the mean of its subjects' patches."""
    labels: tuple[str, ...]
    """By detector: the label that it was made of."""
    detector_of: Mapping[str, int]
    """For every label."""
    cells: Tensor
    """(templates, GRID, GRID, patch_dim)"""
    aspects: Tensor
    """(templates,)"""
    owners: Tensor
    """(templates,): the detector of each."""

    @property
    def byte_count(self) -> int:
        return self.directions.nbytes + self.cells.nbytes


def _balanced(cells: Tensor) -> Tensor:
    lengths: Tensor = cells.norm(dim=-1)
    return cells / lengths.sum()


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
