"""New subjects and flaws, made from the features of a task without encoding anything."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from kenshot.evaluation.episodes import Task
from kenshot.scorers.method import Supports


def narrowed(random: np.random.Generator, task: Task) -> Task:
    """A subject whose pictures have more in common, as the models of one make of car have."""
    common = _unit(task.queries.features.mean(0)) * random.uniform(0, 1.5)
    supports, queries = task.supports.features, task.queries.features
    return _with_features(task, _shifted(supports, common), _shifted(queries, common))


def in_bursts(random: np.random.Generator, task: Task) -> Task:
    """Each support a few times over, each time slightly changed."""
    features, labels = task.supports.features, task.supports.labels
    rows = torch.from_numpy(np.arange(len(labels)).repeat(random.integers(1, 7, len(labels))))
    frames = features[rows]
    frames = _shifted(frames, _noise(random, frames[:, :1], random.uniform(0.05, 0.27)))
    patches = task.queries.support_patches
    by_row = {new: patches[old] for new, old in enumerate(rows.tolist()) if patches}
    queries = replace(task.queries, support_patches=by_row)
    return Task(Supports(frames, labels[rows]), queries, task.truth)


def before_one_camera(random: np.random.Generator, task: Task) -> Task:
    """Each label as one thing, seen again and again before the same backdrop."""
    supports, labels, truth = task.supports.features, task.supports.labels, task.truth
    things = supports[
        (labels == torch.arange(int(labels.max()) + 1).to(labels)[:, None]).int().argmax(1), 0
    ]
    backdrop = _unit(task.queries.features[-1] + things[0].roll(1)) * random.uniform(0.5, 3)
    change, blur = random.uniform(0.1, 0.35), random.uniform(0.12, 0.3)

    def filmed(features: Tensor, kinds: Tensor) -> Tensor:
        """features, result: (pictures, views, embed_dim)"""
        shown = torch.where(kinds[:, None] >= 0, things[kinds.clamp_min(0)], features[:, 0])
        frames = _shifted(_shifted(shown, backdrop), _noise(random, shown, change))
        return _shifted(frames[:, None].expand_as(features), _noise(random, features, blur))

    queries = filmed(task.queries.features[:, None], truth)[:, 0]
    return _with_features(task, filmed(supports, labels), queries)


def _with_features(task: Task, supports: Tensor, queries: Tensor) -> Task:
    return Task(
        replace(task.supports, features=supports),
        replace(task.queries, features=queries),
        task.truth,
    )


def _noise(random: np.random.Generator, like: Tensor, length: float) -> Tensor:
    """Rows in random directions, of about that length."""
    lengths = length * random.lognormal(0, 0.2, (*like.shape[:-1], 1))
    return torch.from_numpy(random.normal(0, like.shape[-1] ** -0.5, like.shape) * lengths).to(like)


def _shifted(features: Tensor, shift: Tensor) -> Tensor:
    """Turns each row by a shift that is relative to its length, which it keeps."""
    return _unit(_unit(features) + shift).mul(torch.linalg.vector_norm(features, dim=-1)[..., None])


def _unit(features: Tensor) -> Tensor:
    return torch.nn.functional.normalize(features, dim=-1)
