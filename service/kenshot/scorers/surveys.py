"""A picture set against each candidate's supports, and the scale that they set for each other."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from kenshot.scorers.alignment import DIFFERENCES, Comparison, Grid, compare_in_place, traits
from kenshot.scorers.decision import Network
from kenshot.scorers.heat import MEASURES, Findings, worst
from kenshot.scorers.inputs import Tensors
from kenshot.scorers.sources.source import gap

SHARES = 0.001, 0.007, 0.03, 0.12
"""Of the patches, whose worst sum up a heat map."""
SIGNS = (
    *(f"{against}.heat_{share}" for against in ("own", "all") for share in SHARES),
    *("new.median", "new.worst", "missing.worst", "unseen", "overlap", "light", "hue", "whole"),
)
_NEW, _MISSING, _BLURRED = map(DIFFERENCES.index, ("new", "missing", "blurred"))
_LEAST_TINT = 0.01


class Survey(NamedTuple):
    """A picture against one candidate."""

    own: Findings
    """Against its supports."""
    of_all: Findings
    """Against those of every label. So a counter-example makes nothing familiar."""
    tint: Tensor
    """(2,): how far the picture's light and its hue are from the nearest support's."""
    cosine: Tensor
    """Of the whole picture, likewise."""
    overlap: Tensor

    @property
    def levels(self) -> Tensor:
        """(2, 2, MEASURES)"""
        return torch.stack([self.own.levels, self.of_all.levels])

    @property
    def novelty(self) -> Tensor:
        """(patches,): how far each is from its best match, beside the picture's other patches."""
        return self.own.measures[_NEW] - self.own.measures[_NEW].median()

    def columns(self, usual: Tensor) -> Tensor:
        """usual: the supports' `levels`; result: (2, patches, PATCH_COLUMNS)"""
        return torch.stack([self.own.columns(usual[0]), self.of_all.columns(usual[1])])

    def signs(self, heat: Tensor) -> Tensor:
        """heat: (2, patches), logits; result: (SIGNS,)"""
        hottest = torch.stack([worst(heat, share) for share in SHARES], 1).flatten()
        median, top = self.own.levels
        unseen = (heat[0].sigmoid() * (self.own.measures[_BLURRED] > 0)).mean().sqrt()
        rest = median[_NEW], top[_NEW], top[_MISSING], unseen, self.overlap, *self.tint
        return torch.cat([hottest, torch.stack([*rest, gap(self.cosine)])])


class Meeting(NamedTuple):
    """A picture compared with some supports."""

    picture: Grid
    supports: list[Grid]
    comparison: Comparison
    cosines: Tensor
    """(supports,), of the whole pictures"""
    groups: Tensor

    @classmethod
    def of(cls, picture: Grid, supports: list[Grid], cosines: Tensor, groups: Tensor) -> "Meeting":
        return cls(picture, supports, compare_in_place(picture, supports), cosines, groups)

    @property
    def mean_gaps(self) -> Tensor:
        return self.comparison.differences[:, _NEW].mean(1)

    def among(self, is_kept: Tensor) -> "Meeting":
        supports = [x for x, y in zip(self.supports, is_kept.tolist(), strict=True) if y]
        comparison = Comparison(*(field[is_kept] for field in self.comparison))
        rest = self.cosines[is_kept], self.groups[is_kept]
        return Meeting(self.picture, supports, comparison, *rest)

    def surveys(self, candidates: Sequence[int], is_label: Tensor) -> list[Survey]:
        """is_label: of all the episode's candidates"""
        own_traits, labelled = traits(self.picture), self.among(is_label[self.groups])
        of_all = Findings.of(labelled.comparison, labelled.supports, own_traits)
        surveys = []
        for candidate in candidates:
            own = self.among(self.groups == candidate)
            misses = torch.stack([each.tint for each in own.supports]) - self.picture.tint
            tint = torch.stack([misses[:, 0].abs(), misses[:, 1:].norm(dim=1)]).amin(1)
            whole = (tint + _LEAST_TINT).log(), own.cosines.max(), own.comparison.overlap.max()
            surveys.append(
                Survey(Findings.of(own.comparison, own.supports, own_traits), of_all, *whole)
            )
        return surveys


class Scale(NamedTuple):
    """What each candidate's supports get when they are left out. NaN if none could be."""

    levels: Tensor
    """(candidates, 2, 2, MEASURES): the median `Survey.levels`"""
    signs: Tensor
    """(candidates, 2, SIGNS): their median, and their spread"""
    rarity: Tensor
    """(candidates,): 1 / its supports"""

    @classmethod
    def of(cls, left_out: Sequence[tuple[int, Survey]], shots: Tensor, heat: Network) -> "Scale":
        """A candidate that has no support among those left out takes the scale of them all."""
        rarity = shots.reciprocal()
        levels = rarity.new_full((len(shots), 2, 2, len(MEASURES)), torch.nan)
        signs = rarity.new_full((len(shots), 2, len(SIGNS)), torch.nan)
        if left_out:
            labels = shots.new_tensor([label for label, _ in left_out])
            members = [
                (slice(None), labels >= 0),
                *((x, labels == x) for x in set(labels.tolist())),
            ]
            found = torch.stack([survey.levels for _, survey in left_out])
            for candidates, own in members:
                levels[candidates] = found[own].quantile(0.5, 0)
            found = torch.stack([x.signs(heat(x.columns(levels[label]))) for label, x in left_out])
            for candidates, own in members:
                median = found[own].quantile(0.5, 0)
                signs[candidates] = torch.stack([median, (found[own] - median).abs().mean(0)])
        return cls(levels, signs, rarity)

    @classmethod
    def within(cls, summary: Tensors) -> "Scale":
        """Of an episode, which starts with it."""
        return cls(*summary[: len(cls._fields)])
