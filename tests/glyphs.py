"""Made-up handwriting for the tests."""

import numpy as np
from PIL import Image, ImageDraw

from tests.pictures import saved, zipped


def glyph(character, hand, size=64, ink="black", paper="white"):
    """A PNG of a character's one crooked stroke, as that hand writes it."""
    corners = np.random.default_rng(character).uniform(0.2, 0.8, (5, 2))
    corners += np.random.default_rng([character, hand]).normal(0, 0.02, corners.shape)
    image = Image.new("RGB", (size, size), paper)
    ImageDraw.Draw(image).line((size * corners).flatten().tolist(), ink, size // 32)
    return saved(image, "PNG")


def alphabet_zip(characters, hands):
    return zipped({f"{c}/{h}.png": glyph(c, h) for c in range(characters) for h in range(hands)})
