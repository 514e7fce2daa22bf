import json

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import TensorProto, helper

from kenshot.cli.main import main
from kenshot.errors import SetupError
from kenshot.runtime.devices import place
from kenshot.runtime.onnx_runtime import OnnxRuntime
from kenshot.tagging.manifest import Manifest
from tests.encoded import THINGS
from tests.pictures import jpeg, zipped


@pytest.fixture
def model_folder(tmp_path):
    """An encoder that gives a picture's 4 × 4 thumbnail: flat, as tokens and as a map."""
    nodes = [
        helper.make_node("AveragePool", ["pixels"], ["map"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["map"], ["features"]),
        helper.make_node("Constant", [], ["shape"], value_ints=[0, 3, 16]),
        helper.make_node("Reshape", ["map", "shape"], ["tokens"]),
    ]
    shapes = {"features": [1, 48], "tokens": [1, 3, 16], "map": [1, 3, 4, 4]}
    pixels, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in ({"pixels": [1, 3, 32, 32]} | shapes).items()
    )
    graph = helper.make_graph(nodes, "thumbnail", [pixels], outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, tmp_path / "encoder.onnx")

    def with_manifest(**changes):
        encoder = {"network": "onnx", "weights": "encoder.onnx", "width": 48, "size": 32} | changes
        manifest = {"name": "own", "encoder": encoder, "scorers": {}}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        return tmp_path

    return with_manifest


def graph_of(folder):
    return place(Manifest.find(str(folder)).encoders, "cpu", "torch", folder / "cache").graphs[
        "own"
    ]


@pytest.mark.parametrize(
    ("output", "expected"),
    [(None, np.repeat([2, -2, -0.6], 16)), ("tokens", [2] * 16), ("map", [2, -2, -0.6])],
)
def test_pixels_are_standardised_and_any_kind_of_output_is_pooled(model_folder, output, expected):
    scaling = {"mean": [0.5, 0.5, 0.5], "deviation": [0.25, 0.25, 0.5]}
    runtime = OnnxRuntime(graph_of(model_folder(output=output, width=len(expected), **scaling)))
    (encoding,) = runtime.encode([np.full((32, 32, 3), (255, 0, 51), np.uint8)], 0)
    np.testing.assert_allclose(encoding.features, expected, atol=1e-5)
    assert len(encoding.patches) == 0


def test_another_reading_of_the_same_file_has_another_fingerprint(model_folder):
    changes = {}, {"mean": [0, 0, 0]}, {"output": "map"}
    assert (
        len({Manifest.find(str(model_folder(**x))).encoders[0].fingerprint for x in changes}) == 3
    )


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"width": 50}, "gives 48"),
        ({"size": 64}, r"does not run on floats of \(1, 3, 64, 64\)"),
        ({"output": "logits"}, "only features, tokens, map"),
        ({"weights": "lost.onnx"}, "is missing"),
        ({"weights": "manifest.json"}, "not an ONNX file"),
        ({"deviation": [1, 0, 1]}, "no deviation of 0"),
        ({"std": [1, 1, 1]}, "encoder.std: Extra inputs"),
        ({"size": "32"}, "encoder.size: Input should be a valid integer"),
        ({"mean": [0, float("nan"), 0]}, "encoder.mean.1: Input should be a finite number"),
        ({"support_views": [{"size": 32, "flip": True}]}, "support_views.0.flip"),
        ({"network": "vit", "stride": 16}, "not one of"),
    ],
)
def test_a_manifest_that_does_not_fit_its_file_is_told_why(model_folder, changes, complaint):
    with pytest.raises(SetupError, match=complaint):
        graph_of(model_folder(**changes))


def test_one_command_fits_its_scorer(model_folder):
    folder = model_folder()
    data = folder / "drawn.zip"
    data.write_bytes(zipped({f"{x}/{n}.jpg": jpeg(x, n) for x in THINGS for n in range(8)}))
    shared = [str(data), f"--model={folder}", f"--cache-dir={folder / 'cache'}", "--workers=1"]
    effort = ["--held-out=0", "--steps=10", "--episodes=100"]
    assert CliRunner().invoke(main, ["train", *shared, f"--out={folder}", *effort]).exit_code == 0
    result = CliRunner().invoke(
        main, ["evaluate", *shared, "--no-yardstick", "--json", "--episodes=10"]
    )
    assert json.loads(result.stdout)["rows"][0]["scorer"]["mean"]["accuracy"]["value"] > 0.6


@pytest.mark.parametrize("runtime", ["torch", "onnxruntime"])
def test_it_can_be_prepared_ahead(model_folder, runtime):
    folder = model_folder()
    settings = {"KENSHOT_CACHE_DIR": str(folder / "cache"), "KENSHOT_GPU_RUNTIME": runtime}
    result = CliRunner().invoke(main, ["prepare", f"--model={folder}"], env=settings)
    assert result.exit_code == 0, result.output
    assert len(list(folder.glob("cache/graphs/*/*.onnx"))) == 1
