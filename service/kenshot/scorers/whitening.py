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

    residuals R: (supports, width); result: (the lesser of supports and width, width)
    """
    count, width = residuals.shape
    is_few = count <= width
    scatter = residuals @ residuals.T if is_few else residuals.T @ residuals
    variances, axes = torch.linalg.eigh(scatter)
    variances = variances.clamp_min(0)
    shrinkage = LEAST_SHRINKAGE + variances.sum() * (RELATIVE_SHRINKAGE / count + 1 / width)
    # Each axis has the length √variance, and is shortened by 1 − 1 / stretch.
    directions = axes.T @ residuals if is_few else (axes * variances.sqrt()).T
    stretch = (1 + variances / shrinkage).sqrt()
    whitener: Tensor = directions * (shrinkage * stretch * (stretch + 1)).rsqrt()[:, None]
    return whitener


def whiten(whitener: Tensor, features: Tensor) -> Tensor:
    """features, result: (rows, width), the result of length 1"""
    return functional.normalize(features.addmm(features @ whitener.T, whitener, alpha=-1), dim=-1)
