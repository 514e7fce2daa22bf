"""The one training loop, and its checkpoints."""

import json
import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from kenshot.errors import SetupError

log = logging.getLogger(__name__)

WARM_UP = 0.03
SAVE_SECONDS = 30

Loss = Callable[[np.random.Generator], Tensor]
"""Draws one batch with the given generator, and gives its loss."""


@dataclass
class Progress:
    recipe: str
    step: int = 0
    scores: list[float] = field(default_factory=list)
    """Of each validation so far."""
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def record(self, score: float, module: nn.Module) -> None:
        self.scores.append(score)
        if score >= max(self.scores):
            self.best_weights = {name: value.clone() for name, value in module.state_dict().items()}


def save(path: Path, module: nn.Module, optimiser: Optimizer, progress: Progress) -> None:
    sections = {"weights": module.state_dict(), "best": progress.best_weights}
    sections |= {str(number): state for number, state in optimiser.state_dict()["state"].items()}
    tensors = {
        f"{section}/{name}": value.contiguous()
        for section, values in sections.items()
        for name, value in values.items()
    }
    partial = path.with_suffix(".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    facts = json.dumps([progress.recipe, progress.step, progress.scores])
    save_file(tensors, partial, {"progress": facts})
    partial.replace(path)


def restore(path: Path, module: nn.Module, optimiser: Optimizer, recipe: str) -> Progress:
    try:
        with safe_open(path, "pt") as file:
            progress = Progress(*json.loads(file.metadata()["progress"]))
        if progress.recipe != recipe:
            raise ValueError(f"it was made with {progress.recipe}")
        sections: dict[str, dict[str, Tensor]] = {}
        for key, value in load_file(path).items():
            section, name = key.split("/")
            sections.setdefault(section, {})[name] = value
        module.load_state_dict(sections.pop("weights"))
    except (SafetensorError, ValueError, RuntimeError) as error:
        raise SetupError(
            "other_checkpoint", f"Delete {path} to start afresh. It does not fit this run: {error}"
        ) from error
    progress.best_weights = sections.pop("best", {})
    state = {int(number): values for number, values in sections.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return progress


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
