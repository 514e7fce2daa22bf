"""A model's folder, as its manifest.json describes it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kenshot.backbones import BACKBONES
from kenshot.errors import SetupError
from kenshot.runtime.spec import OWN_ONNX, EncoderSpec

MODEL_STORE = Path(__file__).parent.parent / "model_store"
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class ScorerSpec:
    kind: str
    description: str
    weights: Path
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Manifest:
    name: str
    description: str
    encoder: EncoderSpec
    scorers: Mapping[str, ScorerSpec]
    """The first is the default."""

    @classmethod
    def find(cls, model: str) -> Self:
        """By the name of a model that ships with Kenshot, or the path of a folder."""
        folder = MODEL_STORE / model if model in shipped_models() else Path(model)
        if not (folder / MANIFEST).is_file():
            raise SetupError(
                "model_not_found",
                f"The model {model!r} is neither a folder with a {MANIFEST} nor one of "
                f"{', '.join(shipped_models())}.",
            )
        try:
            entries = json.loads((folder / MANIFEST).read_bytes())
            scorers = {
                name: ScorerSpec(
                    entry["kind"],
                    entry.get("description", ""),
                    folder / f"{name}.safetensors",
                    entry.get("options", {}),
                )
                for name, entry in entries["scorers"].items()
            }
            encoder = EncoderSpec.from_manifest(entries["encoder"], folder)
            if encoder.network not in (networks := [*BACKBONES, OWN_ONNX]):
                raise ValueError(f"its network is not one of {', '.join(networks)}")
            return cls(entries["name"], entries.get("description", ""), encoder, scorers)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise SetupError(
                "invalid_manifest", f"{folder / MANIFEST} is not a valid manifest: {fault}."
            ) from error


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in MODEL_STORE.glob(f"*/{MANIFEST}"))
