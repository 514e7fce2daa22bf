import asyncio
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest
import torch
import transformers

from examples.draw import LABELS, draw
from kenshot.errors import SetupError
from kenshot.images.picture import Picture
from kenshot.images.views import View
from kenshot.runtime.devices import Placement, place
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.encoding import agreement
from kenshot.runtime.graphs import Graphs
from kenshot.runtime.onnx_runtime import CUDA, OnnxRuntime
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.tagging.manifest import Manifest
from tests.pictures import saved

SPEC = Manifest.find("dinov2-small").encoders[0]
CACHE = EncoderOptions().cache_dir

without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")


@pytest.fixture(scope="module")
def reference():
    return TorchRuntime(load_backbone(SPEC))


def drawn(size):
    return [View(size).of(draw(thing, 0)) for thing in LABELS]


def features(encodings):
    return np.stack([encoding.features for encoding in encodings])


def test_the_network_is_that_of_transformers(reference):
    theirs = transformers.AutoModel.from_pretrained(SPEC.weights.repository)
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    for size in SPEC.sizes:
        pixels = torch.tensor((np.stack(drawn(size)) / 255 - mean) / deviation).float()
        with torch.inference_mode():
            tokens = theirs(pixels.permute(0, 3, 1, 2)).last_hidden_state.numpy()
        ours = reference.encode(drawn(size), SPEC.patch_count(View(size)))
        assert np.abs(features(ours)[:, : tokens.shape[-1]] - tokens[:, 0]).max() < 2e-3
        assert np.abs(np.stack([one.patches for one in ours]) - tokens[:, 1:]).max() < 2e-2


def test_the_cpu_runs_integers_that_agree_with_torch(reference):
    precision, graph = Graphs(SPEC, CACHE).fastest_on_cpu()
    assert precision.startswith("int")
    # Each weight is there as it came and as it was packed, and fp32 takes 88 MB once.
    assert graph.with_suffix(".weights").stat().st_size < 70e6
    runtime = OnnxRuntime(graph)
    for size in SPEC.sizes:
        ours = [runtime.encode([pixels], 0)[0] for pixels in drawn(size)]
        assert agreement(features(ours), features(reference.encode(drawn(size), 0))) > 0.98


def test_a_worker_maps_the_weights_and_keeps_no_copy():
    program = """
        import sys, psutil
        from kenshot.runtime.onnx_runtime import OnnxRuntime
        def private():
            return psutil.Process().memory_info().rss - psutil.Process().memory_info().shared
        first, before = OnnxRuntime(sys.argv[1]), private()
        second = OnnxRuntime(sys.argv[1])
        print(private() - before)
    """
    graph = Graphs(SPEC, CACHE).fastest_on_cpu()[1]
    assert int(subprocess.check_output([sys.executable, "-c", dedent(program), graph])) < 10e6


def test_a_graph_that_disagrees_with_torch_is_passed_over(monkeypatch):
    class Saturating(OnnxRuntime):
        def __init__(self, graph):
            super().__init__(graph)
            self.saturates = graph.stem.startswith("int8")

        def encode(self, pictures, patch_count):
            clipped = [pixels.clip(0, 60 if self.saturates else 255) for pixels in pictures]
            return super().encode(clipped, patch_count)

    monkeypatch.setattr("kenshot.runtime.graphs.OnnxRuntime", Saturating)
    assert Graphs(SPEC, CACHE).fastest_on_cpu()[0] == "int7"


def test_half_precision_agrees_with_full(reference):
    half = TorchRuntime(load_backbone(SPEC), "cpu", torch.float16)
    pictures = drawn(SPEC.query_view.size)[:1]
    assert (
        agreement(features(half.encode(pictures, 0)), features(reference.encode(pictures, 0)))
        > 0.999
    )


@pytest.mark.anyio
async def test_the_path_for_a_gpu_batches_callers_without_mixing_them(reference):
    batches = []

    class Counting:
        def encode(self, pictures, patch_count):
            batches.append(len(pictures))
            return reference.encode(pictures, patch_count)

    images = [draw(thing, seed) for thing in LABELS for seed in range(3)]
    pictures = [Picture.of_bytes("drawn", saved(image, "PNG")) for image in images]
    encoder = Encoder(
        [SPEC],
        EncoderOptions(),
        Placement("cpu", "torch", "fp32", runtimes={SPEC.name: Counting()}),
    )
    async with encoder.running():
        together = await asyncio.gather(*map(encoder.encode_query, pictures))
    alone = [reference.encode([SPEC.query_view.of(image)], 0)[0] for image in images]
    assert np.abs(features(together) - features(alone)).max() < 1e-3
    assert sum(batches) == len(pictures) > len(batches)


@without_gpu
def test_auto_falls_back_to_the_cpu_and_cuda_says_why_it_cannot():
    assert place([SPEC], "auto", "torch", CACHE).device == "cpu"
    with pytest.raises(SetupError, match=r"cuda does not work: \w+"):
        place([SPEC], "cuda", "torch", CACHE)
    with pytest.raises(SetupError, match="onnxruntime-gpu"):
        OnnxRuntime(Graphs(SPEC, CACHE).for_cpu("int8"), CUDA)


def test_the_fingerprint_follows_the_pixels_but_not_the_precision():
    assert SPEC.fingerprint == "69efe8456b7130d4"  # What 0.1.0 stored is found by it.
    assert SPEC.model_copy(update={"full_precision": ("x",)}).fingerprint == SPEC.fingerprint
    assert SPEC.model_copy(update={"size": 112}).fingerprint != SPEC.fingerprint
