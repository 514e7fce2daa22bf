"""Gathering the evidence about each of a query's candidates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.scorers.embedding import Embedding
from kenshot.scorers.inputs import Asking, PatchRequest, Queries, Supports, Tensors
from kenshot.scorers.method import Method, Opinion
from kenshot.scorers.neighbourhood import SHORTLIST, compare
from kenshot.scorers.sources.source import Case, Source
from kenshot.scorers.sources.words import NO_WORDS, Words
from kenshot.scorers.statistics import SupportStatistics

NO_SUPPORT = -1
# A fit above that of unrelated words helps a label with photos onto the shortlist.
_UNRELATED_FIT, _FIT_WEIGHT = 0.05, 5.0


class Prepared(NamedTuple):
    """All that an examiner keeps of an episode. It is never changed."""

    statistics: SupportStatistics | None
    """None if it has no supports."""
    summary: Tensors
    """The method's."""
    kept: Mapping[str, Tensors]
    """Each source's."""
    words: Tensors
    """Empty if it has no descriptions."""


class Evidence(NamedTuple):
    """The candidates are numbered as the labels are, with the counter-examples after them all."""

    closeness: Tensor
    """(queries, labels): it ranks those that are not shortlisted."""
    nearest_supports: Tensor
    """(queries, labels): rows, or `NO_SUPPORT`."""
    candidates: Tensor
    """(queries, shortlisted)"""
    columns: Tensor
    """(queries, shortlisted, columns)"""
    opinion: Opinion | None
    """Of the candidates that have photos, which come first."""

    @property
    def is_label(self) -> Tensor:
        return self.candidates < self.closeness.shape[1]


class Examiner(nn.Module):
    """A method and sources, in one embedding. Stages that have the same encoders share it."""

    is_own: Tensor
    """(columns,): whether it holds whatever the other labels are."""

    def __init__(
        self,
        embedding: Embedding,
        method: Method,
        sources: Mapping[str, Source],
        words: Words | None = None,
    ) -> None:
        super().__init__()
        self.embedding, self.method, self.sources, self.words = embedding, method, sources, words
        self.add_module("source", nn.ModuleDict(sources))
        speakers: dict[str, Source | Words] = {**sources, **({"words": words} if words else {})}
        told = {f"method.{name}": True for name in method.columns}
        told |= {f"{x}.{y}": y in each.alone for x, each in speakers.items() for y in each.columns}
        self.columns = [*told, "multi_label"]
        self.register_buffer("is_own", torch.tensor([*told.values(), True]), persistent=False)

    def prepare(self, supports: Supports) -> Asking[Prepared]:
        """For an episode of at least one label."""
        words = self.words.prepare(supports) if self.words else ()
        if not len(supports.labels):
            return Prepared(None, (), {}, words)
        supports = self.embedding.of_supports(supports)
        statistics = SupportStatistics.of(supports)
        kept = {name: source.prepare(supports, statistics) for name, source in self.sources.items()}
        summary = yield from self.method.summarise(supports, statistics)
        return Prepared(statistics, summary, kept, words)

    def examine(self, prepared: Prepared, queries: Queries, multi_label: bool) -> Asking[Evidence]:
        if self.words and prepared.words:
            evidence = yield from self._with_words(self.words, prepared, queries)
        else:
            evidence = yield from self._by_photos(prepared, queries)
        untold = len(self.columns) - evidence.columns.shape[2]
        columns = functional.pad(evidence.columns, (0, untold))
        columns[..., -1] = multi_label
        return evidence._replace(columns=columns * self.is_own if multi_label else columns)

    def _by_photos(
        self, prepared: Prepared, queries: Queries, favour: Tensor | None = None
    ) -> Asking[Evidence]:
        assert prepared.statistics
        queries = self.embedding.of_queries(queries)
        near = compare(prepared.statistics, queries.features, favour)
        if rows := self.method.shortlist(near):
            patches = yield PatchRequest(rows, self.method.patch_size)
            queries = replace(queries, support_patches=dict(zip(rows, patches, strict=True)))
        case = Case(queries, near, self.method.judge(prepared.summary, queries, near))
        told = [source.measure(prepared.kept[name], case) for name, source in self.sources.items()]
        own, met = case.opinion.columns, slice(case.opinion.logits.shape[1])
        own = near.whitened_prototypes[:, met, :0] if own is None else own
        columns = torch.cat([own, *(each[:, met] for each in told)], 2)
        is_label = near.statistics.is_label
        by_label = near.closeness[:, is_label], near.nearest_supports[:, is_label]
        return Evidence(*by_label, near.candidates[:, met], columns, case.opinion)

    def _with_words(self, words: Words, prepared: Prepared, queries: Queries) -> Asking[Evidence]:
        """Labels with photos are numbered first. Of the rest, the best fits join the shortlist."""
        fits = words.fits(prepared.words, queries.features)
        closeness, count = _FIT_WEIGHT * (fits - _UNRELATED_FIT), fits.shape[1] - 2
        nearest = torch.full_like(fits, NO_SUPPORT, dtype=torch.long)
        pictured, candidates, opinion = nearest[0, :0], nearest[:, :0], None
        columns = fits.new_zeros(len(fits), 0, len(self.columns) - len(words.columns) - 1)
        if statistics := prepared.statistics:
            pictured = torch.arange(len(statistics.shots), device=fits.device)
            pictured = pictured.where(statistics.is_label, count)
            seen = yield from self._by_photos(prepared, queries, closeness[:, pictured].relu())
            labels = slice(seen.closeness.shape[1])
            closeness[:, labels], nearest[:, labels] = seen.closeness, seen.nearest_supports
            candidates, columns, opinion = pictured[seen.candidates], seen.columns, seen.opinion
        rest = fits.index_fill(1, pictured, NO_WORDS)
        more = rest.topk(min(SHORTLIST, int((rest[0] > NO_WORDS).sum()))).indices
        candidates = torch.cat([candidates, more], 1)
        told = words.measure(prepared.words, fits, candidates)
        columns = torch.cat([functional.pad(columns, (0, 0, 0, more.shape[1])), told], 2)
        return Evidence(closeness[:, :count], nearest[:, :count], candidates, columns, opinion)
