"""Point-to-point alignment (Malalur and Jaakkola, 2019), for any network's patches."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

Matcher = Callable[[Tensor], Tensor]
"""From cosines (..., points, places) to the cosine of each point's match (..., points)."""


def unit(patches: Tensor) -> Tensor:
    """Scaled to length 1. A patch of zeros stays so, and matches everything equally badly."""
    squares: Tensor = torch.linalg.vecdot(patches, patches)
    return patches * (squares[..., None] + 1e-12).rsqrt()


def spread(patches: Tensor, count: int) -> Tensor:
    """A fixed sample that covers the grid evenly, so that an answer repeats.

    patches: (..., patches, embed_dim); result: (..., at most `count`, embed_dim)
    """
    if patches.shape[-2] <= count:
        return patches
    phases = torch.arange(patches.shape[-2], device=patches.device) * GOLDEN_RATIO % 1
    return patches.index_select(-2, phases.argsort(stable=True)[:count])


def salience(patches: Tensor) -> Tensor:
    """How unlike the picture's border each patch is, which tells the subject from its background.

    patches: (..., a square grid's patches, embed_dim), `unit`; result: (..., patches)
    """
    side = math.isqrt(patches.shape[-2])
    grid = torch.unflatten(patches, -2, (side, side))
    edges = grid[..., 0, :, :] + grid[..., -1, :, :] + grid[..., 0, :] + grid[..., -1, :]
    return -(patches @ edges.mean(dim=-2)[..., None])[..., 0] / 4


def greedy(cosines: Tensor) -> Tensor:
    """Each point takes its best place, even one that another point has."""
    return cosines.max(dim=-1).values


def hungarian(cosines: Tensor) -> Tensor:
    """The best matching in which no place is used twice. It needs as many places as points."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom chosen.

    pairs = cosines.detach().reshape(-1, *cosines.shape[-2:]).cpu().numpy()
    places = [torch.from_numpy(linear_sum_assignment(pair, maximize=True)[1]) for pair in pairs]
    chosen = torch.stack(places).to(cosines.device).reshape(*cosines.shape[:-1], 1)
    return cosines.gather(-1, chosen)[..., 0]


MATCHERS: dict[str, Matcher] = {"greedy": greedy, "hungarian": hungarian}


def alignment_cost(queries: Tensor, support: Tensor, match: Matcher = greedy) -> Tensor:
    """ζ(query, support) = mean over points i of min over places j of 1 − cos(i, j), in section 4.

    queries: (..., queries, points, embed_dim) and support: (..., places, embed_dim), both `unit`;
    result: (..., queries)
    """
    cosines = queries.flatten(-3, -2) @ support.mT
    return torch.mean(1 - match(torch.unflatten(cosines, -2, queries.shape[-3:-1])), dim=-1)


class Openmax(nn.Module):
    """P(k) ∝ exp(−s·ζₖ) and P(unknown) ∝ exp(−s·τ), in section 4. Both s and τ are learned."""

    def __init__(self, scale: float = 20.0, threshold: float = 0.2) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))
        self.threshold = nn.Parameter(torch.tensor(threshold))

    def forward(self, costs: Tensor) -> Tensor:
        """costs: (..., labels); result: logits (..., labels + 1), with unknown last"""
        threshold = self.threshold.expand(*costs.shape[:-1], 1)
        return -self.log_scale.exp() * torch.cat([costs, threshold], dim=-1)

    def pool(self, costs: Tensor, present: Tensor) -> Tensor:
        """A label's cost from its shots', by log-mean-exp. costs, present: (..., shots)"""
        scale = self.log_scale.exp()
        logits = (-scale * costs).masked_fill(~present, -math.inf)
        return (present.sum(dim=-1).log() - logits.logsumexp(dim=-1)) / scale
