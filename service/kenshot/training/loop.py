"""The one training loop."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from kenshot.errors import SetupError
from kenshot.training.checkpoints import Progress, restore, save

log = logging.getLogger(__name__)

WARM_UP = 0.03
SAVE_SECONDS = 30

Loss = Callable[[np.random.Generator], Tensor]
"""Draws one batch with the given generator, and gives its loss."""


@dataclass(frozen=True)
class Schedule:
    """The rate rises briefly, then falls to zero along a cosine."""

    steps: int
    learning_rate: float
    weight_decay: float = 0.0
    optimiser: Literal["adamw", "sgd"] = "adamw"
    rate_factors: Mapping[str, float] = field(default_factory=dict)
    """For the parameters whose names contain these keys."""
    validations: int = 10
    seed: int = 0

    def rate_at(self, step: int) -> float:
        rise = min(1.0, (step + 1) / (WARM_UP * self.steps))
        return self.learning_rate * rise * (1 + math.cos(math.pi * step / self.steps)) / 2

    def validates_after(self, step: int) -> bool:
        return step * self.validations // self.steps > (step - 1) * self.validations // self.steps


def train(
    module: nn.Module,
    loss: Loss,
    schedule: Schedule,
    validate: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    title: str = "Training",
) -> Progress:
    """Trains `module` on its own device, and leaves it in evaluation mode.

    It keeps the weights for which `validate` was highest, or else the last. If `checkpoint`
    exists, training goes on from there and ends as an unbroken run would have.
    """
    optimiser = _optimiser(module, schedule)
    progress = Progress(repr(schedule))
    if checkpoint and checkpoint.exists():
        progress = restore(checkpoint, module, optimiser, progress.recipe)
        log.info("%s: resuming after step %d.", title, progress.step)
    steps = range(progress.step, schedule.steps)
    saved_at = time.monotonic()
    bar = tqdm(steps, title, schedule.steps, initial=progress.step, disable=None, leave=False)
    with logging_redirect_tqdm(), bar:
        for step in bar:
            value = _take_step(module, loss, optimiser, schedule, step)
            bar.set_postfix(loss=f"{value:.3f}", refresh=False)
            progress.step = step + 1
            if validate and schedule.validates_after(progress.step):
                with torch.no_grad():
                    module.eval()
                    progress.record(score := validate(), module)
                log.info("%s: step %d, loss %.3f, held out %.4f", title, step + 1, value, score)
            is_due = time.monotonic() - saved_at > SAVE_SECONDS or progress.step == schedule.steps
            if checkpoint and is_due:
                save(checkpoint, module, optimiser, progress)
                saved_at = time.monotonic()
    if progress.best_weights:
        module.load_state_dict(progress.best_weights)
    module.eval()
    return progress


def _take_step(
    module: nn.Module, loss: Loss, optimiser: torch.optim.Optimizer, schedule: Schedule, step: int
) -> float:
    # Seeded by the step, so that a checkpoint needs no generator's state.
    random = np.random.default_rng([schedule.seed, step])
    torch.manual_seed(int(random.integers(1 << 62)))
    for group in optimiser.param_groups:
        group["lr"] = schedule.rate_at(step) * group["factor"]
    module.train()
    optimiser.zero_grad()
    value = loss(random)
    if not value.isfinite():
        raise SetupError(
            "training_diverged",
            f"The loss is {value.item()} at step {step + 1}. Train with a lower learning rate.",
        )
    torch.autograd.backward(value)
    optimiser.step()
    return value.item()


def _optimiser(module: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    def group(name: str, parameter: Tensor) -> dict[str, object]:
        factors = (factor for part, factor in schedule.rate_factors.items() if part in name)
        # Decay would drag scales, thresholds and biases away from what they have to be.
        decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
        return {"params": [parameter], "factor": next(factors, 1.0), "weight_decay": decay}

    groups = [group(*named) for named in module.named_parameters()]
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, nesterov=True)
    return torch.optim.AdamW(groups)
