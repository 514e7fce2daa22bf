"""SigLIP 2's tower, the palette, and one decoding for every look at a query."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
import transformers
from PIL import Image, ImageDraw

from examples.draw import LABELS, draw
from kenshot.backbones.palette import GREYS, HUES, PALETTE_DIM
from kenshot.images.picture import Crop, Picture
from kenshot.images.views import View
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.encoding import agreement, draw_probe
from kenshot.runtime.graphs import Graphs
from kenshot.runtime.onnx_runtime import OnnxRuntime
from kenshot.runtime.smoothing import smooth
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.tagging.manifest import Manifest
from tests.pictures import saved

SPECS = DINOV2, SIGLIP = Manifest.find("dinov2-siglip2").encoders


@pytest.fixture(scope="module")
def references():
    return {spec.name: TorchRuntime(load_backbone(spec)) for spec in SPECS}


def features(runtime, spec, images):
    return np.stack([runtime.encode([spec.query_view.of(x)], 0)[0].features for x in images])


def on_cpu(spec):
    precision, graph = Graphs(spec, EncoderOptions().cache_dir).fastest_on_cpu()
    assert precision.startswith("int")
    return OnnxRuntime(graph)


def disc(colour):
    image = Image.new("RGB", (224, 224), (128, 128, 128))
    ImageDraw.Draw(image).ellipse((62, 62, 162, 162), colour)
    return image


def test_the_tower_is_that_of_transformers(references):
    """Their defaults are this model's settings, so the whole checkpoint need not be fetched."""
    weights = transformers.modeling_utils.load_state_dict(str(SIGLIP.weights_file()))
    config = transformers.SiglipVisionConfig()
    theirs = transformers.SiglipVisionModel.from_pretrained(None, config=config, state_dict=weights)
    pictures = [SIGLIP.query_view.of(draw(thing, 0)) for thing in LABELS[:2]]
    with torch.inference_mode():
        expected = theirs(torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2) / 127.5 - 1)
    ours = references[SIGLIP.name].encode(pictures, SIGLIP.patch_count(SIGLIP.query_view))
    np.testing.assert_allclose([x.features for x in ours], expected.pooler_output, atol=2e-3)
    np.testing.assert_allclose([x.patches for x in ours], expected.last_hidden_state, atol=2e-2)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_integers_and_half_precision_agree_with_full_on_photos(references, shared_data, spec):
    photos = [Image.open(path) for path in sorted(shared_data.glob("cameras/*.jpg"))[:3]]
    full = features(references[spec.name], spec, photos)
    half = TorchRuntime(load_backbone(spec), "cpu", torch.float16)
    assert agreement(features(on_cpu(spec), spec, photos), full) > 0.97
    assert agreement(features(half, spec, photos[:1]), full[:1]) > 0.999


def test_smoothing_changes_no_feature_and_quietens_the_neurons_that_int8_cannot_bear():
    network, peaks = load_backbone(SIGLIP), []
    network.blocks[5].fc2.register_forward_pre_hook(lambda _, x: peaks.append(x[0].max()))
    boat, points = torch.tensor(SIGLIP.query_view.of(draw("boat", 0)))[None], torch.arange(0)
    before, _ = network(boat, points)
    smooth(network, torch.tensor(np.stack([draw_probe(seed, SIGLIP.size) for seed in (0, 1)])))
    np.testing.assert_allclose(network(boat, points)[0], before, atol=2e-3)
    assert peaks[-1] < peaks[0] / 10


@pytest.mark.parametrize(
    ("spec", "others"), [(DINOV2, 1 - 2), (SIGLIP, 0)], ids=["dinov2", "siglip"]
)
def test_every_product_of_a_block_is_in_integers_unless_the_manifest_spares_it(spec, others):
    """Six a block. DINOv2 adds its patches' embedding, and spares its first MLP."""
    graph = Graphs(spec, EncoderOptions().cache_dir).fastest_on_cpu()[1]
    kinds = [node.op_type for node in onnx.load(graph, load_external_data=False).graph.node]
    products = kinds.count("DynamicQuantizeMatMul") + kinds.count("MatMulIntegerToFloat")
    assert products == 12 * 6 + others


def test_the_palette_gives_the_subjects_hue_and_the_whole_pictures_light(references):
    discs = [*map(disc, ("red", "lime", "blue")), Image.new("RGB", (224, 224), (40, 40, 40))]
    palettes = features(references[DINOV2.name], DINOV2, discs)[:, DINOV2.embed_dim :]
    shares, (colourfulness, light) = palettes[:, : HUES + GREYS], palettes[:, HUES + GREYS :].T
    assert palettes.shape[1] == PALETTE_DIM
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-4)
    assert shares[:3, :HUES].argmax(1).tolist() == [0, HUES // 3, 2 * HUES // 3]
    assert shares[3, HUES] > 0.9  # The darkest grey.
    # A disc takes a sixth of its picture, and more of the attention.
    np.testing.assert_allclose(colourfulness, [0.16, 0.16, 0.16, 0], atol=0.02)
    assert (shares[:3, :HUES].sum(1) > 1.5 * colourfulness[:3]).all()
    assert light[3] == pytest.approx(40 / 255, abs=1e-3)
    in_integers = features(on_cpu(DINOV2), DINOV2, discs)[:, DINOV2.embed_dim :]
    np.testing.assert_allclose(in_integers, palettes, atol=0.05)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("size", "crop", "decodings"),
    [((2400, 1800), None, 1), ((2400, 1800), Crop(0.2, 0.1, 0.5, 0.6), 1), ((9000, 300), None, 3)],
    ids=["whole", "cropped", "too many pixels to hand on"],
)
async def test_a_large_file_is_decoded_once_and_gives_the_same_features(
    monkeypatch, size, crop, decodings
):
    file = saved(draw("boat", 0).resize(size), quality=98)
    picture = replace(Picture.of_bytes("large.jpg", file), crop=crop)
    async with Encoder(SPECS, EncoderOptions(device="cpu", workers=1)).running() as encoder:
        glance = await encoder.encode(picture, view=View(DINOV2.looks[1].size))
        apart = [(await encoder.encode(picture, spec)).features for spec in SPECS]
        sent, run = [], encoder.pool.run
        monkeypatch.setattr(encoder.pool, "run", lambda *call: sent.append(call[1]) or run(*call))
        in_turn = await encoder.encode_query(picture)
    assert (len(sent), sent.count(picture)) == (3, decodings)
    np.testing.assert_array_equal(in_turn.features, np.concatenate([*apart, glance.features]))


def test_a_look_in_another_size_makes_no_stored_features_out_of_date():
    assert DINOV2.fingerprint == DINOV2.also_in({56}).fingerprint
