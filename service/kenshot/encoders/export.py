"""From a torch network to ONNX files."""

import contextlib
import logging
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import nn

OPSET = 23  # The first with attention as one operator.


def export(network: nn.Module, sizes: Sequence[int], target: Path) -> None:
    dynamic = torch.export.Dim.DYNAMIC
    side = dynamic if len(sizes) > 1 else torch.export.Dim.STATIC
    example = torch.zeros((2, sizes[0], sizes[0], 3), dtype=torch.uint8), torch.arange(3)
    with _quiet():
        torch.onnx.export(
            network,
            example,
            target,
            input_names=["pixels", "points"],
            output_names=["features", "patches"],
            dynamic_shapes=({0: dynamic, 1: side, 2: side}, {0: dynamic}),
            opset_version=OPSET,
            external_data=False,
            verbose=False,
        )


def quantise(source: Path, target: Path, bits: int, full_precision: Sequence[str]) -> None:
    """Weights of 8 bits, or of 7, whose products cannot saturate on a CPU without VNNI."""
    model = onnx.load(source)
    spared = [
        node.name
        for node in model.graph.node
        for entry in node.metadata_props
        if entry.key == "pkg.torch.onnx.name_scopes"
        and any(repr(layer) in entry.value for layer in full_precision)
    ]
    with _quiet():
        quantize_dynamic(
            model,
            target,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=bits == 7,
            nodes_to_exclude=spared,
        )


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Both tools print advice that is meant for the network's author."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
