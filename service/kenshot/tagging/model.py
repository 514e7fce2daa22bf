"""A model's scorers, put to work on features that carry names."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

import kenshot.scorers
from kenshot.errors import InvalidError, SetupError
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.scorers import METHODS
from kenshot.scorers.embedding import Embedding, Part
from kenshot.scorers.evidence import SOURCES
from kenshot.scorers.exits import REASONS, GlanceExit
from kenshot.scorers.fixed_view import FixedView
from kenshot.scorers.inspection import PATCH_SIZE
from kenshot.scorers.method import Queries, Supports
from kenshot.scorers.scorer import Prepared, Scorer, Scores, Stage, Step
from kenshot.scorers.statistics import COUNTER_EXAMPLE, SupportStatistics
from kenshot.tagging.answers import DEFAULT_TOP_K, UNKNOWN, Answer, Candidate
from kenshot.tagging.manifest import Manifest

_HEADER = "header"

PatchReader = Callable[[Sequence[int], int], list[Floats]]
"""Given pictures' rows and the side of a square, their patches. It encodes them, which is slow."""


def no_patches(rows: Sequence[int], size: int) -> list[Floats]:
    raise InvalidError(
        "unsupported_scorer",
        "This scorer needs the supports' patches, which only an episode in the service can give. "
        "Measure it with an episode's report, or with tuning on validation pictures.",
    )


@dataclass(frozen=True, eq=False)
class PreparedEpisode:
    scorer: str
    labels: tuple[str, ...]
    support_ids: tuple[str, ...]
    stages: tuple[Prepared, ...]
    """Empty if it has no labels."""
    fixed_view: FixedView | None = None
    may_glance: bool = True

    def for_regions(self) -> Self:
        """One that is cut out shows no fixed view, and has passed a look at its heat already."""
        return replace(self, fixed_view=None, may_glance=False)

    @property
    def byte_count(self) -> int:
        return sum(tensor.nbytes for tensor in tree_leaves(self._tensors))

    @property
    def _tensors(self) -> tuple[tuple[Prepared, ...], tuple[Tensor, ...]]:
        return self.stages, self.fixed_view or ()

    def to_bytes(self) -> bytes:
        tensors: dict[str, Tensor] = {}

        def put_aside(tensor: Tensor) -> str:
            # A copy, because safetensors refuses tensors that share memory.
            tensors[key := str(len(tensors))] = tensor.contiguous().clone()
            return key

        header = [self.scorer, self.labels, self.support_ids, tree_map(put_aside, self._tensors)]
        tensors[_HEADER] = torch.frombuffer(
            bytearray(json.dumps(header).encode()), dtype=torch.uint8
        )
        return safetensors.torch.save(tensors)

    @classmethod
    def from_bytes(cls, data: bytes, device: str) -> Self:
        tensors = safetensors.torch.load(data)
        scorer, labels, support_ids, keys = json.loads(tensors[_HEADER].numpy().tobytes())
        fields, view = tree_map(lambda key: tensors[key].to(device), keys)
        stages = [
            Prepared(SupportStatistics(*statistics), summary, kept)
            for statistics, summary, kept in fields
        ]
        fixed_view = FixedView(*view) if view else None
        return cls(scorer, tuple(labels), tuple(support_ids), tuple(stages), fixed_view)


@dataclass(frozen=True)
class Examples:
    """An episode's supports, encoded."""

    ids: Sequence[str]
    labels: Sequence[str]
    features: Floats
    """(supports, views, features)"""
    samples: Floats | None = None
    """(samples, views, features): its unlabelled pictures."""
    patches: PatchReader = no_patches

    @functools.cached_property
    def label_names(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.labels) - {UNKNOWN}))

    @functools.cached_property
    def label_numbers(self) -> NDArray[np.int64]:
        """Each support's place in `label_names`, or `COUNTER_EXAMPLE`."""
        numbers = {label: number for number, label in enumerate(self.label_names)}
        return np.array([numbers.get(label, COUNTER_EXAMPLE) for label in self.labels], np.int64)

    def select(self, rows: Sequence[int]) -> Self:
        ids, labels = [self.ids[row] for row in rows], [self.labels[row] for row in rows]
        chosen = replace(self, ids=ids, labels=labels, features=self.features[list(rows)])
        if self.patches is no_patches:
            return chosen
        return replace(chosen, patches=lambda own, size: self.patches([rows[n] for n in own], size))


@contextlib.contextmanager
def _inference() -> Iterator[None]:
    # A new thread takes up torch's thread count only when asked for it, and until then its
    # products would use every core, and differ in their last digits.
    torch.get_num_threads()
    with torch.inference_mode():
        yield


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
        if not manifest.scorers:
            raise SetupError(
                "invalid_manifest",
                f"The model {manifest.name} has no scorer yet. Fit one with `kenshot train`.",
            )
        scorers = {}
        for name in manifest.scorers:
            scorers[name] = build_scorer(manifest, name)
            if not scorers[name].has_weights:
                continue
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
            digest.update(repr((name, spec)).encode())
            if self.scorer(name).has_weights:
                digest.update(self.manifest.weights_of(name).read_bytes())
        return digest.hexdigest()[:16]

    def scorer(self, name: str) -> Scorer:
        if name not in self.scorers:
            raise InvalidError(
                "unknown_scorer",
                f"The model {self.manifest.name} has no scorer {name!r}. "
                f"Choose one of {', '.join(self.scorers)}.",
            )
        return self.scorers[name]

    @_inference()
    def prepare(self, scorer: str, examples: Examples) -> PreparedEpisode:
        if not (labels := examples.label_names):
            return PreparedEpisode(scorer, (), (), ())
        supports = Supports(
            self._tensor(examples.features),
            self._tensor(examples.label_numbers),
            None if examples.samples is None else self._tensor(examples.samples[:, 0]),
            patches=functools.partial(self._patches, examples, size=self._aligned_size(scorer)),
        )
        stages = tuple(stage.prepare(supports) for stage in self.scorer(scorer).stages)
        view = self.fixed_view(scorer, examples)
        return PreparedEpisode(scorer, labels, tuple(examples.ids), stages, view)

    @_inference()
    def fixed_view(self, scorer: str, examples: Examples) -> FixedView | None:
        can_tell = examples.label_names and examples.patches is not no_patches
        if not (can_tell and self.manifest.scorers[scorer].fixed_view):
            return None
        embeddings = self._tensor(examples.features[:, 0, : self.manifest.encoders[0].embed_dim])
        read = functools.partial(self._patches, examples)
        return FixedView.of(embeddings, self._tensor(examples.label_numbers), read)

    def patch_size(self, episode: PreparedEpisode) -> int | None:
        """The side of the square whose patches a query has to bring, if it has to."""
        if self.scorer(episode.scorer).aligns:
            return self._aligned_size(episode.scorer)
        return PATCH_SIZE if episode.fixed_view else None

    def steps(self, episode: PreparedEpisode) -> list[Step]:
        """Those that a query goes through. A glance is left out where it could settle nothing."""
        is_trusted = all(each.trusts_gates for each in episode.stages[:1])
        can_glance = episode.may_glance and is_trusted and not episode.fixed_view
        return [x for x in self.scorer(episode.scorer).steps if can_glance or not x.is_glance]

    @_inference()
    def shortlist(self, episode: PreparedEpisode, query: Encoding) -> list[int]:
        """The rows of the supports whose patches `answer` needs for this query."""
        if not episode.labels:
            return []
        stage, prepared = self.scorer(episode.scorer).stages[0], episode.stages[0]
        embedding = stage.embedding(self._tensor(query.features))
        return stage.method.shortlist(prepared.statistics, embedding)

    def answer(
        self,
        episode: PreparedEpisode,
        queries: Sequence[Encoding],
        top_k: int = DEFAULT_TOP_K,
        support_patches: Mapping[int, Floats] | None = None,
    ) -> list[Answer]:
        """Of queries that every encoder has seen. The gates decide as if they had not.

        Stored pictures have had no glance, and begin with the step after it.
        """
        answers: dict[int, Answer] = {}
        for step in self.steps(episode):
            rows = [row for row in range(len(queries)) if row not in answers]
            if rows := [row for row in rows if _features(queries[row], step) is not None]:
                left = [queries[row] for row in rows]
                given = self.answer_in_step(episode, step, left, top_k, support_patches)
                answers |= {row: answer for row, answer in zip(rows, given, strict=True) if answer}
        return [answers[row] for row in range(len(queries))]

    @_inference()
    def answer_in_step(
        self,
        episode: PreparedEpisode,
        step: Step,
        queries: Sequence[Encoding],
        top_k: int = DEFAULT_TOP_K,
        support_patches: Mapping[int, Floats] | None = None,
    ) -> list[Answer | None]:
        """None for a query that is passed on. Only that step's encoders' columns are read."""
        scorer = self.scorer(episode.scorer)
        encoders = tuple(scorer.stages[step.stage].encoders)
        if not episode.labels:
            return [Answer((), None, 1.0, REASONS[0], encoders, (), step.is_glance)] * len(queries)
        prepared, rows = episode.stages[step.stage], list(range(len(queries)))
        features = self._tensor(np.array([_features(query, step) for query in queries]))
        if step.is_glance:
            rows = scorer.may_be_unrelated(prepared, features).nonzero()[:, 0].tolist()
            if not rows:
                return [None] * len(queries)
        batch = Queries(
            features[rows] if len(rows) < len(queries) else features,
            self._tensor(np.array([queries[row].patches for row in rows])),
            {row: self._tensor(patches) for row, patches in (support_patches or {}).items()},
        )
        if episode.fixed_view and batch.patches.numel():
            scores = scorer.score(step, prepared, batch, len(episode.labels))
            scores = episode.fixed_view.revise(scores, batch.patches, top_k)
        else:
            scores = scorer.score(step, prepared, batch, top_k)
        answers = dict(zip(rows, _named(scores, episode, encoders, step.is_glance), strict=True))
        return [answers.get(row) for row in range(len(queries))]

    @_inference()
    def embed(self, scorer: str, features: Floats) -> Floats:
        """As the scorer's last stage sees pictures. result: (pictures, embed_dim), of length 1"""
        embeddings = self.scorer(scorer).stages[-1].embedding(self._tensor(features))
        return torch.nn.functional.normalize(embeddings, dim=-1).cpu().numpy()

    def warm_up(self) -> None:
        """Torch loads its CUDA solvers on first use, and fails if two threads come at once."""
        features = np.random.default_rng(0).random((4, *self.manifest.support_shape), np.float32)
        for name, scorer in self.scorers.items():
            if not scorer.aligns:
                prepared = self.prepare(name, Examples(list("abcd"), list("aabb"), features))
                self.answer_in_step(prepared, scorer.steps[-1], [Encoding(features[0, 0])])

    def _aligned_size(self, scorer: str) -> int:
        return self.scorer(scorer).stages[0].method.patch_size or self.manifest.encoders[0].size

    def _patches(self, examples: Examples, rows: Sequence[int], size: int) -> list[Tensor]:
        return [self._tensor(patches) for patches in examples.patches(rows, size)]

    def _tensor(self, values: Floats | NDArray[np.int64]) -> Tensor:
        return torch.from_numpy(values).to(self.device)


def build_scorer(manifest: Manifest, name: str) -> Scorer:
    """One of the manifest's scorers, without its weights."""
    spec, parts = manifest.scorers[name], {part.name: part for part in parts_of(manifest)}

    def build_stage(encoders: Sequence[str], least_gain: float | None) -> Stage:
        embedding = Embedding([parts[each] for each in encoders], spec.conditions)
        method = METHODS[spec.kind](sum(embedding.dims), **spec.options)
        return Stage(embedding, method, sources, least_gain)

    *gated, last = manifest.stages_of(name)
    try:
        sources = {source: SOURCES[source]() for source in spec.evidence}
        stages = [*(build_stage(each, spec.gate) for each in gated), build_stage(last, None)]
    except (KeyError, TypeError) as error:
        raise SetupError(
            "invalid_manifest",
            f"The scorer {name!r} of {manifest.name} could not be made: {error!r}. The kinds of "
            f"scorer are {', '.join(METHODS)}, and of evidence, {', '.join(SOURCES)}.",
        ) from error
    glance = None if spec.glance_gate is None else GlanceExit(sources, spec.glance_gate)
    scorer = Scorer(stages, glance)
    if scorer.aligns and (len(scorer.steps) > 1 or manifest.encoders[0].is_own_onnx):
        raise SetupError(
            "invalid_manifest",
            f"The scorer {name!r} of {manifest.name} compares patches, so it can have only one "
            "stage and no glance, and its first encoder cannot be an ONNX file.",
        )
    return scorer


def parts_of(manifest: Manifest) -> Iterator[Part]:
    for spec, columns in zip(manifest.encoders, manifest.columns.values(), strict=True):
        middle = columns.start + spec.embed_dim
        palette = slice(middle, columns.stop) if spec.has_palette else None
        yield Part(spec.name, slice(columns.start, middle), palette, spec.weight)


def _read_weights(path: Path) -> dict[str, Tensor]:
    """Also as 0.1.0's `kenshot train` wrote them, with no names for the stage and the method."""

    def renamed(name: str) -> str:
        if name.startswith(("stage.", "glance.")):
            return name
        owner = "exit." if name.startswith("calibrator.") else "method."
        return f"stage.0.{owner}{name.removesuffix('.features')}"

    return {renamed(name): each for name, each in safetensors.torch.load_file(path).items()}


def _features(query: Encoding, step: Step) -> Floats | None:
    return query.glance if step.is_glance else query.features


def _named(
    scores: Scores, episode: PreparedEpisode, encoders: tuple[str, ...], is_glance: bool
) -> list[Answer | None]:
    def answer(
        labels: list[int],
        probabilities: list[float],
        rows: list[int],
        distance: float,
        unknown_score: float,
        reason: int,
        passes_on: bool,
        heat: list[float],
    ) -> Answer | None:
        if passes_on:
            return None
        candidates = tuple(
            Candidate(label=episode.labels[n], probability=p, support_id=episode.support_ids[row])
            for n, p, row in zip(labels, probabilities, rows, strict=True)
        )
        return Answer(
            candidates, distance, unknown_score, REASONS[reason], encoders, tuple(heat), is_glance
        )

    return list(map(answer, *(field.tolist() for field in scores)))
