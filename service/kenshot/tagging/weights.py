"""A manifest's scorers: building one, and the file that holds its weights."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from kenshot.errors import SetupError
from kenshot.runtime.spec import Look, columns_of
from kenshot.scorers import METHODS
from kenshot.scorers.embedding import Embedding, Part
from kenshot.scorers.examiner import Examiner
from kenshot.scorers.scorer import Scorer, Stage
from kenshot.scorers.sources import SOURCES
from kenshot.scorers.sources.words import Words
from kenshot.tagging.manifest import INSPECT, MODEL_STORE, Manifest, StageSpec

INSPECTION_WEIGHTS = MODEL_STORE / "dinov2-small" / "inspect.safetensors"
"""They see only distances, and no user's pictures can fit them, so every model has the same."""


def build_scorer(manifest: Manifest, name: str) -> Scorer:
    """Without its weights."""
    spec, columns = manifest.scorers[name], columns_of(manifest.encoders)

    @functools.cache
    def examiner(*encoders: str) -> Examiner:
        parts = [part for part in parts_of(manifest) if part.name in encoders]
        embedding = Embedding(parts, spec.conditions)
        if "colour" in spec.evidence and not embedding.palette:
            raise ValueError("the evidence `colour` needs the network dinov2-palette in each stage")
        method = METHODS[spec.kind](sum(embedding.dims), **spec.options)
        if method.aligns and manifest.encoders[0].is_own_onnx:
            raise ValueError("it compares patches, which an ONNX file does not give")
        sources = {x: SOURCES[x](sum(embedding.dims)) for x in spec.evidence if x != "words"}
        readers = [x for x in parts if x.has_text and "words" in spec.evidence and not method.ranks]
        return Examiner(
            embedding, method, sources, Words(readers[0].embedding) if readers else None
        )

    def stage(own: StageSpec, is_last: bool) -> Stage:
        looks = (Look(x.name, own.encoders.get(x.name, x.size)) for x in manifest.encoders)
        read = torch.from_numpy(np.r_[*(columns[look] for look in looks)])
        return Stage(examiner(*own.encoders), read, None if is_last else own.gate, own.only_rejects)

    stages = manifest.stages_of(name)
    try:
        return Scorer(
            [examiner(*x.encoders) for x in stages], [stage(x, x is stages[-1]) for x in stages]
        )
    except (KeyError, TypeError, ValueError) as error:
        raise SetupError(
            "invalid_manifest",
            f"The scorer {name!r} of {manifest.name} could not be made: {error!r}. The kinds of "
            f"scorer are {', '.join(METHODS)}, and of evidence, {', '.join(SOURCES)}.",
        ) from error


def parts_of(manifest: Manifest) -> list[Part]:
    parts, columns = [], columns_of(manifest.encoders).values()
    for spec, own in zip(manifest.encoders, columns, strict=False):
        middle = own.start + spec.embed_dim
        palette = slice(middle, own.stop) if spec.has_palette else None
        parts.append(
            Part(spec.name, slice(own.start, middle), palette, spec.weight, bool(spec.text))
        )
    return parts


def weights_file(manifest: Manifest, name: str) -> Path:
    if manifest.scorers[name].kind == INSPECT:
        return INSPECTION_WEIGHTS
    own, lender = manifest.weights_of(name), manifest.scorers[name].weights_from
    return MODEL_STORE / lender / own.name if lender and not own.exists() else own


def load_scorer(manifest: Manifest, name: str, path: Path | None = None) -> Scorer:
    scorer, path = build_scorer(manifest, name), path or weights_file(manifest, name)
    try:
        if record_of(path).get("columns") != scorer.columns:
            raise ValueError("They were fitted to other evidence, or by another release.")
        scorer.load_state_dict(safetensors.torch.load_file(path))
    except (OSError, RuntimeError, SafetensorError, ValueError) as error:
        raise SetupError(
            "invalid_manifest",
            f"The weights of the scorer {name!r} could not be loaded. {error} Fit it again: "
            f"kenshot train PICTURES --model {manifest.folder} --out {manifest.folder}",
        ) from error
    return scorer.eval()


def save_scorer(scorer: Scorer, path: Path, record: Mapping[str, object]) -> None:
    """record: how it was fitted"""
    # Matrices are nearly all of the file, and lose nothing that matters in half precision.
    weights = {
        k: (v.half() if v.ndim > 1 else v).contiguous() for k, v in scorer.state_dict().items()
    }
    facts = {"record": json.dumps({**record, "columns": scorer.columns})}
    # Not by `save_file`, whose files only their owner can read, and so no container can.
    path.write_bytes(safetensors.torch.save(weights, facts))


def record_of(path: Path) -> dict[str, object]:
    with safe_open(path, "pt") as file:
        return dict(json.loads((file.metadata() or {}).get("record", "{}")))
