"""From a file's bytes to its pixels as they are stored, within a bound on memory."""

import contextlib
import functools
import io
import re
import struct
from collections.abc import Iterator

from PIL import ExifTags, Image, ImageFile, ImageStat

from kenshot.errors import BadPictureError
from kenshot.images.colour import to_srgb
from kenshot.images.formats import RAW, require_picture

_MAX_SIDE = 65_535  # JPEG's own limit. A picture is shrunk by its short side, so it needs one.

_BLANK_CONTRAST = 3  # The standard deviation, in levels of 255.
_FRAMES_TRIED = 100

_START_OF_SCAN, _END_OF_JPEG = b"\xff\xda", b"\xff\xd9"
_SEGMENT = re.compile(rb"(?s)\xff[\xc0-\xcf\xda-\xfe](..)")  # A marker, and a length.


def load(data: bytes, side: int, max_pixels: int) -> Image.Image:
    """At reduced scale where the format allows, with `side` pixels or more each way."""
    kind = require_picture(data)
    with _decoding(kind, max_pixels):
        image = _open(data, kind)
        if _is_preview_of_raw(image):
            raise BadPictureError("not_a_picture", f"The file is {RAW}.")
        if kind == "HEIF" and image.width * image.height <= max_pixels:
            image.draft(None, (side, side))  # A thumbnail, if one serves, is all that is decoded.
        limit = int(max_pixels * _share_of_limit(image, data))
        _check_size(image, limit)
        if kind == "JPEG":
            return _load_jpeg(data, image, side)
        image.load()
        if _is_animated(image) and _contrast(image) < _BLANK_CONTRAST:
            frame = _clearest_frame(image, limit)
            image = _open(data, kind)
            image.seek(frame)
            image.load()
        return image


def _open(data: bytes, kind: str) -> ImageFile.ImageFile:
    if kind == "HEIF":
        _register_heif()
    # While only the header is read, this forgives damaged or outsize metadata and nothing else.
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        return Image.open(io.BytesIO(data), formats=[kind])
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False


@contextlib.contextmanager
def _decoding(kind: str, max_pixels: int) -> Iterator[None]:
    # Pillow refuses twice this, also where it would take memory before we could see the size.
    usual_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, max_pixels
    try:
        yield
    except BadPictureError:
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels(f"over {2 * max_pixels:,}", f"{max_pixels:,} in all") from None
    except Exception as error:  # Each decoder has its own ways to complain.
        raise BadPictureError(
            "damaged_picture", f"The {kind} file is truncated or damaged. Save or copy it again."
        ) from error
    finally:
        Image.MAX_IMAGE_PIXELS = usual_limit


def _share_of_limit(image: ImageFile.ImageFile, data: bytes) -> float:
    """The limit on pixels allows each of them 4 bytes, and some decoders take 12 or 16."""
    if image.format == "HEIF":
        # A phone's takes 7.6. This share still admits the largest, of 200 megapixels.
        is_plain = image.info["bit_depth"] == 8 and image.info.get("chroma") == 420
        return 0.8 if is_plain and image.mode == "RGB" else 1 / 4
    if image.format in ("JPEG", "MPO"):
        # One in several scans is held whole, however far it is then reduced.
        components = data[_first_scan(data) + 4]
        return 1 / 3 if "progressive" in image.info or components < len(image.getbands()) else 1
    if image.format in ("WEBP", "AVIF") or _is_animated(image):
        return 1 / 4
    return 1 / 3 if image.format == "TIFF" else 1


def _check_size(image: Image.Image, limit: int) -> None:
    tags = getattr(image, "tag_v2", {})  # A TIFF is decoded by whole tiles, even past its edges.
    width = max(image.width, tags.get(ExifTags.Base.TileWidth, 0))
    height = max(image.height, tags.get(ExifTags.Base.TileLength, 0))
    size = f"{width} × {height}"
    if width * height > limit:
        raise _too_many_pixels(size, f"{limit:,} in all for this kind of {image.format} file")
    if max(image.size) > _MAX_SIDE:
        raise BadPictureError(
            "too_many_pixels",
            f"The picture has {size} pixels, and the limit is {_MAX_SIDE:,} on a side. Shrink it.",
        )


def _too_many_pixels(count: str, limit: str) -> BadPictureError:
    return BadPictureError(
        "too_many_pixels",
        f"The picture has {count} pixels, and the limit is {limit} (KENSHOT_MAX_PIXELS). "
        "Shrink it.",
    )


def _is_preview_of_raw(image: Image.Image) -> bool:
    """Most RAW files are TIFFs whose first picture is a tiny preview."""
    tags = getattr(image, "tag_v2", {})
    return ExifTags.Base.DNGVersion in tags or tags.get(ExifTags.Base.NewSubfileType) == 1


def _is_animated(image: Image.Image) -> bool:
    """A TIFF's pages and a phone's depth maps are no frames."""
    return image.format in ("GIF", "PNG", "WEBP", "AVIF") and getattr(image, "is_animated", False)


def _clearest_frame(animation: Image.Image, limit: int) -> int:
    """The first with nearly the most contrast, so that a fade from black is passed over too."""
    contrasts = [_contrast(animation)]
    pixels = animation.width * animation.height
    Image.MAX_IMAGE_PIXELS = limit // 2  # A GIF's later frame may be far larger.
    with contextlib.suppress(EOFError, Image.DecompressionBombError):
        while len(contrasts) < _FRAMES_TRIED:
            animation.seek(len(contrasts))
            if (pixels := pixels + animation.width * animation.height) > limit:
                break
            contrasts.append(_contrast(animation))
    return next(n for n, contrast in enumerate(contrasts) if contrast >= 0.9 * max(contrasts))


def _contrast(frame: Image.Image) -> float:
    sample = frame.resize((128, 128), Image.Resampling.NEAREST).convert("RGBA")
    return max(ImageStat.Stat(to_srgb(sample, None)).stddev)


def _load_jpeg(data: bytes, image: ImageFile.ImageFile, side: int) -> Image.Image:
    """Also one that lacks only its end marker, as IP cameras send it."""
    try:
        return _reduced(image, side)
    except OSError:
        if "progressive" in image.info and not _has_all_scans(data[_first_scan(data) :], image):
            raise
        image.close()
        # A decoder passes over what follows a whole picture, and paints a cut one with it.
        if _checksum(_ended(data, b"\0", side)) != _checksum(image := _ended(data, b"\xaa", side)):
            raise
        return image


def _reduced(jpeg: ImageFile.ImageFile, side: int) -> ImageFile.ImageFile:
    jpeg.draft(None, (side, side))
    jpeg.load()
    return jpeg


def _ended(data: bytes, filler: bytes, side: int) -> ImageFile.ImageFile:
    """With filler also after each restart marker, one of which the decoder may be waiting for."""
    restarts = (bytes([0xFF, marker]) for marker in range(0xD0, 0xD8))
    ending = (filler * 64).join([data.removesuffix(b"\xff"), *restarts, _END_OF_JPEG])
    return _reduced(_open(ending, "JPEG"), side)


def _checksum(image: Image.Image) -> int:
    """Row by row, so that a large picture is not copied."""
    rows = (image.crop((0, y, image.width, y + 1)).tobytes() for y in range(image.height))
    return hash(tuple(map(hash, rows)))


def _first_scan(jpeg: bytes) -> int:
    """Its position. Going from segment to segment passes over any thumbnail's."""
    position = 0
    while (segment := _SEGMENT.search(jpeg, position)) and segment[0][:2] != _START_OF_SCAN:
        position = segment.start(1) + int.from_bytes(segment[1])
    return segment.start() if segment else len(jpeg)


def _has_all_scans(scans: bytes, jpeg: Image.Image) -> bool:
    """Whether they bring the last bit of each component's 64 coefficients (ITU T.81, B.2.3)."""
    coefficients = 0
    for scan in re.finditer(_START_OF_SCAN + b"..(.)", scans, re.DOTALL):
        components = ord(scan[1])
        first, last, bits = struct.unpack_from("3B", scans, scan.end() + 2 * components)
        coefficients += 0 if bits & 0xF else components * (last - first + 1)
    return coefficients >= 64 * len(jpeg.getbands())


@functools.cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
