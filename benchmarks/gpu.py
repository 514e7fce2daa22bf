"""Checks the GPU path against the CPU, and times it from JPEG bytes to label beside transformers.

    PYTHONPATH=service python -m benchmarks.gpu DATA/flowers.zip

It needs torch, numpy, pillow, safetensors, platformdirs and transformers, and no web package.
For a machine without a network, `--pack FOLDER` saves the model in 44 MB for `--source FOLDER`.
"""

import argparse
import asyncio
import io
import itertools
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from benchmarks.photos import by_label
from kenshot.images.picture import Picture
from kenshot.runtime.batching import Batcher
from kenshot.runtime.devices import Placement
from kenshot.runtime.encoder import GPU_BATCH, Encoder, EncoderOptions
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Examples, Model

MANIFEST = Manifest.find("dinov2-small")
(SPEC,) = MANIFEST.encoders
WEIGHTS = "model.safetensors"
REQUEST, CLIENTS, CHECKED = 32, 16, 128


def convert(source: Path, target: Path, dtype: torch.dtype) -> None:
    save_file({name: tensor.to(dtype) for name, tensor in load_file(source).items()}, target)


def pack(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = SPEC.weights
    for name in "config.json", "preprocessor_config.json":
        shutil.copyfile(weights.model_copy(update={"file": name}).fetch(), folder / name)
    convert(weights.fetch(), folder / WEIGHTS, torch.float16)


async def ours(encoder, supports, photos, seconds):
    """The answers to the first photos, and the photos a second with several clients."""
    model = Model.load(MANIFEST, encoder.placement.device)
    labels = [label for label, _ in supports]
    async with encoder.running():
        features = np.stack([await encoder.encode_support(s, SPEC) for _, s in supports])
        episode = model.prepare(model.default_scorer, Examples(labels, labels, features))
        scoring = Batcher(model.answer, GPU_BATCH)

        async def answer(photo):
            return await scoring.submit(
                episode, await encoder.encode_query(Picture.of_bytes("", photo))
            )

        async def client(until):
            count = 0
            while time.perf_counter() < until:
                count += len(await encoder.map(answer, list(itertools.islice(stream, REQUEST))))
            return count

        answers, stream = await encoder.map(answer, photos[:CHECKED]), itertools.cycle(photos)
        for duration in seconds / 2, seconds:  # The first run records each batch size's pass.
            start = time.perf_counter()
            counts = await asyncio.gather(*(client(start + duration) for _ in range(CLIENTS)))
        return answers, sum(counts) / (time.perf_counter() - start)


@torch.inference_mode()
def transformers_rate(source, device, supports, photos, seconds):
    from transformers import AutoImageProcessor, AutoModel

    dtype = torch.float16 if device == "cuda" else torch.float32
    network = AutoModel.from_pretrained(source).to(device, dtype).eval()
    processor = AutoImageProcessor.from_pretrained(source)

    def encode(files):
        images = [Image.open(io.BytesIO(file)).convert("RGB") for file in files]
        pixels = processor(images, return_tensors="pt")["pixel_values"].to(device, dtype)
        return torch.nn.functional.normalize(network(pixels).pooler_output)

    prototypes = encode([photo for _, photo in supports]).unflatten(0, (-1, 5)).mean(1)
    stream = itertools.cycle(photos)
    for duration in seconds / 2, seconds:
        start, count = time.perf_counter(), 0
        while time.perf_counter() < start + duration:
            cosines = encode(itertools.islice(stream, REQUEST)) @ prototypes.T
            count += len(cosines.argmax(1).tolist())
    return count / (time.perf_counter() - start)


def main(photo_set: Path, source: Path, device: str, runtime: str, seconds: float) -> bool:
    groups = list(by_label(photo_set).items())
    supports = [(label, photo) for label, photos in groups[:5] for photo in photos[:5]]
    photos = [photo for _, photos in groups for photo in photos[5:]]
    with tempfile.TemporaryDirectory() as scratch:
        convert(source / WEIGHTS, Path(scratch, WEIGHTS), torch.float32)
        spec = SPEC.model_copy(update={"weights": Path(scratch, WEIGHTS)})
        exact = Placement(
            "cpu", "torch", "fp32", runtimes={spec.name: TorchRuntime(load_backbone(spec))}
        )
        expected, _ = asyncio.run(
            ours(Encoder([spec], EncoderOptions(), exact), supports, photos, 0)
        )
        encoder = Encoder([spec], EncoderOptions(device, runtime))
        answers, rate = asyncio.run(ours(encoder, supports, photos, seconds))
    peer = transformers_rate(source, device, supports, photos, seconds)

    pairs = list(zip(answers, expected, strict=True))
    same = np.mean([one.label_at(0.5) == other.label_at(0.5) for one, other in pairs])
    gap = np.mean([abs(one.unknown_score - other.unknown_score) for one, other in pairs])
    print(torch.cuda.get_device_name() if device == "cuda" else "CPU", encoder.placement.precision)
    print(f"Against fp32 on the CPU: {same:.1%} the same label, unknown_score off by {gap:.4f}")
    print(f"Photos a second: Kenshot {rate:.0f}, transformers {peer:.0f}, ratio {rate / peer:.2f}")
    return same >= 0.98 and gap < 0.02


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_set", type=Path, nargs="?", help="a folder or zip of labelled JPEGs")
    parser.add_argument("--pack", type=Path)
    parser.add_argument("--source", type=Path)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--runtime", choices=["torch", "onnxruntime"], default="torch")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    if not (options.photo_set or options.pack):
        parser.error("give a photo set, or --pack")
    with tempfile.TemporaryDirectory() as folder:
        source = options.source or options.pack or Path(folder)
        if not options.source:
            pack(source)
        settings = source, options.device, options.runtime, options.seconds
        if options.photo_set and not main(options.photo_set, *settings):
            raise SystemExit("The answers do not match the CPU's.")
