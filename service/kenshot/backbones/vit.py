"""The parts that vision transformers share, made from a checkpoint's tensors, for inference."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

HEAD_DIM = 64
NORM_EPSILON = 1e-6

Weights = Mapping[str, Tensor]


class Block(nn.Module):
    """One pre-norm transformer block."""

    def __init__(
        self,
        norms: Sequence[nn.LayerNorm],
        attention: Sequence[nn.Linear],
        mlp: Sequence[nn.Linear],
        gelu: Literal["none", "tanh"] = "none",
    ) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = norms
        # One product for the three would have to be split, which on a CPU costs more than it saves.
        self.query, self.key, self.value, self.projection = attention
        self.fc1, self.fc2 = mlp
        self.activation = nn.Sequential(nn.GELU(gelu))

    def forward(self, tokens: Tensor) -> Tensor:
        """tokens, result: (pictures, tokens, embed_dim)"""
        normed = self.attention_norm(tokens)
        return self._updated(tokens, self.query(normed), self.key(normed), self.value(normed))

    def at(self, tokens: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Only the tokens at these places; and where the first of them looks, among the patches.

        results: (pictures, places, embed_dim); (pictures, tokens − 1), the mean over the heads
        """
        normed = self.attention_norm(tokens)
        queries, keys = self.query(normed.index_select(1, places)), self.key(normed)
        updated = self._updated(tokens.index_select(1, places), queries, keys, self.value(normed))
        products = torch.unflatten(keys[:, 1:] * queries[:, :1], -1, (-1, HEAD_DIM))
        return updated, (products.sum(-1) / HEAD_DIM**0.5).softmax(1).mean(2)

    def _updated(self, tokens: Tensor, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        attended: Tensor = tokens + self.projection(_attend(queries, keys, values))
        change: Tensor = self.fc2(self.activation(self.fc1(self.mlp_norm(attended))))
        return attended + change


class Blocks(nn.ModuleList):
    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[Block]: ...


def patchify(pixels: Tensor, patch: int) -> Tensor:
    """pixels: (pictures, height, width, 3); result: (pictures, patches, patch × patch × 3)"""
    pictures, rows, columns = pixels.shape[0], pixels.shape[1] // patch, pixels.shape[2] // patch
    patches = pixels.reshape(pictures, rows, patch, columns, patch * 3).transpose(2, 3)
    return patches.reshape(pictures, rows * columns, patch * patch * 3)


def patch_embedding(
    weights: Weights, name: str, mean: Sequence[float], std: Sequence[float]
) -> nn.Linear:
    """The convolution as a product on values from 0 to 1, with their normalisation folded in."""
    kernel = weights[f"{name}.weight"].permute(0, 2, 3, 1) / torch.tensor(std)
    bias = weights[f"{name}.bias"] - (kernel * torch.tensor(mean)).sum(dim=(1, 2, 3))
    return _linear(kernel.flatten(1), bias)


def linear(weights: Weights, name: str, scale: Tensor | None = None) -> nn.Linear:
    """With each output multiplied by `scale`."""
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return (
        _linear(weight, bias) if scale is None else _linear(weight * scale[:, None], bias * scale)
    )


def layer_norm(weights: Weights, name: str) -> nn.LayerNorm:
    norm = nn.LayerNorm(len(weights[f"{name}.weight"]), eps=NORM_EPSILON)
    norm.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return norm


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.load_state_dict({"weight": weight, "bias": bias}, assign=True)
    return layer


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():  # ONNX's operator parts the heads itself, without copies.
        heads = queries.shape[-1] // HEAD_DIM
        return torch.onnx.ops.attention(
            queries, keys, values, q_num_heads=heads, kv_num_heads=heads
        )[0]
    queries, keys, values = (
        torch.unflatten(part, -1, (-1, HEAD_DIM)).transpose(1, 2)
        for part in (queries, keys, values)
    )
    return functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
