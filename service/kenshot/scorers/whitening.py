"""Plays down the directions in which an episode's supports differ within their labels."""

import torch
from torch import Tensor
from torch.nn import functional

# The variance that every direction is taken to have, seen in the supports or not: a part that
# follows the supports' own spread, and a floor for when they have none.
RELATIVE_SHRINKAGE = 1.2
LEAST_SHRINKAGE = 0.05


def fit_whitener(residuals: Tensor) -> Tensor:
    """B such that I − BᵀB is (I + RᵀR / λ)^(−1/2), which for few supports is small to keep.

    residuals R: (supports, embed_dim); result: (the lesser of supports and embed_dim, embed_dim)
    """
    count, embed_dim = residuals.shape
    is_few = count <= embed_dim
    scatter = residuals @ residuals.T if is_few else residuals.T @ residuals
    variances, axes = torch.linalg.eigh(scatter)
    variances = variances.clamp_min(0)
    shrinkage = LEAST_SHRINKAGE + variances.sum() * (RELATIVE_SHRINKAGE / count + 1 / embed_dim)
    # Each axis has the length √variance, and is shortened by 1 − 1 / stretch.
    directions = axes.T @ residuals if is_few else (axes * variances.sqrt()).T
    stretch = (1 + variances / shrinkage).sqrt()
    whitener: Tensor = directions * (shrinkage * stretch * (stretch + 1)).rsqrt()[:, None]
    return whitener


def whiten(whitener: Tensor, features: Tensor) -> Tensor:
    """features, result: (rows, embed_dim), the result of length 1"""
    return functional.normalize(features.addmm(features @ whitener.T, whitener, alpha=-1), dim=-1)
