"""Chooses where and how the network runs."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

import torch

from kenshot.errors import SetupError
from kenshot.runtime.encoding import MIN_AGREEMENT, Runtime, agreement, probe_features
from kenshot.runtime.spec import AS_GIVEN, EncoderSpec
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]
GpuRuntime = Literal["torch", "onnxruntime"]
T = TypeVar("T")


@dataclass(frozen=True)
class Placement:
    device: str
    runtime: str
    precision: str
    graphs: Mapping[str, Path] = field(default_factory=dict)
    """By encoder, on a CPU: the graph that each worker runs."""
    runtimes: Mapping[str, Runtime] = field(default_factory=dict)
    """By encoder, on a GPU: the runtime here that takes the workers' pixels in batches."""


def place(
    specs: Sequence[EncoderSpec], device: Device, gpu_runtime: GpuRuntime, cache_dir: Path
) -> Placement:
    def start() -> dict[str, Runtime]:
        return {spec.name: _on_gpu(spec, gpu_runtime, cache_dir) for spec in specs}

    if runtimes := _try_gpu(device, start):
        if any(spec.is_own_onnx for spec in specs):
            return Placement("cuda", "onnxruntime", AS_GIVEN, runtimes=runtimes)
        return Placement("cuda", gpu_runtime, "fp16", runtimes=runtimes)
    from kenshot.runtime.graphs import Graphs  # Needs ONNX Runtime, which a GPU does not.

    chosen = {spec.name: Graphs(spec, cache_dir).fastest_on_cpu() for spec in specs}
    precisions = ", ".join(dict.fromkeys(precision for precision, _ in chosen.values()))
    return Placement("cpu", "onnxruntime", precisions, {name: x[1] for name, x in chosen.items()})


def torch_device(device: Device) -> str:
    """For work in torch alone."""
    return _try_gpu(device, lambda: "cuda") or "cpu"


def _try_gpu(device: Device, start: Callable[[], T]) -> T | None:
    """None if the CPU is to be used."""
    if device == "cpu":
        return None
    try:
        if torch.version.cuda is None:
            raise SetupError("no_gpu", "this is torch's CPU build.")
        # `cuda.is_available()` is true also of a card that is too old for torch's kernels.
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).sum().item()
        return start()
    except Exception as error:  # Drivers and their libraries fail in many ways.
        if device == "cuda":
            raise SetupError("no_gpu", f"The device cuda does not work: {error}") from error
        log.info("Not using a GPU: %s", error)
        return None


def _on_gpu(spec: EncoderSpec, name: GpuRuntime, cache_dir: Path) -> Runtime:
    if spec.is_own_onnx:
        return _in_onnx_runtime(spec, cache_dir)
    backbone = load_backbone(spec)
    reference = probe_features(TorchRuntime(backbone), spec.size)
    is_torch = name == "torch"
    runtime = (
        TorchRuntime(backbone, "cuda", torch.float16)
        if is_torch
        else _in_onnx_runtime(spec, cache_dir)
    )
    if (cosine := agreement(probe_features(runtime, spec.size), reference)) < MIN_AGREEMENT:
        raise SetupError("no_gpu", f"its features have a cosine of {cosine:.3f} to the CPU's.")
    return runtime


def _in_onnx_runtime(spec: EncoderSpec, cache_dir: Path) -> Runtime:
    from kenshot.runtime.graphs import Graphs
    from kenshot.runtime.onnx_runtime import CUDA, OnnxRuntime

    graphs = Graphs(spec, cache_dir)
    return OnnxRuntime(graphs.own(CUDA) if spec.is_own_onnx else graphs.for_gpu(), CUDA)
