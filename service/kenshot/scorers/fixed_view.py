"""A fixed camera: the supports share their background, and the labels differ in a small part of it.

A whole picture's embedding follows the light more than it follows that part. So each pair of labels
gets marks: patches that recur in the supports of one and match nothing in those of the other. They
are looked for all over a query, since a parcel is not always left in the same place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.abm import unit
from kenshot.scorers.decision import Reason, Scores
from kenshot.scorers.inputs import Asking, PatchRequest
from kenshot.scorers.inspection import PATCH_SIZE, bulk_limit, distances, measures

SKETCH_SIZE = 168
"""The side of the square in which a shared view is first looked for."""
MAX_LABELS, MAX_SUPPORTS = 8, 20
MARKS = 8
"""Of each support, against each other label. Together they cover 1.4% of the picture."""

# The share of a picture's mean patch that is taken from each, and with it much of the light.
_CENTRING = 0.7
_BULK_POWER = 0.5
# Two pictures are of one view if their embeddings have this cosine, and this share of their patches
# match best in their own place. Of webcams' frames half or more do, and of a backdrop's far fewer.
_SAME_VIEW_COSINE, _IN_PLACE_SHARE = 0.7, 0.45
_PAIRS_TRIED = 5
# Light and traffic alone make one label's marks match its own supports nearly this much better.
_LEAST_SEPARATION = 0.2
# A margin is 0 midway between two labels, and ½ amid the supports of one. Below the least, a query
# is likelier to have neither.
_LEAST_MARGIN, _SLOPE = 0.08, 14.0
_LEAST_PROBABILITY = 0.1
# By how much a query's contrast passes that of its label's supports, when it may show something
# that they do not, and when it probably does.
_MAYBE_NEW, _NEW, _NEW_SLOPE = 0.2, 0.55, 12.0


def centred(patches: Tensor) -> Tensor:
    """patches, result: (patches, patch_dim), the result of length 1"""
    return unit(patches - _CENTRING * patches.mean(0))


class FixedView(NamedTuple):
    """All that is kept of such an episode: a few of its supports, and the marks among them."""

    patches: Tensor
    """(supports, patches, patch_dim), `centred`, in half precision"""
    labels: Tensor
    """(supports,)"""
    marks: Tensor
    """(supports, labels, MARKS): which of a support's patches tell it from each other label."""
    chance_matches: Tensor
    """(supports, labels, MARKS): each mark's best cosine in that other label's supports."""
    levels: Tensor
    """(labels, labels, 2): the `_presence` of the first's marks in the second, and in the first."""
    usual: Tensor
    """(labels, 2): the `measures` of its supports, each left out."""

    @classmethod
    def of(cls, embeddings: Tensor, labels: Tensor) -> Asking["FixedView | None"]:
        """None for an ordinary episode, which the embeddings alone mostly tell.

        embeddings: (supports, embed_dim); labels: (supports,), negative for a counter-example
        """
        count, points = int(labels.max()) + 1, functional.normalize(embeddings, dim=-1)
        if not 2 <= count <= MAX_LABELS or int((labels >= 0).sum()) == count:
            return None
        rows = torch.cat(
            [_varied(points, labels == n, MAX_SUPPORTS // count) for n in range(count)]
        )
        labels = labels[rows]
        if not (yield from _share_a_view(points[rows], labels, rows.tolist())):
            return None
        patches = yield PatchRequest(rows.tolist(), PATCH_SIZE)
        view = cls._marked(torch.stack([centred(each) for each in patches]), labels, count)
        return view if view.is_marked.any() else None

    @classmethod
    def _marked(cls, patches: Tensor, labels: Tensor, count: int) -> "FixedView":
        # (supports, supports, patches): how well each patch of the first is matched in the second.
        cosines = 1 - torch.stack([distances(each, patches.unbind()) for each in patches])
        cosines.diagonal().fill_(-1)
        of_label = [labels == label for label in range(count)]
        elsewhere = torch.stack([cosines[:, each].amax(1) for each in of_label], 1)
        at_home = torch.stack(
            [_recurrence(own[labels == label]) for own, label in zip(cosines, labels, strict=True)]
        )
        marks = (at_home[:, None] - elsewhere).topk(min(MARKS, patches.shape[1])).indices
        chance_matches = elsewhere.gather(2, marks)
        found = torch.stack(
            [_presence(each, marks, chance_matches, labels) for each in cosines.unbind(1)]
        )
        # (labels, labels, labels): in the first's supports, the second's marks against the third.
        typical = torch.stack([found[each].quantile(0.5, dim=0) for each in of_label])
        levels = torch.stack([typical.diagonal(0, 0, 2), typical.diagonal(0, 0, 1).T], 2)
        left_out = measures(1 - cosines.amax(1), _BULK_POWER)
        usual = torch.stack([left_out[each].quantile(0.5, dim=0) for each in of_label])
        return cls(patches.half(), labels, marks, chance_matches, levels, usual)

    @property
    def is_marked(self) -> Tensor:
        """(labels, labels): whether the first's marks are the ones that tell the two apart."""
        separation = self.levels[..., 1] - self.levels[..., 0]
        return (separation >= _LEAST_SEPARATION) & (separation >= separation.T)

    def revise(self, scores: Scores, patches: Tensor) -> Scores:
        """scores: with every label as a candidate; patches: (queries, patches, patch_dim)"""
        revised, places = Scores(*(field.clone() for field in scores)), self.patches.float()
        for row in (~scores.passes_on).nonzero()[:, 0].tolist():
            self._revise(Scores(*(field[row : row + 1] for field in revised)), patches[row], places)
        return revised

    def _revise(self, scores: Scores, patches: Tensor, places: Tensor) -> None:
        """One query's, in place. Those of a picture of anything else stay as they are."""
        cosines = places @ centred(patches).T
        contrast, bulk = measures(1 - cosines.amax((0, 1)), _BULK_POWER)
        if bulk > bulk_limit(self.usual[:, 1].max()):
            return
        margins = self._margins(cosines.amax(2))[scores.labels[0]]
        logits = _SLOPE * margins + scores.probabilities[0].clamp_min(_LEAST_PROBABILITY).log()
        probabilities, order = logits.softmax(0).sort(descending=True, stable=True)
        for field in scores.labels, scores.supports:
            field[0] = field[0, order]
        scores.probabilities[0], best = probabilities, scores.labels[0, 0]

        novelty = contrast - self.usual[best, 0]
        is_familiar = (_NEW_SLOPE * (_NEW - novelty)).sigmoid()
        is_clear = probabilities[0] * (_SLOPE * (margins[order[0]] - _LEAST_MARGIN)).sigmoid()
        unknown_score = 1 - is_familiar * is_clear
        # The whole picture's doubt is dropped only where the patches account for all of it.
        is_told_apart = (self.is_marked | self.is_marked.T)[best].sum() == len(margins) - 1
        is_countered = scores.reason[0] == Reason.COUNTER_EXAMPLE
        keeps_doubt = novelty > _MAYBE_NEW or is_countered or not is_told_apart
        if not keeps_doubt or unknown_score > scores.unknown_score[0]:
            scores.unknown_score[0] = unknown_score
            scores.reason[0] = Reason.UNFAMILIAR if is_familiar < is_clear else Reason.AMBIGUOUS

    def _margins(self, cosines: Tensor) -> Tensor:
        """Each label's least against any other. cosines: as for `_presence`; result: (labels,)"""
        absent, present = self.levels.unbind(2)
        presence = _presence(cosines, self.marks, self.chance_matches, self.labels)
        margins = (presence - absent) / (present - absent) - 0.5
        own, rivals = (x.where(self.is_marked, 0.5) for x in (margins, -margins))
        return own.amin(1).minimum(rivals.amin(0))


def _presence(cosines: Tensor, marks: Tensor, chance_matches: Tensor, labels: Tensor) -> Tensor:
    """How much better than by chance a picture matches the marks of a label's two best supports.

    cosines: (supports, patches), each patch's best in the picture, or −1 if it is that support
    result: (labels, labels), for the first's marks against the second
    """
    found = cosines[:, None].expand(-1, marks.shape[1], -1).gather(2, marks)
    by_support = (found - chance_matches).mean(2).clamp_min(0)
    of_labels = (by_support[labels == label] for label in range(marks.shape[1]))
    return torch.stack([x.topk(2 if len(x) > 2 else 1, dim=0).values.mean(0) for x in of_labels])


def _recurrence(cosines: Tensor) -> Tensor:
    """In the nearer half of a label's other supports: the rest may be by night.

    cosines: (the label's supports, patches); result: (patches,)
    """
    return cosines.topk(max(1, (len(cosines) - 1) // 2), dim=0).values.mean(0)


def _varied(points: Tensor, is_chosen: Tensor, count: int) -> Tensor:
    """Up to `count` rows: the most typical, and then each the farthest from those before it."""
    (rows,) = is_chosen.nonzero(as_tuple=True)
    points = points[rows]
    taken = [int((points @ points.mean(0)).argmax())]
    while len(taken) < min(count, len(rows)):
        nearness = (points @ points[taken].T).amax(1)
        nearness[taken] = torch.inf
        taken.append(int(nearness.argmin()))
    return rows[taken]


def _share_a_view(points: Tensor, labels: Tensor, rows: Sequence[int]) -> Asking[bool]:
    """Whether most of a few supports line up with their nearest of another label."""
    cosines, partners = (points @ points.T).masked_fill(labels[:, None] == labels, -1).max(1)
    # From each label in turn, the more typical first.
    ranks = torch.arange(len(rows), device=labels.device) - torch.searchsorted(labels, labels)
    tried = ranks.argsort(stable=True)[:_PAIRS_TRIED]
    alike = tried[cosines[tried] >= _SAME_VIEW_COSINE].tolist()
    needed = len(tried) // 2 + 1
    while 0 < needed <= len(alike):
        number = alike.pop()
        pair = rows[number], rows[int(partners[number])]
        first, second = map(centred, (yield PatchRequest(pair, SKETCH_SIZE)))
        in_place = (first @ second.T).argmax(1) == torch.arange(len(first), device=first.device)
        needed -= bool(in_place.float().mean() >= _IN_PLACE_SHARE)
    return not needed
