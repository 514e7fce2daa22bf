"""Chooses where and how the network runs."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch

from kenshot.errors import SetupError
from kenshot.runtime.encoding import Runtime
from kenshot.runtime.probes import MIN_AGREEMENT, agreement, probe_features
from kenshot.runtime.spec import EncoderSpec
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone

log = logging.getLogger(__name__)

Device = Literal["auto", "cpu", "cuda"]
GpuRuntime = Literal["torch", "onnxruntime"]


@dataclass(frozen=True)
class Placement:
    device: str
    runtime: str
    precision: str
    engine: Path | Runtime
    """A graph that each worker runs, or a runtime here that takes their pixels in batches."""


def place(spec: EncoderSpec, device: Device, gpu_runtime: GpuRuntime, cache_dir: Path) -> Placement:
    if device != "cpu":
        try:
            return _on_gpu(spec, gpu_runtime, cache_dir)
        except Exception as error:  # Drivers and their libraries fail in many ways.
            if device == "cuda":
                raise SetupError("no_gpu", f"The device cuda does not work: {error}") from error
            log.info("Not using a GPU: %s", error)
    from kenshot.runtime.graphs import Graphs  # Needs ONNX Runtime, which a GPU does not.

    if spec.is_own_onnx:
        return Placement("cpu", "onnxruntime", "as given", Graphs(spec, cache_dir).own())
    return Placement("cpu", "onnxruntime", *Graphs(spec, cache_dir).fastest_on_cpu())


def _on_gpu(spec: EncoderSpec, name: GpuRuntime, cache_dir: Path) -> Placement:
    if torch.version.cuda is None:
        raise SetupError("no_gpu", "this is torch's CPU build.")
    torch.zeros(1, device="cuda")  # Raises with the driver's own reason.
    if spec.is_own_onnx:
        return _own_on_gpu(spec, cache_dir)
    network, size = load_backbone(spec), spec.query_view.size
    reference = probe_features(TorchRuntime(network), size)
    runtime: Runtime
    if name == "torch":
        runtime = TorchRuntime(network, "cuda", torch.float16)
    else:
        from kenshot.runtime.graphs import Graphs
        from kenshot.runtime.onnx_runtime import CUDA, OnnxRuntime

        runtime = OnnxRuntime(Graphs(spec, cache_dir).graph("fp16"), CUDA)
    if (cosine := agreement(probe_features(runtime, size), reference)) < MIN_AGREEMENT:
        raise SetupError("no_gpu", f"its features have a cosine of {cosine:.3f} to the CPU's.")
    return Placement("cuda", name, "fp16", runtime)


def _own_on_gpu(spec: EncoderSpec, cache_dir: Path) -> Placement:
    from kenshot.runtime.graphs import Graphs
    from kenshot.runtime.onnx_runtime import CUDA, OnnxRuntime

    runtime = OnnxRuntime(Graphs(spec, cache_dir).own(CUDA), CUDA)
    return Placement("cuda", "onnxruntime", "as given", runtime)
