"""DINOv2's vision transformer, arranged for inference.

Pixel normalisation and LayerScale are folded into the neighbouring products, and the
positions are interpolated once.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.images.views import IMAGENET_MEAN, IMAGENET_STD

PATCH = 14
HEAD_WIDTH = 64
NORM_EPSILON = 1e-6
PIXEL_MEAN = torch.tensor(IMAGENET_MEAN)
PIXEL_STD = torch.tensor(IMAGENET_STD)

Weights = Mapping[str, Tensor]


class Dinov2(nn.Module):
    """Encodes square pictures whose side is one of `sizes`, from a transformers checkpoint."""

    class_token: Tensor
    positions: Tensor
    patch_counts: Tensor

    def __init__(self, weights: Weights, sizes: Sequence[int]) -> None:
        super().__init__()
        depth = sum(name.endswith("norm1.weight") for name in weights)
        positions = weights["embeddings.position_embeddings"][0]
        tables = [_interpolated(positions[1:], size // PATCH) for size in sizes]
        self.register_buffer("class_token", weights["embeddings.cls_token"] + positions[0])
        self.register_buffer("positions", nn.utils.rnn.pad_sequence(tables, batch_first=True))
        self.register_buffer("patch_counts", torch.tensor([len(table) for table in tables]))
        self.embedding = _patch_embedding(weights)
        self.blocks = nn.ModuleList(Block(weights, f"encoder.layer.{n}") for n in range(depth))
        self.norm = _norm(weights, "layernorm")

    def forward(self, pixels: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The class token, and the patches at `points`. The last block computes no others."""
        tokens = self._embed(pixels)
        for block in self.blocks[:-1]:
            tokens = block(tokens)
        wanted = torch.cat([points.new_zeros(1), points + 1])
        tokens = self.norm(self.blocks[-1](tokens, wanted))
        return tokens[:, 0], tokens[:, 1:]

    def _embed(self, pixels: Tensor) -> Tensor:
        pictures, side = pixels.shape[0], pixels.shape[1] // PATCH
        patches = pixels.reshape(pictures, side, PATCH, side, PATCH * 3).transpose(2, 3)
        patches = patches.reshape(pictures, side * side, PATCH * PATCH * 3)
        # Chosen by tensor operations, so that one exported graph serves every size.
        table = (self.patch_counts == side * side).int().argmax(0, keepdim=True)
        tokens = self.embedding(patches.to(self.positions.dtype) / 255)
        tokens = tokens + self.positions.index_select(0, table)[:, : side * side]
        return torch.cat([self.class_token.expand(pictures, -1, -1), tokens], dim=1)


class Block(nn.Module):
    """One pre-norm transformer block."""

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.attention_norm = _norm(weights, f"{name}.norm1")
        # One product for the three would have to be split, which on a CPU costs more than it saves.
        self.query = _plain(weights, f"{name}.attention.attention.query")
        self.key = _plain(weights, f"{name}.attention.attention.key")
        self.value = _plain(weights, f"{name}.attention.attention.value")
        self.projection = _scaled(weights, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        self.mlp_norm = _norm(weights, f"{name}.norm2")
        self.widen = _plain(weights, f"{name}.mlp.fc1")
        self.narrow = _scaled(weights, f"{name}.mlp.fc2", f"{name}.layer_scale2")

    def forward(self, tokens: Tensor, wanted: Tensor | None = None) -> Tensor:
        """tokens, result: (pictures, tokens, width); wanted: which tokens to give, if not all"""
        normed = self.attention_norm(tokens)
        keys, values = self.key(normed), self.value(normed)
        if wanted is not None:
            tokens, normed = tokens.index_select(1, wanted), normed.index_select(1, wanted)
        attended: Tensor = tokens + self.projection(_attend(self.query(normed), keys, values))
        change: Tensor = self.narrow(functional.gelu(self.widen(self.mlp_norm(attended))))
        return attended + change


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():  # ONNX's operator parts the heads itself, without copies.
        heads = queries.shape[-1] // HEAD_WIDTH
        return torch.onnx.ops.attention(
            queries, keys, values, q_num_heads=heads, kv_num_heads=heads
        )[0]
    queries, keys, values = (
        torch.unflatten(part, -1, (-1, HEAD_WIDTH)).transpose(1, 2)
        for part in (queries, keys, values)
    )
    return functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)


def _interpolated(positions: Tensor, side: int) -> Tensor:
    trained_side = round(len(positions) ** 0.5)
    grid = positions.T.reshape(1, -1, trained_side, trained_side)
    return functional.interpolate(grid, (side, side), mode="bicubic").flatten(2)[0].T


def _patch_embedding(weights: Weights) -> nn.Linear:
    name = "embeddings.patch_embeddings.projection"
    kernel = weights[f"{name}.weight"].permute(0, 2, 3, 1) / PIXEL_STD
    bias = weights[f"{name}.bias"] - (kernel * PIXEL_MEAN).sum(dim=(1, 2, 3))
    return _linear(kernel.flatten(1), bias)


def _plain(weights: Weights, linear: str) -> nn.Linear:
    return _linear(weights[f"{linear}.weight"], weights[f"{linear}.bias"])


def _scaled(weights: Weights, linear: str, layer_scale: str) -> nn.Linear:
    scale = weights[f"{layer_scale}.lambda1"]
    return _linear(weights[f"{linear}.weight"] * scale[:, None], weights[f"{linear}.bias"] * scale)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    linear.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return linear


def _norm(weights: Weights, name: str) -> nn.LayerNorm:
    norm = nn.LayerNorm(len(weights[f"{name}.weight"]), eps=NORM_EPSILON)
    norm.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return norm
