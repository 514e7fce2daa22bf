"""The image tower of SigLIP 2 (Tschannen et al., 2025)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from kenshot.backbones.vit import (
    HEAD_DIM,
    Block,
    Blocks,
    Weights,
    layer_norm,
    linear,
    patch_embedding,
    patchify,
)

PATCH = 16
_HALF = 0.5, 0.5, 0.5  # As mean and as std, it scales the pixels to −1…1.


class Siglip(nn.Module):
    """From a transformers checkpoint. It takes only the size that it was trained on."""

    positions: Tensor

    def __init__(self, weights: Weights, sizes: Sequence[int]) -> None:
        super().__init__()
        weights = {name.removeprefix("vision_model."): each for name, each in weights.items()}
        self.register_buffer("positions", weights["embeddings.position_embedding.weight"])
        self.embedding = patch_embedding(weights, "embeddings.patch_embedding", _HALF, _HALF)
        self.blocks = blocks_of(weights)
        self.norm = layer_norm(weights, "post_layernorm")
        self.head = AttentionPool(weights)

    def forward(self, pixels: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        patches = patchify(pixels, PATCH).to(self.positions.dtype) / 255
        tokens = self.embedding(patches) + self.positions
        for block in self.blocks:
            tokens = block(tokens)
        tokens = self.norm(tokens)
        return self.head(tokens), tokens.index_select(1, points)


class AttentionPool(nn.Module):
    """One learned query attends to the patches.

    The query is constant, so it is folded into the keys' product, and the patches are pooled
    before the values' product instead of after. Neither is then computed for each patch.
    """

    keys: Tensor
    values: Tensor
    value_bias: Tensor

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        to_query, to_key, to_value = weights["head.attention.in_proj_weight"].chunk(3)
        query_bias, _, value_bias = weights["head.attention.in_proj_bias"].chunk(3)
        query = (to_query @ weights["head.probe"][0, 0] + query_bias) / HEAD_DIM**0.5
        by_head = -1, HEAD_DIM, len(query)
        self.register_buffer("keys", (to_key * query[:, None]).reshape(by_head).sum(1).T.clone())
        self.register_buffer("values", to_value.reshape(by_head).mT.contiguous())
        self.register_buffer("value_bias", value_bias.clone())
        self.projection = linear(weights, "head.attention.out_proj")
        self.norm = layer_norm(weights, "head.layernorm")
        self.fc1, self.fc2 = linear(weights, "head.mlp.fc1"), linear(weights, "head.mlp.fc2")

    def forward(self, tokens: Tensor) -> Tensor:
        """tokens: (pictures, patches, embed_dim); result: (pictures, embed_dim)"""
        by_head = (tokens @ self.keys).softmax(1).mT @ tokens
        attended = torch.transpose(by_head.transpose(0, 1) @ self.values, 0, 1).flatten(1)
        pooled: Tensor = self.projection(attended + self.value_bias)
        change: Tensor = self.fc2(functional.gelu(self.fc1(self.norm(pooled)), approximate="tanh"))
        return pooled + change


def blocks_of(weights: Weights) -> Blocks:
    """Of either tower."""
    depth = sum(name.startswith("encoder") and "norm1.weight" in name for name in weights)
    return Blocks(_block(weights, f"encoder.layers.{n}") for n in range(depth))


def _block(weights: Weights, name: str) -> Block:
    return Block(
        [layer_norm(weights, f"{name}.layer_norm{n}") for n in (1, 2)],
        [linear(weights, f"{name}.self_attn.{part}_proj") for part in ("q", "k", "v", "out")],
        [linear(weights, f"{name}.mlp.fc{n}") for n in (1, 2)],
        gelu="tanh",
    )
