"""Training ABM's network: section 4.1 of Malalur and Jaakkola (2019)."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.backbones.hypercolumns import Hypercolumns
from kenshot.errors import InvalidError
from kenshot.scorers.abm import Matcher, Openmax, alignment_cost, evenly, greedy, unit
from kenshot.training.augmentation import SYMMETRIES, PixelSet, vary_glyphs, vary_photos
from kenshot.training.loop import Schedule, train

PAIRS = 48
RIVALS = 4
TRAINING_POINTS = 32
TRAINING_PLACES = 98
UNKNOWN_WEIGHT = 0.3
VALIDATION_WAYS = 20
VALIDATION_EPISODES = 60
_FAR = 100.0  # A cost that no softmax notices. Infinity would make the scale's gradient NaN.


@dataclass(frozen=True)
class AbmRecipe:
    size: int
    depth: int
    layers: tuple[int, ...]
    stride: int
    glyphs: bool
    """Whether the pictures are grey, and a turned or mirrored one is of another class."""
    query_points: int = 78
    support_points: int = 157
    aligns: bool = True
    """Without alignment, the method is Matching Networks."""
    self_alignment: float = 1.0
    embedding_weight: float = 0.3
    """Of the Matching Networks loss on the features, which pick the supports to align."""
    steps: int = 5000
    learning_rate: float = 0.004
    seed: int = 0

    def __post_init__(self) -> None:
        if not set(self.layers) <= set(range(1, self.depth + 1)) or 2 * self.stride > self.size:
            raise InvalidError(
                "invalid_recipe",
                f"The layers of this network are 1 to {self.depth}, and its stride can be at "
                f"most half of its size of {self.size}.",
            )


GLYPHS = AbmRecipe(size=28, depth=4, layers=(1, 2, 3, 4), stride=2, glyphs=True)
PHOTOS = AbmRecipe(size=84, depth=6, layers=(1, 2, 3, 4, 5, 6), stride=6, glyphs=False)


class AbmLearner(nn.Module):
    def __init__(self, recipe: AbmRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        channels = 1 if recipe.glyphs else 3
        self.network = Hypercolumns(recipe.depth, recipe.layers, recipe.stride, channels)
        self.openmax = Openmax()
        self.embedding_openmax = Openmax(threshold=0.3)
        self.self_log_scale = nn.Parameter(torch.tensor(3.0))

    def loss(self, pictures: PixelSet, random: np.random.Generator) -> Tensor:
        """A batch is pairs of one class, in which every picture is both a query and a support."""
        recipe = self.recipe
        pixels, labels = self._draw_pairs(pictures, random)
        places = self._grid()[torch.randperm(len(self._grid()))[:TRAINING_PLACES]]
        features, patches = map(unit, self.network(pixels, places if recipe.aligns else places[:0]))
        likeness = features @ features.T
        same_class = labels[:, None] == labels
        loss = recipe.embedding_weight * _open_set_loss(
            self.embedding_openmax, 1 - likeness, same_class
        )
        if recipe.aligns:
            points = patches[:, :TRAINING_POINTS].contiguous()
            costs = _hardest_costs(points, patches, likeness.detach(), same_class)
            loss = loss + _open_set_loss(self.openmax, costs, same_class)
            if recipe.self_alignment:
                scale = self.self_log_scale.exp()
                loss = loss + recipe.self_alignment * self_alignment_loss(points, patches, scale)
        return loss

    @torch.no_grad()
    def costs(self, pixels: Tensor, shots: int, match: Matcher = greedy) -> Tensor:
        """An episode's costs, in rounds in which query n has label n.

        pixels: (labels, a query for each round and then the shots, size, size, 3);
        result: (rounds, queries, labels)
        """
        recipe, grid = self.recipe, self._grid()
        encoded = self.network(pixels.flatten(0, 1).to(grid.device), grid)
        features, patches = (torch.unflatten(unit(part), 0, pixels.shape[:2]) for part in encoded)
        if recipe.aligns:
            queries = evenly(patches[:, :-shots].flatten(0, 1), recipe.query_points)
            supports = evenly(patches[:, -shots:].flatten(0, 1), recipe.support_points)
            costs = torch.stack([alignment_cost(queries, one, match) for one in supports], dim=1)
        else:
            costs = 1 - features[:, :-shots].flatten(0, 1) @ features[:, -shots:].flatten(0, 1).T
        costs = costs.reshape(len(pixels), -1, len(pixels), shots).transpose(0, 1)
        openmax = self.openmax if recipe.aligns else self.embedding_openmax
        return openmax.pool(costs, torch.ones_like(costs, dtype=torch.bool))

    def _draw_pairs(self, pictures: PixelSet, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Pixels and labels (2 × pairs, ...), with a picture's partner half a batch away."""
        device = self.self_log_scale.device
        classes = random.integers(len(pictures.classes), size=PAIRS).tolist()
        pixels = pictures.draw(random, classes, 2).transpose(0, 1).flatten(0, 1).to(device)
        labels = torch.tensor(classes * 2, device=device)
        if not self.recipe.glyphs:
            return vary_photos(pixels), labels
        symmetries = torch.randint(SYMMETRIES, (PAIRS,), device=device).repeat(2)
        return vary_glyphs(pixels, symmetries), labels * SYMMETRIES + symmetries

    def _grid(self) -> Tensor:
        side = self.recipe.size // self.recipe.stride
        return torch.arange(side * side, device=self.self_log_scale.device)


def train_abm(
    recipe: AbmRecipe,
    training: PixelSet,
    held_out: PixelSet,
    device: str = "cpu",
    checkpoint: Path | None = None,
) -> AbmLearner:
    schedule = Schedule(
        recipe.steps,
        recipe.learning_rate,
        weight_decay=0.05,
        rate_factors={"log_scale": 4.0},
        validations=5,
        seed=recipe.seed,
    )
    torch.manual_seed(recipe.seed)
    learner = AbmLearner(recipe).to(device)

    def validate() -> float:
        random = np.random.default_rng(0)
        episodes = (
            held_out.episode(random, VALIDATION_WAYS, 2) for _ in range(VALIDATION_EPISODES)
        )
        return accuracy(torch.cat([learner.costs(pixels, shots=1) for pixels in episodes]))

    loss = functools.partial(learner.loss, training)
    train(learner, loss, schedule, validate if held_out.classes else None, checkpoint, "ABM")
    return learner


def accuracy(costs: Tensor) -> float:
    """costs: (rounds, queries, labels), in which query n has label n"""
    truth = torch.arange(costs.shape[1], device=costs.device)
    return (costs.argmin(dim=-1) == truth).float().mean().item()


def self_alignment_loss(points: Tensor, patches: Tensor, scale: Tensor) -> Tensor:
    """ℓ_self: the cross-entropy of a picture's matches in itself against the identity.

    patches: (pictures, places, width), of which points: (pictures, points, width) are the first
    """
    own_scores = (scale * (points @ patches.mT)).log_softmax(dim=-1).diagonal(dim1=1, dim2=2)
    return -own_scores.mean()


def _partners(square: Tensor) -> Tensor:
    """A mask (pictures, pictures) of each picture's partner."""
    return torch.eye(len(square), dtype=torch.bool, device=square.device).roll(len(square) // 2, 1)


def _hardest_costs(points: Tensor, patches: Tensor, likeness: Tensor, same_class: Tensor) -> Tensor:
    """Aligns each support with its partner and with the few strangers that are most like it.

    The other pairs would add almost nothing to the gradient. result: (queries, supports)
    """
    in_place = unit(points.detach().flatten(1))
    priority = (likeness + in_place @ in_place.T).masked_fill(same_class, -_FAR)
    queries = priority.masked_fill(_partners(priority), _FAR).topk(1 + RIVALS).indices
    chosen = torch.unflatten(points.index_select(0, queries.flatten()), 0, queries.shape)
    return torch.full_like(priority, _FAR).scatter(1, queries, alignment_cost(chosen, patches)).T


def _open_set_loss(openmax: Openmax, costs: Tensor, same_class: Tensor) -> Tensor:
    """Each query is asked twice: with its partner among the supports, and as an unknown."""
    partners = _partners(costs)
    known = openmax(costs.masked_fill(same_class & ~partners, _FAR))
    unknown = openmax(costs.masked_fill(same_class, _FAR))
    rejection: Tensor = -unknown.log_softmax(dim=-1)[:, -1].mean()
    return (
        functional.cross_entropy(known, partners.int().argmax(dim=1)) + UNKNOWN_WEIGHT * rejection
    )
