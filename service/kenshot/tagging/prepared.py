"""An episode as one scorer has prepared it."""

import json
from dataclasses import dataclass
from typing import Self

import safetensors.torch
import torch

from kenshot.scorers.scorer import Prepared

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
