"""How well a query fits each candidate's descriptions, and how far those are to be believed."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.inputs import COUNTER_EXAMPLE, Supports, Tensors
from kenshot.scorers.statistics import sum_by_group

NO_WORDS = -1.0
"""The fit to a candidate that has no description."""
_OWN = "has_words", "has_photos", "is_label", "photos_fit", "usual_fit"
_OF_OTHERS = (
    *("described", "nearest_words", "mean_words", "photos_fit_others", "others_photos_fit"),
    *("trust", "episode_trust", "episode_photos_fit"),
)


class Words(nn.Module):
    """Unlike a `Source`, it can speak of a candidate that has no photo, and so it proposes some.

    A picture's fit is its greatest cosine to a candidate's descriptions. The candidates are all
    the labels, then the counter-examples' photos, then their words, which may be of other kinds.
    """

    alone = (*_OWN, "fit", "lead_over_photos")
    columns = (*alone, *_OF_OTHERS, "rival_fit", "others_fit", "others_std")
    usual: Tensor
    """The mean of many subjects' pictures. Some words are nearer to every picture than others."""

    def __init__(self, embedding: slice) -> None:
        """embedding: where that of the encoder with a text half lies among a picture's features"""
        super().__init__()
        self.embedding = embedding
        self.register_buffer("usual", torch.zeros(embedding.stop - embedding.start))

    @property
    def is_fitted(self) -> bool:
        return bool(self.usual.any())

    def points(self, features: Tensor) -> Tensor:
        return functional.normalize(features[..., self.embedding], dim=-1)

    def prepare(self, supports: Supports) -> Tensors:
        if supports.descriptions is None:
            return ()
        (texts, described), count = supports.descriptions, supports.label_count + 2
        owners = described.where(described != COUNTER_EXAMPLE, count - 1)
        groups = supports.labels.where(supports.labels != COUNTER_EXAMPLE, count - 2)
        photos = groups.bincount(minlength=count)
        means = sum_by_group(self.points(supports.features[:, 0]), groups, count)
        has_words, has_photos = owners.bincount(minlength=count) > 0, photos > 0
        # Both: (candidates, candidates), from the first's photos or words to the second's words.
        of_photos = _fits(means @ texts.T / photos.clamp_min(1)[:, None], owners, count)
        of_words = _fits(_fits(texts @ texts.T, owners, count).T, owners, count)
        is_self = torch.eye(count, dtype=torch.bool, device=texts.device)
        to_others = of_photos.masked_fill(is_self | ~has_photos[:, None], NO_WORDS)
        has_both, own_fit = has_words & has_photos, _told(of_photos.diagonal())
        # Words are trusted as far as they suit their own photos, and neither suits another's.
        trust = (own_fit - _told(to_others.amax(1)).maximum(_told(to_others.amax(0)))) * has_both
        shares = has_both / has_both.sum().clamp_min(1)
        to_words = of_words.masked_fill(is_self, NO_WORDS)
        standing = [
            has_words,
            has_photos,
            torch.arange(count, device=texts.device) < count - 2,
            own_fit,
            _fits(self.usual[None] @ texts.T, owners, count)[0],
            has_words.sum().log().expand(count),
            to_words.amax(1),
            _told(to_words).sum(1) / (has_words.sum() - 1).clamp_min(1),
            to_others.amax(1),
            to_others.amax(0),
            trust,
            (shares @ trust).expand(count),
            (shares @ own_fit).expand(count),
        ]
        return texts, owners, _told(torch.stack(standing, 1))

    def fits(self, kept: Tensors, features: Tensor) -> Tensor:
        """features: (queries, features); result: (queries, all the candidates)"""
        texts, owners, standing = kept
        return _fits(self.points(features) @ texts.T, owners, len(standing))

    def measure(self, kept: Tensors, fits: Tensor, candidates: Tensor) -> Tensor:
        """candidates: (queries, shortlisted); result: (queries, shortlisted, columns)"""
        own, of_others = kept[2][candidates].split_with_sizes([len(_OWN), len(_OF_OTHERS)], 2)
        fit, (has_words, has_photos, _, photos_fit, _) = fits.gather(1, candidates), own.unbind(2)
        best = functional.pad(fits, (0, 1), value=NO_WORDS).topk(2).values
        rival = torch.where(fit == best[:, :1], best[:, 1:], best[:, :1])
        others = ((fits > NO_WORDS).sum(1, keepdim=True) - has_words).clamp_min(1)
        fit, fits = _told(fit), _told(fits)
        mean, square = ((fits.pow(n).sum(1, keepdim=True) - fit.pow(n)) / others for n in (1, 2))
        alone = torch.stack([fit, (fit - photos_fit) * has_words * has_photos], 2)
        beside = torch.stack([_told(rival), mean, (square - mean.square()).relu().sqrt()], 2)
        return torch.cat([own, alone, of_others, beside], 2)


def _fits(cosines: Tensor, owners: Tensor, count: int) -> Tensor:
    """cosines: (rows, descriptions); result: (rows, count), the best of each owner's"""
    fits = cosines.new_full((len(cosines), count), NO_WORDS)
    return fits.scatter_reduce_(1, owners.expand_as(cosines), cosines, "amax")


def _told(values: Tensor) -> Tensor:
    return values.masked_fill(values == NO_WORDS, 0)
