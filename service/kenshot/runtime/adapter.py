"""Gives a user's own ONNX encoder the inputs and outputs of Kenshot's networks."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from kenshot.errors import SetupError
from kenshot.runtime.spec import EncoderSpec

_PREFIX = "own/"


def adapt(spec: EncoderSpec, target: Path) -> None:
    """The file takes floats, (pictures, 3, size, size). It has no patches to give.

    Its output is (pictures, embed_dim); or tokens, (pictures, tokens, embed_dim), of which the
    first is taken; or a map, (pictures, embed_dim, rows, columns), which is averaged.
    """
    model, pixels, output = _read(spec)
    graph = model.graph
    constants = {
        "mean": np.array(spec.mean, np.float32).reshape(1, 3, 1, 1) * 255,
        "std": np.array(spec.std, np.float32).reshape(1, 3, 1, 1) * 255,
        "first": np.array(0),
        "one_row": np.array([0, 1, -1]),
    }
    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in constants.items())
    node = helper.make_node
    before = [
        node("Transpose", ["pixels"], ["planes"], perm=[0, 3, 1, 2]),
        node("Cast", ["planes"], ["floats"], to=TensorProto.FLOAT),
        node("Sub", ["floats", "mean"], ["centred"]),
        node("Div", ["centred", "std"], ["standard"]),
        node("Cast", ["standard"], [pixels.name], to=pixels.type.tensor_type.elem_type),
    ]
    pooling = {
        3: node("Gather", [output.name, "first"], ["pooled"], axis=1),
        4: node("GlobalAveragePool", [output.name], ["pooled"]),
    }
    after = [
        pooling.get(_rank(output), node("Identity", [output.name], ["pooled"])),
        node("Cast", ["pooled"], ["pooled_floats"], to=TensorProto.FLOAT),
        node("Flatten", ["pooled_floats"], ["features"]),
        node("Reshape", ["features", "one_row"], ["as_row"]),
        node("Gather", ["as_row", "points"], ["patches"], axis=1),
    ]
    inputs = [
        helper.make_tensor_value_info("pixels", TensorProto.UINT8, [None, None, None, 3]),
        helper.make_tensor_value_info("points", TensorProto.INT64, [None]),
    ]
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        for name in ("features", "patches")
    ]
    nodes = [*before, *graph.node, *after]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, inputs, outputs, graph.initializer))
    onnx.save(model, target)


def _read(spec: EncoderSpec) -> tuple[onnx.ModelProto, onnx.ValueInfoProto, onnx.ValueInfoProto]:
    """The model, with names that cannot clash with ours, its input and the wanted output."""
    path = spec.weights_file()
    try:
        model = compose.add_prefix(onnx.load(path), _PREFIX)
    except Exception as error:  # Protobuf and ONNX each have errors of their own.
        raise SetupError("invalid_encoder", f"{path} is not an ONNX file: {error}") from error
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in weights]
    outputs = {each.name.removeprefix(_PREFIX): each for each in model.graph.output}
    if len(inputs) != 1 or not outputs:
        raise SetupError(
            "invalid_encoder",
            f"{path} has {len(inputs)} inputs. It needs one: floats, (pictures, 3, size, size).",
        )
    if (wanted := spec.output or next(iter(outputs))) not in outputs:
        raise SetupError(
            "invalid_encoder", f"{path} has no output {wanted!r}, only {', '.join(outputs)}."
        )
    return model, inputs[0], outputs[wanted]


def _rank(value: onnx.ValueInfoProto) -> int:
    return len(value.type.tensor_type.shape.dim)
