"""A model's scorers, put to work on features that carry names. It fetches the patches they want."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

import kenshot.scorers
from kenshot.errors import InvalidError, SetupError
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.runtime.encoding import Encoding, Floats
from kenshot.runtime.text import no_words
from kenshot.scorers.decision import Reason, Scores
from kenshot.scorers.examiner import NO_SUPPORT
from kenshot.scorers.fixed_view import LEAST_OVERLAP, is_fixed_view
from kenshot.scorers.inputs import Asking, Queries, answered
from kenshot.scorers.scorer import Scorer
from kenshot.tagging.answers import DEFAULT_TOP_K, Answer, Candidate, Tag
from kenshot.tagging.examples import Examples, PatchReader, PreparedEpisode
from kenshot.tagging.manifest import Manifest, StageSpec
from kenshot.tagging.weights import load_scorer, weights_file

T = TypeVar("T")

BATCH = 128
"""The most queries that are scored at once, which bounds the memory."""
IN_PLACE = -1
"""The stage that inspects a fixed view's queries, ahead of the scorer's own."""
_MOST_TAGS = 40
_REASONS = [reason.name.lower() for reason in Reason]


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
        self.manifest, self.device = manifest, device
        if (inspector := manifest.inspector) and inspector not in scorers:  # Others lean on it.
            scorers = {**scorers, inspector: load_scorer(manifest, inspector)}
        self.scorers = {name: scorer.to(device).eval() for name, scorer in scorers.items()}
        self.default_scorer = next(iter(scorers))
        self._stages = {name: manifest.stages_of(name) for name in scorers}

    @classmethod
    def load(cls, manifest: Manifest, device: str = "cpu") -> Self:
        if not manifest.scorers:
            raise SetupError(
                "invalid_manifest",
                f"The model {manifest.name} has no scorer yet. Fit one with `kenshot train`.",
            )
        return cls(manifest, {x: load_scorer(manifest, x) for x in manifest.scorers}, device)

    @functools.cached_property
    def digest(self) -> str:
        """Equal for models whose prepared episodes can be exchanged."""
        manifest = self.manifest
        halves = filter(None, [*manifest.encoders, manifest.text])
        facts = [each.fingerprint for each in halves], manifest.scorers
        code = sorted(Path(kenshot.scorers.__file__).parent.rglob("*.py"))
        weights = [weights_file(manifest, x) for x in self.scorers]
        contents = [repr(facts).encode(), *(file.read_bytes() for file in code + weights)]
        return hashlib.sha256(b"".join(contents)).hexdigest()[:16]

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
            return PreparedEpisode(scorer, (), (), (), multi_label=examples.multi_label)
        if examples.descriptions and not self.reads_words(scorer):
            raise no_words(self.manifest.name)
        supports, examiners = examples.as_supports(self.device), self.scorer(scorer).examiners
        works = (x.prepare(supports) for x in (examiners if examples.is_plain else examiners[-1:]))
        prepared = tuple(self._fetching(work, examples.patches) for work in works)
        view = None
        if (inspector := self.manifest.inspector) and self.fixed_view(scorer, examples):
            works = (x.prepare(supports) for x in self.scorer(inspector).examiners)
            view = tuple(self._fetching(work, examples.patches) for work in works)
        ids = tuple(examples.ids)
        return PreparedEpisode(scorer, labels, ids, prepared, view, examples.multi_label)

    @_inference()
    def fixed_view(self, scorer: str, examples: Examples) -> bool:
        """Whether the supports show one view, and the scorer has its queries inspected for that."""
        can_tell = examples.label_names and examples.patches and not examples.descriptions
        if not (can_tell and self.manifest.scorers[scorer].fixed_view):
            return False
        supports, width = examples.as_supports(self.device), self.manifest.encoders[0].embed_dim
        work = is_fixed_view(supports.features[:, 0, :width], supports.labels)
        return self._fetching(work, examples.patches)

    def reads_words(self, scorer: str) -> bool:
        return self.scorer(scorer).reads_words

    def aligns(self, episode: PreparedEpisode, stage: int) -> bool:
        """Whether that stage needs the supports' patches."""
        return stage == IN_PLACE or self.scorer(episode.scorer).aligns

    def patch_size(self, episode: PreparedEpisode) -> int | None:
        """The side of the square whose patches a query has to bring, if it has to."""
        first = self._scorer_of(episode, IN_PLACE if episode.fixed_view else 0)
        if (method := self.scorer(first).examiners[0].method).aligns:
            return method.patch_size or self.manifest.encoders[0].size
        return None

    def turns(
        self, episode: PreparedEpisode, answers: Sequence[Answer | None], may_reject_early: bool
    ) -> Iterator[tuple[int, list[int]]]:
        """Each stage in turn, and the queries that come to it: those that have no answer yet."""
        stages = list(range(len(self._stages[episode.scorer])))
        stages = stages[-1:] if episode.needs_last_stage else stages
        if episode.fixed_view:  # After that, a glance would save nothing.
            stages, may_reject_early = [IN_PLACE, *stages], False
        for stage in stages:
            rows = [row for row, answer in enumerate(answers) if answer is None]
            if rows and (may_reject_early or not self._spec(episode, stage).only_rejects):
                yield stage, rows

    async def answer_picture(
        self,
        episode: PreparedEpisode,
        picture: Picture,
        encoder: Encoder,
        score: Callable[[int, Encoding], Awaitable[Answer | None]],
        with_copy: bool = False,
        may_reject_early: bool = True,
    ) -> tuple[Answer, Encoding]:
        """It is encoded only as far as its stages need. score: calls `answer_in_stage` for it"""
        turns = self.turns(episode, [None], may_reject_early)
        looks = {stage: self._spec(episode, stage).looks for stage, _ in turns}
        needed = [look for own in looks.values() for look in own]
        query = encoder.query(picture, needed, self.patch_size(episode), with_copy)
        answers: list[Answer | None] = [None]
        for stage, _ in self.turns(episode, answers, may_reject_early):
            answers[0] = await score(stage, encoding := await query.seen_in(looks[stage]))
        return _settled(answers)[0], encoding

    def answer(
        self,
        episode: PreparedEpisode,
        queries: Sequence[Encoding],
        top_k: int = DEFAULT_TOP_K,
        support_patches: PatchReader | None = None,
        query_patches: PatchReader | None = None,
    ) -> list[Answer]:
        """Of queries that are encoded already. The gates decide as if they were not.

        A stored picture was seen only at each encoder's own size, which stands for any other.
        """
        if not (query_patches or all(query.patches.size for query in queries)):
            episode = replace(episode, fixed_view=None)
        size, columns = self.patch_size(episode), self.manifest.stored_columns
        if are_stored := any(len(query.features) < len(columns) for query in queries):
            queries = [query._replace(features=query.features[columns]) for query in queries]
        answers: list[Answer | None] = [None] * len(queries)
        for stage, rows in self.turns(episode, answers, not are_stored):
            for batch in np.array_split(rows, len(rows) if size else len(rows) // BATCH + 1):
                own = [queries[row] for row in batch]
                if size and query_patches and self.aligns(episode, stage):
                    own = [own[0]._replace(patches=query_patches(batch.tolist(), size)[0])]
                given = self.answer_in_stage(episode, stage, own, top_k, support_patches)
                for row, answer in zip(batch, given, strict=True):
                    answers[row] = answer
        return _settled(answers)

    @_inference()
    def answer_in_stage(
        self,
        episode: PreparedEpisode,
        stage: int,
        queries: Sequence[Encoding],
        top_k: int = DEFAULT_TOP_K,
        support_patches: PatchReader | None = None,
    ) -> list[Answer | None]:
        """None for a query that is passed on. Only the features of that stage's looks are read."""
        scorer, count = self.scorer(self._scorer_of(episode, stage)), len(episode.labels)
        encoders = tuple(self._spec(episode, stage).encoders)
        prepared = episode.fixed_view if stage == IN_PLACE else episode.by_examiner
        if prepared is None:  # The episode has changed, and is a fixed view no more.
            return [None] * len(queries)
        if not count:
            tags = () if episode.multi_label else None
            return [Answer((), None, 1.0, _REASONS[0], encoders, (), stage, tags)] * len(queries)
        features = self._tensor(np.array([query.features for query in queries]))
        patches = self._tensor(np.array([query.patches for query in queries]))
        batch, multi_label = Queries(features, patches), episode.multi_label
        work = scorer.examine(stage, prepared, batch, multi_label)
        ranked = min(count, max(top_k, _MOST_TAGS * multi_label))
        evidence = self._fetching(work, support_patches)
        scores = scorer.stages[stage].decide(evidence, ranked, multi_label)
        if stage == IN_PLACE and evidence.opinion and evidence.opinion.heat:
            scores = scores._replace(passes_on=evidence.opinion.heat.overlap < LEAST_OVERLAP)
        rows = (Scores(*row) for row in zip(*(field.tolist() for field in scores), strict=True))
        return [None if x.passes_on else _named(x, episode, top_k, encoders, stage) for x in rows]

    @_inference()
    def embed(self, scorer: str, features: Floats) -> Floats:
        """As the scorer's last stage sees pictures. result: (pictures, embed_dim), of length 1"""
        embeddings = self.scorer(scorer).examiners[-1].embedding(self._tensor(features))
        return torch.nn.functional.normalize(embeddings, dim=-1).cpu().numpy()

    def warm_up(self) -> None:
        """Torch loads its CUDA solvers on first use, and fails if two threads come at once."""
        features = np.random.default_rng(0).random((4, *self.manifest.support_shape), np.float32)
        for name, scorer in self.scorers.items():
            if not scorer.aligns:
                prepared = self.prepare(name, Examples(list("abcd"), list("aabb"), features))
                self.answer(prepared, [Encoding(features[0, 0])])

    def _scorer_of(self, episode: PreparedEpisode, stage: int) -> str:
        return (self.manifest.inspector if stage == IN_PLACE else None) or episode.scorer

    def _spec(self, episode: PreparedEpisode, stage: int) -> StageSpec:
        return self._stages[self._scorer_of(episode, stage)][stage]

    def _fetching(self, work: Asking[T], read: PatchReader | None) -> T:
        def fetch(rows: Sequence[int], size: int | None) -> list[Tensor]:
            if read is None:
                raise TypeError("this scorer needs the supports' patches")
            return list(map(self._tensor, read(rows, size or self.manifest.encoders[0].size)))

        return answered(work, fetch)

    def _tensor(self, values: Floats) -> Tensor:
        return torch.from_numpy(values).to(self.device)


def _settled(answers: Sequence[Answer | None]) -> list[Answer]:
    """The last stage passes nothing on, so none is lost."""
    return [answer for answer in answers if answer]


def _named(
    scores: Any, episode: PreparedEpisode, top_k: int, encoders: tuple[str, ...], stage: int
) -> Answer:
    """scores: one query's `Scores`, as plain numbers"""
    labels, tags = [episode.labels[number] for number in scores.labels], None
    ids = [None if row == NO_SUPPORT else episode.support_ids[row] for row in scores.supports]
    ranked = zip(labels[:top_k], scores.probabilities, ids, strict=False)
    candidates = tuple(Candidate(label=x, probability=p, support_id=y) for x, p, y in ranked)
    if episode.multi_label:
        pairs = zip(labels, [scores.unknown_score, *scores.tag_scores[1:]], strict=True)
        tags = tuple(Tag(label=label, unknown_score=score) for label, score in pairs)
    distance = None if math.isnan(scores.distance) else scores.distance
    reason, heat = _REASONS[scores.reason], tuple(scores.heat)
    return Answer(candidates, distance, scores.unknown_score, reason, encoders, heat, stage, tags)
