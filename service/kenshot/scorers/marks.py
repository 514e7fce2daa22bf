"""What tells one label of a view from another, wherever in the picture it lies.

A label's marks against a rival are patches that recur in its own supports and match nothing in the
rival's. They are looked for all over a query, since a parcel is not always left in one place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from kenshot.scorers.alignment import Grid, gaps

MARKS = 8
"""Of each support, against each rival. Together they cover 1.4% of the picture."""
MOST_MARKED = 10
"""An episode with more candidates has no marks."""
MARK_COLUMNS = (
    *(f"{x}.{y}" for x in ("own", "rival") for y in ("strength", "presence", "least", "most")),
    "least_lead",
    "least_strength",
)
_USUAL_RECURRENCE = 0.12  # The gap at which a lone support's patch is taken to recur.


class Marks(NamedTuple):
    features: Tensor
    """(supports, rivals, MARKS, patch_dim + 1), in half precision"""
    chance_gaps: Tensor
    """(supports, rivals, MARKS): each one's to its best match in the rival's supports."""
    groups: Tensor
    """(supports,): its candidate."""
    strength: Tensor
    """(candidates, rivals): how much better the marks match at home than by chance."""

    @classmethod
    def of(cls, grids: Sequence[Grid], groups: Tensor, is_label: Tensor) -> "Marks":
        """grids, groups: some supports of every candidate; is_label: (candidates,)"""
        count, features = len(is_label), torch.stack([each.features for each in grids])
        if not 1 < count <= MOST_MARKED:
            return cls(*[features.new_empty(0)] * len(cls._fields))
        # From each patch of the first support to its best match in the second.
        least = features.new_zeros(len(grids), len(grids), features.shape[1])
        for first, second in torch.combinations(torch.arange(len(grids))).tolist():
            least[first, second], least[second, first] = _least_gaps(
                features[first], features[second]
            )
        elsewhere = torch.stack([least[:, groups == n].amin(1) for n in range(count)], 1)
        # Counter-examples are of no one kind, so each has marks of its own.
        is_kin = ((groups[:, None] == groups) & is_label[groups]).fill_diagonal_(False)
        at_home = torch.stack([_recurrence(x[y]) for x, y in zip(least, is_kin, strict=True)])
        gains, marks = (elsewhere - at_home[:, None]).topk(MARKS)
        chosen = features[:, None].take_along_dim(marks[..., None], 2)
        by_support = gains.mean(2).relu()
        strength = torch.stack([by_support[groups == n].quantile(0.5, 0) for n in range(count)])
        return cls(chosen.half(), elsewhere.gather(2, marks), groups, strength)

    def measure(self, picture: Grid, candidates: Tensor) -> Tensor:
        """result: (candidates, MARK_COLUMNS)"""
        if not (count := len(self.strength)):
            return picture.tint.new_zeros(len(candidates), len(MARK_COLUMNS))
        found = gaps(self.features.flatten(0, 2).float(), picture.features).amin(1)
        by_support = (self.chance_gaps - found.view_as(self.chance_gaps)).mean(2)
        presence = torch.stack([by_support[self.groups == n].amax(0) for n in range(count)])
        # As a linear discriminant has it: above 0 if they are there, and near 0 if they are weak.
        odds = (presence - self.strength / 2) * self.strength

        def by_rival(values: Tensor) -> Tensor:
            return of_rivals(values)[candidates]

        columns = []
        for side in (self.strength, presence, odds), (self.strength.T, presence.T, odds.T):
            strength, there, told = map(by_rival, side)
            there = there.gather(1, strength.argmax(1, keepdim=True))[:, 0]
            columns += [strength.amax(1), there, _root(told.amin(1)), _root(told.amax(1))]
        apart = by_rival(self.strength + self.strength.T).amin(1)
        return torch.stack([*columns, _root(by_rival(odds - odds.T).amin(1)), apart], 1)

    def grounds(self, candidates: Tensor, is_label: Tensor) -> Tensor:
        """Each candidate's place, or that of a label to which it only adds, as `parcel` to `empty`.

        All: (candidates,)
        """
        if not len(self.strength):
            return torch.arange(len(candidates), device=candidates.device)
        strength = self.strength[candidates][:, candidates]
        return (strength - 2 * strength.T).masked_fill(~is_label, -torch.inf).argmax(1)


def of_rivals(pairs: Tensor) -> Tensor:
    """Without the diagonal. pairs: (candidates, candidates); result: (candidates, the others)"""
    is_rival = ~torch.eye(len(pairs), dtype=torch.bool, device=pairs.device)
    return pairs[is_rival].view(len(pairs), -1)


def _least_gaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    table = gaps(first, second)
    return table.amin(1), table.amin(0)


def _recurrence(least: Tensor) -> Tensor:
    """In the nearer half of a label's other supports: the rest may be by night.

    least: (others, patches); result: (patches,)
    """
    if not len(least):
        return least.new_full(least.shape[1:], _USUAL_RECURRENCE)
    return least.topk(max(1, len(least) // 2), 0, largest=False).values.mean(0)


def _root(values: Tensor) -> Tensor:
    return values.sign() * values.abs().sqrt()
