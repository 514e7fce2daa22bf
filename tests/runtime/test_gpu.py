"""What becomes of a GPU's faults, with a runtime that has them."""

import asyncio
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest
import torch

from kenshot.errors import SetupError, UnavailableError
from kenshot.runtime import gpu
from kenshot.runtime.encoding import Encoding
from kenshot.runtime.gpu import GPU_BATCH, Gpu
from kenshot.tagging.manifest import Manifest
from tests.conftest import give_up, require
from tests.processes import Server

(SPEC,) = Manifest.find("abm-glyphs").encoders


class Card:
    """Its features are a picture's first pixel."""

    def __init__(self, room):
        self.room, self.batches = room, []

    def encode(self, pictures, patch_count):
        self.batches.append(len(pictures))
        if len(pictures) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return [Encoding(pixels[0, 0]) for pixels in pictures]


async def encode(device, count):
    pictures = (np.full((28, 28, 3), number, np.uint8) for number in range(count))
    encodings = await asyncio.gather(*(device.encode(SPEC.name, each, 0) for each in pictures))
    return [encoding.features[0] for encoding in encodings]


@pytest.mark.anyio
async def test_batches_shrink_to_the_memory_that_is_left_and_grow_again(monkeypatch):
    device = Gpu({SPEC.name: (card := Card(room=40))}, SPEC)
    for _ in range(2):
        assert await encode(device, 100) == list(range(100))
    assert card.batches == [100, 64, *[32, 32, 32, 4] * 2]

    monkeypatch.setattr(gpu, "_SMALLER_BATCHES_SECONDS", 0)
    card.room = 10
    await encode(device, 100)
    card.room = GPU_BATCH
    await encode(device, 100)
    assert card.batches[-1] == 100


@pytest.mark.anyio
async def test_a_fault_is_a_503_and_only_one_that_lasts_ends_the_watch(monkeypatch):
    monkeypatch.setattr(gpu, "_CHECK_EVERY_SECONDS", 0)
    with pytest.raises(UnavailableError, match="The GPU fails: CUDA out of memory"):
        await encode(Gpu({SPEC.name: Card(room=0)}, SPEC), 100)

    rooms = [0, 0, 1, 0, 0, 1, 0, 0, 0, 1]

    class Flickering(Card):
        def encode(self, pictures, patch_count):
            self.room = rooms.pop(0)
            return super().encode(pictures, patch_count)

    with pytest.raises(SetupError, match="must be restarted"):
        await Gpu({SPEC.name: Flickering(0)}, SPEC).watch()
    assert rooms == [1]


def serving_with(encode):
    """A command that serves on a GPU whose `encode` is that statement."""
    program = f"""
        import time
        from kenshot.cli.main import main
        from kenshot.runtime import devices, encoder, gpu

        class Card:
            def encode(self, *_):
                {encode}

        gpu._CHECK_EVERY_SECONDS = gpu._CHECK_SECONDS = 0.2
        placement = devices.Placement("cpu", "torch", "fp16", runtimes={{"abm-glyphs": Card()}})
        encoder.place = lambda *_: placement
        main(["serve"])
    """
    return sys.executable, "-c", dedent(program)


def test_the_service_ends_with_an_error_when_its_gpu_is_lost(tmp_path):
    command = serving_with("raise RuntimeError('CUDA error: unspecified launch failure')")
    with Server(tmp_path, command, model="abm-glyphs", workers=1) as server:
        assert server.process.wait(60) == 1
    assert "must be restarted. The GPU fails: CUDA error" in server.log


def test_it_also_ends_when_its_gpu_hangs_and_it_is_a_containers_first_process(tmp_path):
    as_first = require("unshare", "util-linux"), "--map-root-user", "--pid", "--kill-child"
    if subprocess.call([*as_first, "true"]):
        give_up("needs the right to make a namespace of processes")
    command = *as_first, *serving_with("time.sleep(600)")
    server = Server(tmp_path, command, model="abm-glyphs", workers=1, shutdown_seconds=1).start()
    try:
        assert server.process.wait(30) == 1
    finally:
        server.process.kill()
    assert "in encode" in server.log  # It says where it hung.
