"""From a torch network to ONNX files. A program, which `graphs` runs with one call on its input."""

import logging
import pickle
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from kenshot.runtime.spec import EncoderSpec

OPSET = 23  # The first with attention as one operator.
_SMOOTHING_PICTURES = 8


def export(spec: EncoderSpec, target: Path, half: bool) -> None:
    import numpy as np
    import torch

    from kenshot.runtime.encoding import PROBES, draw_probe
    from kenshot.runtime.smoothing import smooth
    from kenshot.runtime.torch_runtime import load_backbone

    network, size = load_backbone(spec), spec.query_view.size
    if not half:  # On other pictures than those that will check the result.
        pictures = [draw_probe(PROBES + number, size) for number in range(_SMOOTHING_PICTURES)]
        smooth(network, torch.from_numpy(np.stack(pictures)))
    dynamic = torch.export.Dim.DYNAMIC
    side = dynamic if spec.scans or len(spec.sizes) > 1 else torch.export.Dim.STATIC
    torch.onnx.export(
        network.half() if half else network,
        (torch.zeros((2, size, size, 3), dtype=torch.uint8), torch.arange(3)),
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
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(source)
    spared = [
        # A product of two matrices is rewritten under another name before it is quantised.
        f"{node.name}_MatMul" if node.op_type == "Gemm" else node.name
        for node in model.graph.node
        for entry in node.metadata_props
        if entry.key == "pkg.torch.onnx.name_scopes"
        and any(repr(layer) in entry.value for layer in full_precision)
    ]
    quantize_dynamic(
        model,
        target,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=bits == 7,
        nodes_to_exclude=spared,
    )


def pack(source: Path, target: Path, weights: str) -> None:
    """Saves the graph optimised, and beside it its weights as this processor's kernels want them.

    Every session then maps that one file, so the workers share it in memory and in the cache.
    On another processor, ONNX Runtime sees that the layout differs, and packs its own.
    """
    import onnxruntime

    from kenshot.runtime.onnx_runtime import CPU

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", weights
    )
    options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    onnxruntime.InferenceSession(source, options, [CPU])


if __name__ == "__main__":
    # The tools print advice that is meant for the network's author.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    name, arguments = pickle.load(sys.stdin.buffer)
    globals()[name](*arguments)
