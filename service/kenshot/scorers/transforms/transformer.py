"""FEAT's self-attention, the transform of SnaTCHer-F."""

from torch import Tensor, nn


class Transformer(nn.Module):
    """P′ = LN(P + W_O · softmax(Q Kᵀ / √m) V), with one head (equation 4).

    As in the authors' code, there is an output projection and dropout, and no factor of 1/N.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.attention_dropout = nn.Dropout(0.1)
        output = nn.Linear(width, width)
        nn.init.zeros_(output.weight)  # It starts as layer norm, which already ranks well.
        self.projection = nn.Sequential(output, nn.Dropout(0.5))
        self.norm = nn.LayerNorm(width)

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, width)"""
        queries, keys, values = self.qkv(prototypes).chunk(3, dim=-1)
        attention = (queries @ keys.mT / prototypes.shape[-1] ** 0.5).softmax(dim=-1)
        change = self.projection(self.attention_dropout(attention) @ values)
        transformed: Tensor = self.norm(prototypes + change)
        return transformed
