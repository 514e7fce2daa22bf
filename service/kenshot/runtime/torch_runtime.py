"""A network in torch: on a GPU in half precision, or on the CPU as the reference."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from kenshot.backbones import BACKBONES, Backbone
from kenshot.errors import SetupError
from kenshot.images.views import Pixels
from kenshot.runtime.encoding import Encoding
from kenshot.runtime.spec import OWN_ONNX, EncoderSpec

Pass = Callable[[Tensor], tuple[Tensor, Tensor]]


def backbone_of(spec: EncoderSpec) -> Backbone:
    if spec.network not in BACKBONES:
        raise SetupError(
            "invalid_manifest",
            f"The network {spec.network!r} is not one of {', '.join([*BACKBONES, OWN_ONNX])}.",
        )
    return BACKBONES[spec.network]


def load_backbone(spec: EncoderSpec) -> nn.Module:
    network = backbone_of(spec)(load_file(spec.weights_file()), spec.sizes)
    return network.eval().requires_grad_(False)


class TorchRuntime:
    """To be called from one thread at a time, since its buffers are reused."""

    def __init__(
        self, network: nn.Module, device: str = "cpu", dtype: torch.dtype = torch.float32
    ) -> None:
        self._device = torch.device(device)
        self._network = network.to(self._device, dtype)
        self._passes: dict[tuple[int, ...], tuple[Tensor, Pass]] = {}
        # Passes run one at a time and their outputs are copied at once, so they can share memory.
        self._memory = torch.cuda.graph_pool_handle() if self._device.type == "cuda" else None

    @torch.inference_mode()
    def encode(self, pictures: list[Pixels], patch_count: int) -> list[Encoding]:
        count = len(pictures)
        # Batches are padded to a power of two, so that a few recorded passes serve them all.
        shape = 1 << (count - 1).bit_length(), *pictures[0].shape[:2], patch_count
        if shape not in self._passes:
            self._passes[shape] = self._prepare_pass(*shape)
        staging, run = self._passes[shape]
        np.stack(pictures, out=staging.numpy()[:count])
        return list(map(Encoding, *(part[:count].float().cpu().numpy() for part in run(staging))))

    def _prepare_pass(
        self, count: int, height: int, width: int, patch_count: int
    ) -> tuple[Tensor, Pass]:
        on_gpu = self._device.type == "cuda"
        staging = torch.zeros((count, height, width, 3), dtype=torch.uint8, pin_memory=on_gpu)
        points = torch.arange(patch_count, device=self._device)

        def run(pixels: Tensor) -> tuple[Tensor, Tensor]:
            features, patches = self._network(pixels, points)
            return features, patches

        return staging, _Recorded(run, staging.to(self._device), self._memory) if on_gpu else run


class _Recorded:
    """A pass as a CUDA graph: one launch in place of hundreds."""

    def __init__(self, run: Pass, pixels: Tensor, memory: Any) -> None:
        # The graph reads these tensors, and those that `run` holds, by their addresses.
        self._run, self._pixels = run, pixels
        run(pixels)  # Kernels are chosen and loaded on first use, which cannot be recorded.
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, memory, capture_error_mode="thread_local"):
            self._outputs = run(pixels)

    def __call__(self, staging: Tensor) -> tuple[Tensor, Tensor]:
        self._pixels.copy_(staging, non_blocking=True)
        self._graph.replay()
        return self._outputs
