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
from torch import Tensor

import kenshot.scorers
from kenshot.errors import InvalidError, SetupError
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.scorers import METHODS
from kenshot.scorers.evidence import SOURCES
from kenshot.scorers.method import Queries, Supports
from kenshot.scorers.scorer import REASONS, Prepared, Scorer, Scores
from kenshot.scorers.statistics import COUNTER_EXAMPLE
from kenshot.tagging.answers import DEFAULT_TOP_K, NO_LABELS, UNKNOWN, Answer, Candidate
from kenshot.tagging.manifest import Manifest

_HEADER = "header"


@dataclass(frozen=True, eq=False)
class PreparedEpisode:
    scorer: str
    labels: tuple[str, ...]
    support_ids: tuple[str, ...]
    prepared: Prepared | None
    """None if it has no labels."""

    @property
    def byte_count(self) -> int:
        return sum(tensor.nbytes for group in self._groups for tensor in group)

    def to_bytes(self) -> bytes:
        keys = [[f"{g}.{n}" for n in range(len(group))] for g, group in enumerate(self._groups)]
        header = bytearray(json.dumps([self.scorer, self.labels, self.support_ids, keys]).encode())
        # Copies, because safetensors refuses tensors that share memory.
        tensors = {
            key: tensor.contiguous().clone()
            for pair in zip(keys, self._groups, strict=True)
            for key, tensor in zip(*pair, strict=True)
        }
        tensors[_HEADER] = torch.frombuffer(header, dtype=torch.uint8)
        return safetensors.torch.save(tensors)

    @classmethod
    def from_bytes(cls, data: bytes, device: str) -> Self:
        tensors = safetensors.torch.load(data)
        scorer, labels, support_ids, keys = json.loads(tensors[_HEADER].numpy().tobytes())
        groups = [[tensors[key].to(device) for key in group] for group in keys]
        return cls(scorer, tuple(labels), tuple(support_ids), Prepared.unflattened(groups))

    @property
    def _groups(self) -> list[tuple[Tensor, ...]]:
        return self.prepared.flattened() if self.prepared else []


@dataclass(frozen=True)
class Examples:
    """An episode's supports, encoded."""

    ids: Sequence[str]
    labels: Sequence[str]
    features: Floats
    """(supports, views, features)"""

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
        for name in manifest.scorers:
            scorers[name] = build_scorer(manifest, name)
            try:
                scorers[name].load_state_dict(_read_weights(manifest.weights_of(name)))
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
        digest = hashlib.sha256(
            repr([each.fingerprint for each in self.manifest.encoders]).encode()
        )
        for source in sorted(Path(kenshot.scorers.__file__).parent.rglob("*.py")):
            digest.update(source.read_bytes())
        for name, spec in self.manifest.scorers.items():
            digest.update(repr((name, spec)).encode() + self.manifest.weights_of(name).read_bytes())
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
            return PreparedEpisode(scorer, (), (), None)
        numbers = {label: number for number, label in enumerate(labels)}
        numbered = [numbers.get(label, COUNTER_EXAMPLE) for label in examples.labels]
        supports = Supports(self._tensor(examples.features), torch.tensor(numbered).to(self.device))
        prepared = self.scorer(scorer).prepare(supports)
        return PreparedEpisode(scorer, tuple(labels), tuple(examples.ids), prepared)

    @torch.inference_mode()
    def shortlist(self, episode: PreparedEpisode, query: Encoding) -> list[int]:
        """The rows of the supports whose patches `answer` needs for this query."""
        if not episode.prepared:
            return []
        method = self.scorer(episode.scorer).method
        return method.shortlist(episode.prepared.statistics, self._tensor(query.features))

    @torch.inference_mode()
    def answer(
        self,
        episode: PreparedEpisode,
        queries: Sequence[Encoding],
        top_k: int = DEFAULT_TOP_K,
        support_patches: Mapping[int, Floats] | None = None,
    ) -> list[Answer]:
        if not episode.prepared:
            return [NO_LABELS] * len(queries)
        batch = Queries(
            self._tensor(np.stack([query.features for query in queries])),
            self._tensor(np.stack([query.patches for query in queries])),
            {row: self._tensor(patches) for row, patches in (support_patches or {}).items()},
        )
        return _named(self.scorer(episode.scorer).score(episode.prepared, batch, top_k), episode)

    def warm_up(self) -> None:
        """Torch loads its CUDA solvers on first use, and fails if two threads come at once."""
        features = np.random.default_rng(0).random((4, *self.manifest.support_shape), np.float32)
        for name, scorer in self.scorers.items():
            prepared = self.prepare(name, Examples(list("abcd"), list("aabb"), features))
            if not scorer.aligns:
                self.answer(prepared, [Encoding(features[0, 0])])

    def _tensor(self, values: Floats) -> Tensor:
        return torch.from_numpy(values).to(self.device)


def build_scorer(manifest: Manifest, name: str) -> Scorer:
    """One of the manifest's scorers, without its weights."""
    try:
        spec = manifest.scorers[name]
        method = METHODS[spec.kind](manifest.support_shape[1], **spec.options)
        return Scorer(method, {source: SOURCES[source]() for source in spec.evidence})
    except (KeyError, TypeError) as error:
        raise SetupError(
            "invalid_manifest",
            f"The scorer {name!r} of {manifest.name} could not be made: {error!r}. The kinds of "
            f"scorer are {', '.join(METHODS)}, and of evidence, {', '.join(SOURCES)}.",
        ) from error


def _read_weights(path: Path) -> dict[str, Tensor]:
    weights = safetensors.torch.load_file(path)
    if any(name.startswith("method.") for name in weights):
        return weights
    # As 0.1.0's `kenshot train` wrote them.
    return {
        name if name.startswith("calibrator.") else f"method.{name.removesuffix('.features')}": each
        for name, each in weights.items()
    }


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
    rest = scores.distance.tolist(), scores.unknown_score.tolist(), reasons
    return list(map(Answer, candidates, *rest))
