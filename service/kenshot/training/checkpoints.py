"""A run's state, as one safetensors file."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from kenshot.errors import SetupError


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
