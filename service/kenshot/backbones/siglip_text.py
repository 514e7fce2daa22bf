"""The text tower of SigLIP 2 (Tschannen et al., 2025)."""

import torch
from torch import Tensor, nn

from kenshot.backbones.siglip import blocks_of
from kenshot.backbones.vit import Weights, layer_norm, linear


class SiglipText(nn.Module):
    """From a transformers checkpoint, whose tensors it uses in place."""

    vocabulary: Tensor
    positions: Tensor

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        weights = {name.removeprefix("text_model."): each for name, each in weights.items()}
        self.register_buffer("vocabulary", weights["embeddings.token_embedding.weight"])
        self.register_buffer("positions", weights["embeddings.position_embedding.weight"])
        self.blocks = blocks_of(weights)
        self.norm = layer_norm(weights, "final_layer_norm")
        self.head = linear(weights, "head")

    def forward(self, ids: Tensor) -> Tensor:
        """ids: (texts, positions), padded; result: (texts, embed_dim)

        It was trained without a mask, so the padding takes part and cannot be left out.
        """
        *earlier, last = self.blocks
        tokens = self.vocabulary[ids] + self.positions
        for block in earlier:
            tokens = block(tokens)
        end, _ = last.at(tokens, torch.tensor([len(self.positions) - 1]))
        embeddings: Tensor = self.head(self.norm(end[:, 0]))
        return embeddings
