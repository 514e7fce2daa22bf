"""ResNet-12 by the SnaTCHer paper's recipe (section 4.2): as a classifier, then by episodes."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.backbones.resnet12 import WIDTHS, ResNet12
from kenshot.scorers.inputs import Queries, Supports
from kenshot.scorers.paper_snatcher import PaperSnatcher
from kenshot.training.augmentation import PixelSet, vary_photos
from kenshot.training.loop import Schedule, train

BATCH = 64
WAYS = 5
QUERIES = 15
WEIGHT_DECAY = 5e-4
VALIDATION_PICTURES = 20
VALIDATION_EPISODES = 200


@dataclass(frozen=True)
class ResNetRecipe:
    size: int = 84
    transform: str = "ltn"
    steps: int = 60_000
    """Of pretraining, for which the paper gives no settings."""
    learning_rate: float = 0.05
    episode_steps: int = 20_000
    shots: int = 1
    seed: int = 0


class ResNetLearner(nn.Module):
    def __init__(self, recipe: ResNetRecipe, classes: int) -> None:
        super().__init__()
        self.shots = recipe.shots
        self.network = ResNet12()
        self.classifier = nn.Linear(WIDTHS[-1], classes)
        self.method = PaperSnatcher(WIDTHS[-1], recipe.transform)
        self.method.log_scale.requires_grad_(False)  # The temperature of 64 is for this network.

    @property
    def device(self) -> torch.device:
        return self.classifier.weight.device

    def classifier_loss(self, pictures: PixelSet, random: np.random.Generator) -> Tensor:
        labels = random.integers(len(pictures.classes), size=BATCH).tolist()
        logits = self.classifier(self._features(pictures.draw(random, labels, 1))[:, 0])
        return functional.cross_entropy(logits, torch.tensor(labels, device=self.device))

    def episode_loss(self, pictures: PixelSet, random: np.random.Generator) -> Tensor:
        features = self._features(pictures.episode(random, WAYS, self.shots + QUERIES))
        labels = torch.arange(len(features), device=self.device)
        shots, queries = features[:, : self.shots], features[:, self.shots :].flatten(0, 1)
        supports = Supports(shots.flatten(0, 1)[:, None], labels.repeat_interleave(self.shots))
        truth = labels.repeat_interleave(QUERIES)
        return self.method.loss(supports, Queries(queries, queries[:, :0, None]), truth)

    def accuracy(self, pictures: PixelSet, transformed: bool) -> float:
        """Of seeded one-shot episodes, by the nearest prototype."""
        random = np.random.default_rng(0)
        pixels = pictures.episode(random, len(pictures.classes), VALIDATION_PICTURES)
        features = torch.cat([self._features(one_class[None]) for one_class in pixels])
        hits = []
        for _ in range(VALIDATION_EPISODES):
            episode = features[random.permutation(len(features))[:WAYS]]
            episode = episode[:, random.permutation(VALIDATION_PICTURES)]
            prototypes = self.method.transform(episode[:, 0]) if transformed else episode[:, 0]
            nearest = torch.cdist(episode[:, 1:], prototypes).argmin(dim=-1)
            hits.append(nearest == torch.arange(len(episode), device=self.device)[:, None])
        return torch.stack(hits).float().mean().item()

    def _features(self, pixels: Tensor) -> Tensor:
        """pixels: (labels, pictures, size, size, 3); result: (labels, pictures, embed_dim)"""
        batch = pixels.flatten(0, 1).to(self.device)
        no_points = batch.new_zeros(0, dtype=torch.long)
        features, _ = self.network(vary_photos(batch) if self.training else batch, no_points)
        return torch.unflatten(features, 0, pixels.shape[:2])


def train_resnet(
    recipe: ResNetRecipe, training: PixelSet, held_out: PixelSet, device: str, checkpoint: Path
) -> ResNetLearner:
    torch.manual_seed(recipe.seed)
    learner = ResNetLearner(recipe, len(training.classes)).to(device)
    schedule = functools.partial(
        Schedule, weight_decay=WEIGHT_DECAY, optimiser="sgd", validations=5, seed=recipe.seed
    )
    phases = {
        "Pretraining": (learner.classifier_loss, schedule(recipe.steps, recipe.learning_rate)),
        "Episodes": (
            learner.episode_loss,
            schedule(recipe.episode_steps, 0.002, rate_factors={"network": 0.1}),
        ),
    }
    for number, (title, (loss, own)) in enumerate(phases.items()):
        accuracy = functools.partial(learner.accuracy, held_out, transformed=number > 0)
        validate = accuracy if held_out.classes else None
        file = checkpoint.with_stem(f"{checkpoint.stem}-{title.lower()}")
        train(learner, functools.partial(loss, training), own, validate, file, title)
    return learner
