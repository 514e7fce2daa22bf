"""Writes the folders that `kenshot serve --model` takes."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import nn

from kenshot.tagging.manifest import MANIFEST, MODEL_STORE, Manifest, shipped_models

ENCODER_WEIGHTS = "encoder.safetensors"
SNATCHER = {"kind": "snatcher", "description": "SnaTCHer on features whitened by the episode."}

Entries = Mapping[str, Any]


def copy_model(model: str, folder: Path) -> Manifest:
    """A model under the folder's name. One without scorers gets `snatcher`."""
    manifest = Manifest.find(model)
    source = MODEL_STORE / model if model in shipped_models() else Path(model)
    entries = json.loads((source / MANIFEST).read_bytes())
    if source.resolve() != folder.resolve():
        entries["name"] = folder.resolve().name
        entries["description"] = f"{manifest.name}, with scorers fitted to other pictures."
        folder.mkdir(parents=True, exist_ok=True)
        for file in source.iterdir():
            if file.is_file() and file.suffix != ".md":  # The model card would no longer be true.
                shutil.copyfile(file, folder / file.name)
    return _write(folder, {**entries, "scorers": entries["scorers"] or {"snatcher": SNATCHER}})


def write_model(
    folder: Path, description: str, network: nn.Module, encoder: Entries, scorers: Entries
) -> Manifest:
    """A trained encoder. Its scorers have no weights yet."""
    write_weights(network, folder / ENCODER_WEIGHTS)
    entries = {
        "name": folder.resolve().name,
        "description": description,
        "encoder": {**encoder, "weights": ENCODER_WEIGHTS},
        "scorers": {**scorers, "snatcher": SNATCHER},
    }
    return _write(folder, entries)


def write_weights(module: nn.Module, path: Path) -> None:
    # Not by `save_file`, whose files only their owner can read, and so no container can.
    path.write_bytes(save({name: each.contiguous() for name, each in module.state_dict().items()}))


def _write(folder: Path, entries: Entries) -> Manifest:
    text = json.dumps(entries, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(f"{text}\n", encoding="utf-8")
    return Manifest.find(str(folder.resolve()))
