"""From a file's own colours to those that a viewer shows."""

import contextlib
import functools
import io
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageFilter

_Floats = NDArray[np.float64]

_NEARLY_WHITE = 230

# By their numbers in ITU-T H.273.
_PQ, _HLG = 16, 18
_TO_SRGB_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
"""From BT.2020, and from Display P3."""
_WHITE_NITS = 203  # Of paper in an HDR picture, by ITU-R BT.2408.
_HIGHLIGHTS_FROM = 0.9
_TABLE_SIZE = 52  # A point for every fifth level.


class CodePoints(NamedTuple):
    """How HEIC, AVIF and PNG name a colour space without a profile (CICP)."""

    primaries: int
    transfer: int


def colour_space(image: Image.Image, data: bytes) -> bytes | CodePoints | None:
    """An ICC profile or code points. None stands for sRGB."""
    if isinstance(profile := image.info.get("icc_profile"), bytes):
        return profile
    if nclx := image.info.get("nclx_profile"):
        return CodePoints(nclx["color_primaries"], nclx["transfer_characteristics"])
    # Pillow passes on neither of these.
    if image.format == "AVIF":
        found = re.search(rb"(?s)colrnclx\0(.)\0(.)", data[: data.find(b"mdat")])
    elif image.format == "PNG":
        found = re.search(rb"(?s)\0\0\0\x04cICP(.)(.)", data[: data.find(b"IDAT")])
    else:
        return None
    return CodePoints(*map(ord, found.groups())) if found else None


def eight_bit_converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """It gives any part of the picture in a mode that Pillow can resample."""
    if image.mode.startswith(("I", "F")):
        return _deep_grey_converter(image)
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("1", "L", "LA") else "RGBA"
    elif image.mode in ("1", "L"):
        mode = "L"
    else:
        mode = "CMYK" if image.mode == "CMYK" else "RGB"
    return lambda part: part if part.mode == mode else part.convert(mode)


def to_srgb(image: Image.Image, space: bytes | CodePoints | None) -> Image.Image:
    """An eight-bit picture in sRGB, with its transparency on white unless it would vanish there."""
    if image.mode in ("LA", "RGBA"):
        colours, alpha = to_srgb(image.convert(image.mode[:-1]), space), image.getchannel("A")
        flat = Image.new("RGB", image.size, "black" if _is_white(colours, alpha) else "white")
        flat.paste(colours, mask=alpha)
        return flat
    if isinstance(space, bytes) and (transform := _transform(space, image.mode)):
        return transform.apply(image)
    image = image if image.mode == "RGB" else image.convert("RGB")
    if isinstance(space, CodePoints) and (table := _lookup_table(space)):
        return image.filter(table)
    return image


def _is_white(colours: Image.Image, alpha: Image.Image) -> bool:
    """Whether most of a cutout is nearly white, and no darker outline would show its shape."""
    opacity = np.asarray(alpha)
    shape = opacity > opacity.max() // 2
    outline = np.zeros_like(shape)
    for inside, edge in (shape, outline), (shape.T, outline.T):
        edge[1:] |= inside[1:] & ~inside[:-1]
        edge[:-1] |= inside[:-1] & ~inside[1:]
    if not outline.any():
        return False
    white = np.asarray(colours).min(axis=2) >= _NEARLY_WHITE
    return bool(white[shape].mean() > 0.5 and white[outline].mean() > 0.5)


def _deep_grey_converter(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    tags = getattr(image, "tag_v2", {})
    if image.mode == "F":
        white = 1 if np.asarray(image.resize((1, 1), Image.Resampling.BOX)).item() <= 1 else 255
    else:
        white = 2 ** min(tags.get(ExifTags.Base.BitsPerSample, [16])[0], 16) - 1
    zero_is_white = tags.get(ExifTags.Base.PhotometricInterpretation) == 0

    def convert(part: Image.Image) -> Image.Image:
        grey = (np.array(part, np.float32) * (255 / white)).round().clip(0, 255).astype(np.uint8)
        return Image.fromarray(~grey if zero_is_white else grey)

    return convert


@functools.lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a broken profile, which viewers ignore too."""
    with contextlib.suppress(OSError, ImageCms.PyCMSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not ImageCms.getProfileDescription(source).startswith("sRGB IEC61966"):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    return None


@functools.lru_cache(maxsize=8)
def _lookup_table(space: CodePoints) -> ImageFilter.Color3DLUT | None:
    """None for sRGB, and for the spaces of video that are close to it."""
    is_hdr = space.transfer in (_PQ, _HLG)
    if not is_hdr and space.primaries not in _TO_SRGB_PRIMARIES:
        return None
    signal = np.indices([_TABLE_SIZE] * 3).reshape(3, -1)[::-1].T / (_TABLE_SIZE - 1)
    matrix = np.array(_TO_SRGB_PRIMARIES.get(space.primaries, np.eye(3)))
    light = (_linear_light(signal, space.transfer) @ matrix.T).clip(0)
    if is_hdr:
        # Highlights are squeezed in below white, all channels alike so that they keep their hue.
        peak, room = light.max(axis=1, keepdims=True).clip(_HIGHLIGHTS_FROM), 1 - _HIGHLIGHTS_FROM
        light *= (_HIGHLIGHTS_FROM + room * np.tanh((peak - _HIGHLIGHTS_FROM) / room)) / peak
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return ImageFilter.Color3DLUT(_TABLE_SIZE, srgb.astype(np.float32).ravel())


def _linear_light(signal: _Floats, transfer: int) -> _Floats:
    """With white paper at 1. The HDR curves are those of ITU-R BT.2100, tables 4 and 5.

    signal, result: (colours, 3)
    """
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        share = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
        return np.asarray(share * 10_000 / _WHITE_NITS)
    if transfer == _HLG:  # On its reference display of 1,000 nits.
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        luminance = scene @ [[0.2627], [0.6780], [0.0593]]
        return np.asarray(scene * luminance**0.2 * 1000 / _WHITE_NITS)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
