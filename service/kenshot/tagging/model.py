"""A model's scorers, put to work on features that carry names."""

import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

import kenshot.scorers
from kenshot.errors import InvalidError, SetupError
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.scorers.registry import SCORERS
from kenshot.scorers.scorer import (
    COUNTER_EXAMPLE,
    REASONS,
    Prepared,
    Queries,
    Scorer,
    Scores,
    Supports,
)
from kenshot.tagging.answers import DEFAULT_TOP_K, NO_LABELS, UNKNOWN, Answer, Candidate
from kenshot.tagging.manifest import Manifest

_NAMES = "__names__"


@dataclass(frozen=True, eq=False)
class PreparedEpisode:
    scorer: str
    labels: tuple[str, ...]
    support_ids: tuple[str, ...]
    tensors: Prepared

    @property
    def byte_count(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors.values())

    def to_bytes(self) -> bytes:
        names = bytearray(json.dumps([self.scorer, self.labels, self.support_ids]).encode())
        # Copies, because safetensors refuses tensors that share memory.
        tensors = {name: tensor.contiguous().clone() for name, tensor in self.tensors.items()}
        return safetensors.torch.save(
            {**tensors, _NAMES: torch.frombuffer(names, dtype=torch.uint8)}
        )

    @classmethod
    def from_bytes(cls, data: bytes, device: str) -> Self:
        tensors = safetensors.torch.load(data)
        scorer, labels, support_ids = json.loads(tensors.pop(_NAMES).numpy().tobytes())
        on_device = {name: tensor.to(device) for name, tensor in tensors.items()}
        return cls(scorer, tuple(labels), tuple(support_ids), on_device)


@dataclass(frozen=True)
class Examples:
    """An episode's supports, encoded."""

    ids: Sequence[str]
    labels: Sequence[str]
    features: Floats
    """(supports, views, embed_dim)"""

    def select(self, rows: Sequence[int]) -> Self:
        ids, labels = [self.ids[row] for row in rows], [self.labels[row] for row in rows]
        return type(self)(ids, labels, self.features[list(rows)])


class Model:
    def __init__(
        self, manifest: Manifest, scorers: Mapping[str, Scorer], device: str = "cpu"
    ) -> None:
        self.manifest = manifest
        self.device = device
        self.scorers = {name: scorer.to(device).eval() for name, scorer in scorers.items()}
        self.default_scorer = next(iter(scorers))

    @classmethod
    def load(cls, manifest: Manifest, device: str = "cpu") -> Self:
        scorers = {}
        for name, spec in manifest.scorers.items():
            scorers[name] = build_scorer(manifest, name)
            try:
                scorers[name].load_state_dict(load_file(spec.weights))
            except (OSError, RuntimeError, SafetensorError) as error:
                raise SetupError(
                    "invalid_manifest",
                    f"The weights of the scorer {name!r} could not be loaded. Fit them with "
                    f"`kenshot train`. {error}",
                ) from error
        return cls(manifest, scorers, device)

    @functools.cached_property
    def digest(self) -> str:
        """Equal for models whose prepared episodes can be exchanged."""
        digest = hashlib.sha256(self.manifest.encoder.fingerprint.encode())
        for source in sorted(Path(kenshot.scorers.__file__).parent.rglob("*.py")):
            digest.update(source.read_bytes())
        for name, spec in self.manifest.scorers.items():
            digest.update(
                repr((name, spec.kind, spec.options)).encode() + spec.weights.read_bytes()
            )
        return digest.hexdigest()[:16]

    def scorer(self, name: str) -> Scorer:
        if name not in self.scorers:
            raise InvalidError(
                "unknown_scorer",
                f"The model {self.manifest.name} has no scorer {name!r}. "
                f"Choose one of {', '.join(self.scorers)}.",
            )
        return self.scorers[name]

    @torch.inference_mode()
    def prepare(self, scorer: str, examples: Examples) -> PreparedEpisode:
        labels = sorted(set(examples.labels) - {UNKNOWN})
        if not labels:
            return PreparedEpisode(scorer, (), (), {})
        numbers = {label: number for number, label in enumerate(labels)}
        numbered = [numbers.get(label, COUNTER_EXAMPLE) for label in examples.labels]
        supports = Supports(self._tensor(examples.features), torch.tensor(numbered).to(self.device))
        tensors = self.scorer(scorer).prepare(supports)
        return PreparedEpisode(scorer, tuple(labels), tuple(examples.ids), tensors)

    @torch.inference_mode()
    def shortlist(self, episode: PreparedEpisode, query: Encoding) -> list[int]:
        """The rows of the supports whose patches `answer` needs for this query."""
        if not episode.labels:
            return []
        return self.scorer(episode.scorer).shortlist(episode.tensors, self._tensor(query.features))

    @torch.inference_mode()
    def answer(
        self,
        episode: PreparedEpisode,
        queries: Sequence[Encoding],
        top_k: int = DEFAULT_TOP_K,
        support_patches: Mapping[int, Floats] | None = None,
    ) -> list[Answer]:
        if not episode.labels:
            return [NO_LABELS] * len(queries)
        batch = Queries(
            self._tensor(np.stack([query.features for query in queries])),
            self._tensor(np.stack([query.patches for query in queries])),
            {row: self._tensor(patches) for row, patches in (support_patches or {}).items()},
        )
        return _named(self.scorer(episode.scorer).score(episode.tensors, batch, top_k), episode)

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.from_numpy(values).to(self.device)


def build_scorer(manifest: Manifest, name: str) -> Scorer:
    """One of the manifest's scorers, without its weights."""
    try:
        spec = manifest.scorers[name]
        return SCORERS[spec.kind](manifest.encoder.embed_dim, **spec.options)
    except (KeyError, TypeError) as error:
        raise SetupError(
            "invalid_manifest",
            f"The scorer {name!r} of {manifest.name} could not be made: {error!r}. "
            f"The kinds of scorer are {', '.join(SCORERS)}.",
        ) from error


def _named(scores: Scores, episode: PreparedEpisode) -> list[Answer]:
    rankings = scores.labels.tolist(), scores.probabilities.tolist(), scores.supports.tolist()
    candidates = [
        tuple(
            Candidate(
                label=episode.labels[label],
                probability=probability,
                support_id=episode.support_ids[row],
            )
            for label, probability, row in zip(*ranking, strict=True)
        )
        for ranking in zip(*rankings, strict=True)
    ]
    reasons = [REASONS[reason] for reason in scores.reason.tolist()]
    verdicts = scores.distance.tolist(), scores.unknown_score.tolist(), reasons
    return list(map(Answer, candidates, *verdicts))
