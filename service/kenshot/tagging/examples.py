"""An episode's pictures as the model takes them, and what it has prepared from them."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from kenshot.runtime.encoding import Floats
from kenshot.scorers.examiner import Prepared
from kenshot.scorers.inputs import COUNTER_EXAMPLE, Descriptions, Supports
from kenshot.scorers.statistics import SupportStatistics
from kenshot.tagging.answers import UNKNOWN

PatchReader = Callable[[Sequence[int], int], list[Floats]]
"""Given pictures' rows and the side of a square, their patches. It encodes them, which is slow."""


def of_rows(read: PatchReader | None, rows: Sequence[int]) -> PatchReader | None:
    return read and (lambda own, size: read([rows[n] for n in own], size))


@dataclass(frozen=True)
class Examples:
    """An episode's supports, encoded."""

    ids: Sequence[str]
    labels: Sequence[str]
    features: Floats
    """(supports, views, features)"""
    samples: Floats | None = None
    """(samples, views, features): its unlabelled pictures."""
    patches: PatchReader | None = None
    descriptions: Mapping[str, Floats] = field(default_factory=dict)
    """By label, `unknown` included: (descriptions, embed_dim). Such a label needs no support."""
    multi_label: bool = False

    @property
    def is_plain(self) -> bool:
        return not (self.descriptions or self.multi_label)

    @functools.cached_property
    def label_names(self) -> tuple[str, ...]:
        """Those with supports first."""
        pictured = set(self.labels) - {UNKNOWN}
        return *sorted(pictured), *sorted(self.descriptions.keys() - pictured - {UNKNOWN})

    def as_supports(self, device: str) -> Supports:
        numbers = {label: n for n, label in enumerate(self.label_names)} | {
            UNKNOWN: COUNTER_EXAMPLE
        }

        def numbered(labels: Iterable[str]) -> Tensor:
            return torch.tensor([numbers[each] for each in labels], dtype=torch.long, device=device)

        samples = descriptions = None
        if self.samples is not None:
            samples = torch.from_numpy(self.samples[:, 0]).to(device)
        if described := self.descriptions:
            texts = torch.from_numpy(np.concatenate(list(described.values()))).to(device)
            descriptions = Descriptions(texts, numbered(x for x in described for _ in described[x]))
        features = torch.from_numpy(self.features).to(device)
        return Supports(features, numbered(self.labels), samples, descriptions)

    def select(self, rows: Sequence[int]) -> Self:
        ids, labels = [self.ids[row] for row in rows], [self.labels[row] for row in rows]
        features, patches = self.features[list(rows)], of_rows(self.patches, rows)
        return replace(self, ids=ids, labels=labels, features=features, patches=patches)


@dataclass(frozen=True, eq=False)
class PreparedEpisode:
    scorer: str
    labels: tuple[str, ...]
    support_ids: tuple[str, ...]
    by_examiner: tuple[Prepared, ...]
    """Empty if it has no labels."""
    fixed_view: tuple[Prepared, ...] | None = None
    """The same for the scorer that inspects, if its supports show one view."""
    multi_label: bool = False

    @property
    def needs_last_stage(self) -> bool:
        """No other is fitted to descriptions, or to judging each label by itself."""
        return self.multi_label or any(each.words for each in self.by_examiner)

    @property
    def byte_count(self) -> int:
        return sum(each.nbytes for each in tree_leaves(self._tensors) if each is not None)

    @property
    def _tensors(self) -> tuple[tuple[Prepared, ...], ...]:
        return self.by_examiner, self.fixed_view or ()

    def to_bytes(self) -> bytes:
        tensors: dict[str, Tensor] = {}

        def put_aside(tensor: Tensor) -> str:
            # Cloned, because safetensors refuses tensors that share memory.
            tensors[key := str(len(tensors))] = tensor.contiguous().clone()
            return key

        names = self.scorer, self.labels, self.support_ids
        header = [*names, self.multi_label, tree_map_only(Tensor, put_aside, self._tensors)]
        text = torch.frombuffer(bytearray(json.dumps(header).encode()), dtype=torch.uint8)
        return safetensors.torch.save(tensors | {"header": text})

    @classmethod
    def from_bytes(cls, data: bytes, device: str) -> Self:
        tensors = safetensors.torch.load(data)
        scorer, labels, support_ids, multi_label, keys = json.loads(
            tensors["header"].numpy().tobytes()
        )
        whole, view = (
            tuple(Prepared(first and SupportStatistics(*first), *rest) for first, *rest in fields)
            for fields in tree_map_only(str, lambda key: tensors[key].to(device), keys)
        )
        return cls(scorer, tuple(labels), tuple(support_ids), whole, view or None, multi_label)
