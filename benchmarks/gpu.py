"""Checks the GPU path against the CPU, and times it from JPEG bytes to label beside transformers.

    PYTHONPATH=service python -m benchmarks.gpu DATA/flowers.zip

Transformers runs each of the model's encoders on every photo. No web package is needed. Without a
network, copy Hugging Face's cache from a machine where this has run with `--device cpu`.
"""

import argparse
import asyncio
import functools
import io
import itertools
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from benchmarks.photos import by_label
from kenshot.images.picture import Picture
from kenshot.runtime.batching import Batcher
from kenshot.runtime.devices import Placement
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.runtime.gpu import GPU_BATCH
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.examples import Examples
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model

WAYS = SHOTS = 5


class Load(NamedTuple):
    seconds: float
    clients: int
    request: int
    """The photos in each."""


async def ours(manifest, encoder, supports, photos, load):
    """The answers to the photos, and the photos a second with several clients."""
    model = Model.load(manifest, encoder.placement.device)
    labels = [label for label, _ in supports]

    async def enrol(support):
        return np.hstack([await encoder.encode_support(support[1], spec) for spec in encoder.specs])

    async def answer(photo):
        picture = Picture.of_bytes("", photo)
        return (await model.answer_picture(episode, picture, encoder, scoring.submit))[0]

    async def client(until):
        count = 0
        while time.perf_counter() < until:
            count += len(await encoder.map(answer, list(itertools.islice(stream, load.request))))
        return count

    async with encoder.running():
        features = np.stack(await encoder.map(enrol, supports))
        episode = model.prepare(model.default_scorer, Examples(labels, labels, features))
        scoring = Batcher(functools.partial(model.answer_in_stage, episode), GPU_BATCH)
        answers, stream = await encoder.map(answer, photos), itertools.cycle(photos)
        for duration in load.seconds / 2, load.seconds:  # The first records each size's pass.
            start = time.perf_counter()
            counts = await asyncio.gather(*(client(start + duration) for _ in range(load.clients)))
        return answers, sum(counts) / (time.perf_counter() - start)


@torch.inference_mode()
def transformers_rate(manifest, device, supports, photos, load):
    from transformers import AutoImageProcessor, AutoModel, SiglipVisionModel

    dtype = torch.float16 if device == "cuda" else torch.float32

    def stock(spec):
        name, kind = (
            spec.weights.repository,
            SiglipVisionModel if spec.network == "siglip" else AutoModel,
        )
        return AutoImageProcessor.from_pretrained(name), kind.from_pretrained(name).to(
            device, dtype
        )

    def encode(files):
        images, parts = [Image.open(io.BytesIO(file)).convert("RGB") for file in files], []
        for processor, network in encoders:
            pixels = processor(images, return_tensors="pt")["pixel_values"].to(device, dtype)
            parts.append(torch.nn.functional.normalize(network(pixels).pooler_output))
        return torch.cat(parts, 1)

    encoders, stream = list(map(stock, manifest.encoders)), itertools.cycle(photos)
    prototypes = encode([photo for _, photo in supports]).unflatten(0, (-1, SHOTS)).mean(1)
    for duration in load.seconds / 2, load.seconds:
        start, count = time.perf_counter(), 0
        while time.perf_counter() < start + duration:
            cosines = encode(itertools.islice(stream, load.request)) @ prototypes.T
            count += len(cosines.argmax(1).tolist())
    return count / (time.perf_counter() - start)


def main(photo_set: Path, model: str, device: str, runtime: str, count: int, load: Load) -> bool:
    manifest, groups = Manifest.find(model), list(by_label(photo_set).items())[: 2 * WAYS]
    supports = [(label, photo) for label, photos in groups[:WAYS] for photo in photos[:SHOTS]]
    # A photo of each label in turn, so half are strangers.
    photos = list(itertools.chain(*zip(*(each[SHOTS:] for _, each in groups), strict=False)))[
        :count
    ]
    runtimes = {spec.name: TorchRuntime(load_backbone(spec)) for spec in manifest.encoders}
    exact = Encoder(
        manifest.encoders, EncoderOptions(), Placement("cpu", "torch", "fp32", {}, runtimes)
    )
    expected, _ = asyncio.run(ours(manifest, exact, supports, photos, load._replace(seconds=0)))
    encoder = Encoder(manifest.encoders, EncoderOptions(device, runtime))
    answers, rate = asyncio.run(ours(manifest, encoder, supports, photos, load))
    peer = transformers_rate(manifest, device, supports, photos, load)

    pairs = list(zip(answers, expected, strict=True))
    same = np.mean([len({x.label_at(DEFAULT_THRESHOLD) for x in pair}) == 1 for pair in pairs])
    gap = np.mean([abs(one.unknown_score - other.unknown_score) for one, other in pairs])
    passed_on = np.mean([len(answer.encoders) > 1 for answer in answers])
    print(torch.cuda.get_device_name() if device == "cuda" else "CPU", encoder.placement.precision)
    print(f"Against fp32 on the CPU: {same:.1%} the same label, unknown_score off by {gap:.4f}")
    print(f"Photos that a second encoder saw: {passed_on:.0%}")
    print(f"Photos a second: Kenshot {rate:.0f}, transformers {peer:.0f}, ratio {rate / peer:.2f}")
    return same >= 0.98 and gap < 0.02


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_set", type=Path, help="a folder or zip of labelled JPEGs")
    parser.add_argument("--model", default="dinov2-siglip2")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--runtime", choices=["torch", "onnxruntime"], default="torch")
    parser.add_argument("--photos", type=int, default=128, dest="count")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--request", type=int, default=32, help="photos in each")
    options = vars(parser.parse_args())
    load = Load(*map(options.pop, Load._fields))
    if not main(**options, load=load):
        raise SystemExit("The answers do not match the CPU's.")
