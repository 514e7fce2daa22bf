"""DINOv2 (Oquab et al., 2023), with LayerScale folded in and the positions interpolated once."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.backbones.palette import Palette
from kenshot.backbones.vit import (
    Block,
    Blocks,
    Weights,
    layer_norm,
    linear,
    patch_embedding,
    patchify,
)
from kenshot.images.views import IMAGENET_MEAN, IMAGENET_STD, SCAN_GRIDS

PATCH = 14


class Dinov2(nn.Module):
    """Encodes squares of one of `sizes` and the `SCAN_GRIDS`, from a transformers checkpoint.

    With `palette`, the colours of what the class token attends to follow its embedding.
    """

    class_token: Tensor
    positions: Tensor
    grids: Tensor
    starts: Tensor

    def __init__(self, weights: Weights, sizes: Sequence[int], palette: bool = False) -> None:
        super().__init__()
        depth = sum(name.endswith("norm1.weight") for name in weights)
        positions = weights["embeddings.position_embeddings"][0]
        grids = sorted({*((size // PATCH, size // PATCH) for size in sizes), *SCAN_GRIDS})
        tables = [_interpolated(positions[1:], grid) for grid in grids]
        starts = itertools.accumulate(map(len, tables[:-1]), initial=0)
        self.register_buffer("class_token", weights["embeddings.cls_token"] + positions[0])
        self.register_buffer("positions", torch.cat(tables))
        self.register_buffer("grids", torch.tensor(grids) * PATCH)
        self.register_buffer("starts", torch.tensor(list(starts)))
        self.embedding = patch_embedding(
            weights, "embeddings.patch_embeddings.projection", IMAGENET_MEAN, IMAGENET_STD
        )
        self.blocks = Blocks(_block(weights, f"encoder.layer.{n}") for n in range(depth))
        self.norm = layer_norm(weights, "layernorm")
        self.palette = Palette() if palette else None

    def forward(self, pixels: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The class token, and the patches at `points`. The last block computes no others."""
        patches = patchify(pixels, PATCH).to(self.positions.dtype) / 255
        tokens = self._embed(patches, *pixels.shape[1:3])
        *blocks, last = self.blocks
        for block in blocks:
            tokens = block(tokens)
        tokens, attention = last.at(tokens, torch.cat([points.new_zeros(1), points + 1]))
        outputs = self.norm(tokens)
        features = outputs[:, 0]
        if self.palette:
            features = torch.cat([features, self.palette(patches, attention)], dim=1)
        return features, outputs[:, 1:]

    def _embed(self, patches: Tensor, height: int, width: int) -> Tensor:
        pictures, count = patches.shape[:2]
        # Chosen by tensor operations, so that one exported graph serves every size.
        is_own = (self.grids[:, 0] == height) & (self.grids[:, 1] == width)
        rows = (self.starts * is_own).sum() + torch.arange(count, device=patches.device)
        tokens = self.embedding(patches) + self.positions.index_select(0, rows)
        return torch.cat([self.class_token.expand(pictures, -1, -1), tokens], dim=1)


def _block(weights: Weights, name: str) -> Block:
    first, second = (weights[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))
    inputs = (f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))
    projection = linear(weights, f"{name}.attention.output.dense", first)
    return Block(
        [layer_norm(weights, f"{name}.norm{n}") for n in (1, 2)],
        [*(linear(weights, each) for each in inputs), projection],
        [linear(weights, f"{name}.mlp.fc1"), linear(weights, f"{name}.mlp.fc2", second)],
    )


def _interpolated(positions: Tensor, grid: tuple[int, int]) -> Tensor:
    trained_side = round(len(positions) ** 0.5)
    trained = positions.T.reshape(1, -1, trained_side, trained_side)
    return functional.interpolate(trained, grid, mode="bicubic").flatten(2)[0].T
