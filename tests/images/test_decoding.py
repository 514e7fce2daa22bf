import gzip
import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageDraw, ImageEnhance, PngImagePlugin

from examples.draw import draw
from kenshot.errors import BadPictureError
from kenshot.images.copies import make_copy
from kenshot.images.decoding import decode
from kenshot.images.picture import Crop
from tests.pictures import saved

pillow_heif.register_heif_opener()

HOUSE = draw("house", 1).resize((120, 80))
GREY = HOUSE.convert("L")
PQ, HLG = 16, 18
KINDS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP"]


def stored(data, crop=None):
    return Image.open(io.BytesIO(make_copy(data, crop)))


def difference(image, reference):
    """The mean, in levels of 255."""
    assert image.size == reference.size
    return np.abs(np.asarray(image.convert("RGB"), int) - reference.convert("RGB")).mean()


def exif(**tags):
    block = Image.Exif()
    block.update(
        {{"orientation": 0x112, "artist": 0x13B}[tag]: value for tag, value in tags.items()}
    )
    return block.tobytes()


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_is_read(kind):
    assert difference(stored(saved(HOUSE, kind)), HOUSE) < 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "as_stored"),
    [
        (2, np.fliplr),
        (3, lambda rows: np.rot90(rows, 2)),
        (4, np.flipud),
        (5, lambda rows: rows.swapaxes(0, 1)),
        (6, np.rot90),
        (7, lambda rows: np.rot90(rows, 2).swapaxes(0, 1)),
        (8, lambda rows: np.rot90(rows, -1)),
    ],
)
def test_a_picture_is_turned_upright_before_it_is_cropped(kind, orientation, as_stored):
    data = saved(
        Image.fromarray(as_stored(np.asarray(HOUSE))), kind, exif=exif(orientation=orientation)
    )
    assert difference(stored(data, Crop(0.5, 0, 0.5, 0.75)), HOUSE.crop((60, 0, 120, 60))) < 5


@pytest.mark.parametrize(("kind", "order"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")])
def test_sixteen_bits_are_scaled(kind, order):
    deep = Image.fromarray((np.asarray(GREY, int) * 257).astype(order))
    assert difference(stored(saved(deep, kind)), GREY) == 0


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("RGBA", "PNG"),
        ("LA", "PNG"),
        ("P", "PNG"),
        ("RGBA", "GIF"),
        ("RGBA", "WEBP"),
        ("RGBA", "TIFF"),
    ],
)
def test_transparency_is_white(mode, kind):
    cutout = Image.new("RGBA", (40, 40), (0, 0, 0, 0))
    cutout.paste((0, 0, 0, 255), (0, 0, 20, 40))
    image = stored(saved(cutout.convert(mode), kind))
    assert min(image.getpixel((35, 20))) > 250
    assert max(image.getpixel((5, 20))) < 5


def logo(fill, outline=None, background=(0, 0, 0, 0)):
    image = Image.new("RGBA", (80, 80), background)
    ImageDraw.Draw(image).polygon([(40, 5), (75, 70), (5, 70)], fill, outline, width=3)
    return image


@pytest.mark.parametrize(
    ("fill", "outline", "background"),
    [
        ("white", None, "black"),
        ("#f0f0f0", None, "black"),
        ("white", "black", "white"),
        ("red", "white", "white"),
    ],
)
def test_only_a_cutout_that_would_vanish_on_white_goes_on_black(fill, outline, background):
    image = stored(saved(logo(fill, outline), "PNG"))
    assert difference(image, logo(fill, outline, background)) == 0


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF"])
@pytest.mark.parametrize("fade", [[], [0.2, 0.6]], ids=["cut", "fade"])
def test_an_animation_that_starts_blank_is_the_picture_that_follows(kind, fade):
    blank, *rest = (ImageEnhance.Brightness(HOUSE).enhance(level) for level in [0, *fade, 1, 0])
    assert difference(stored(saved(blank, kind, save_all=True, append_images=rest)), HOUSE) < 5


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "TIFF", "MPO"])
def test_the_first_frame_is_the_picture(kind):
    data = saved(HOUSE, kind, save_all=True, append_images=[Image.new("RGB", HOUSE.size)])
    assert difference(stored(data), HOUSE) < 4


def test_deep_grey_is_read_by_its_own_scale():
    fractions = np.asarray(GREY, np.float32) / 255
    fractions[0, 0] = 1.02
    assert difference(stored(saved(Image.fromarray(fractions), "TIFF")), GREY) < 0.1
    negative = saved(Image.fromarray(65535 - np.asarray(GREY, np.uint16) * 257), "TIFF")
    zero_is_black, zero_is_white = (b"\6\1\3\0\1\0\0\0" + value for value in (b"\1", b"\0"))
    assert difference(stored(negative.replace(zero_is_black, zero_is_white)), GREY) == 0


def test_a_png_with_outsize_or_damaged_metadata_is_read():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("history", "x" * 3_000_000, zip=True)
    notes.add_text("author", "INTACT")
    data = saved(HOUSE, "PNG", pnginfo=notes).replace(b"INTACT", b"BROKEN")
    assert difference(stored(data), HOUSE) == 0


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_and_blue_swapped = (
        srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    )
    swapped = Image.merge("RGB", HOUSE.split()[::-1])
    assert difference(stored(saved(swapped, "PNG", icc_profile=red_and_blue_swapped)), HOUSE) < 1


def as_hdr(image, transfer):
    """In BT.2020 with white at 203 nits, by the encoding curves of ITU-R BT.2100."""
    srgb = np.asarray(image) / 255
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = (203 * light @ np.transpose(to_2020)).clip(1e-6)
    if transfer == PQ:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [[0.2627], [0.6780], [0.0593]] / 1000) ** (-1 / 6)
        bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return Image.fromarray((255 * signal).round().astype(np.uint8))


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


@pytest.mark.parametrize("transfer", [PQ, HLG])
@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
def test_an_hdr_picture_keeps_its_colours(kind, transfer):
    hdr = as_hdr(HOUSE, transfer)
    if kind == "HEIF":
        data = saved(hdr, kind, quality=95, color_primaries=9, transfer_characteristics=transfer)
    elif kind == "AVIF":
        data = saved(hdr, kind, quality=95)
        data = data.replace(b"nclx\0\1\0\x0d", b"nclx" + struct.pack(">HH", 9, transfer))
    else:
        data = saved(hdr, kind)
        data = data[:33] + chunk(b"cICP", bytes([9, transfer, 0, 1])) + data[33:]
    assert difference(stored(data), HOUSE) < 7 < difference(hdr, HOUSE) / 3


@pytest.mark.parametrize("mode", ["CMYK", "LAB", "YCbCr"])
def test_other_colour_spaces_are_read(mode):
    assert difference(stored(saved(HOUSE.convert(mode), "TIFF")), HOUSE) < 3


@pytest.mark.parametrize(
    "metadata",
    [
        {"exif": b"Exif\0\0II*\0\xff\xff\xff\xff"},
        {"exif": exif(orientation=99)},
        {"icc_profile": b"?" * 200},
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_broken_metadata_is_ignored(metadata):
    assert difference(stored(saved(HOUSE, **metadata)), stored(saved(HOUSE))) == 0


@pytest.mark.parametrize("size", [(120, 80), (1200, 800)])
@pytest.mark.parametrize(
    "leave_secret",
    [
        lambda image: saved(image, exif=exif(artist="SECRET")),
        lambda image: saved(image, comment="SECRET"),
        lambda image: saved(image, xmp=b"SECRET"),
        lambda image: saved(image) + b"SECRET\xff\xd9",
        lambda image: saved(image)[:-2] + b"\xff\xfe\0\x08SECRET\xff\xd9",
        lambda image: saved(image, "PNG", exif=exif(artist="SECRET")),
    ],
)
def test_a_copy_has_no_metadata(size, leave_secret):
    assert b"SECRET" not in make_copy(leave_secret(HOUSE.resize(size)))


@pytest.mark.parametrize(
    ("size", "copied"),
    [
        ((1, 1), (1, 1)),
        ((336, 500), (336, 500)),
        ((672, 672), (336, 336)),
        ((4000, 3000), (448, 336)),
        ((1, 30000), (1, 2688)),
    ],
)
def test_a_copy_is_small_and_its_own_copy_is_the_same(size, copied):
    copy = make_copy(saved(HOUSE.resize(size), "BMP"))
    assert Image.open(io.BytesIO(copy)).size == copied
    assert difference(stored(copy), decode(copy, 336)) == 0


def test_a_large_jpeg_is_decoded_at_reduced_scale_but_not_below_the_crops_need():
    data = saved(HOUSE.resize((4000, 3000)))
    assert decode(data, 300).size == (500, 375)
    assert min(decode(data, 300, Crop(0.4, 0.4, 0.2, 0.2)).size) >= 300
    assert decode(data, 300, Crop(0.999999, 0, 1e-300, 1e-300)).size == (1, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_truncated_file_is_refused(kind):
    data = saved(draw("house", 1), kind)
    with pytest.raises(BadPictureError, match=f"The {kind} file is truncated"):
        decode(data[: len(data) * 2 // 3], 100)


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_blocks": 2}, {"optimize": True}]


@pytest.mark.parametrize("options", JPEG_KINDS, ids=str)
@pytest.mark.parametrize("missing", [1, 2])
def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(options, missing):
    data = saved(HOUSE, exif=exif(orientation=6), **options)
    assert difference(stored(data[:-missing]), stored(data)) == 0


@pytest.mark.parametrize("options", JPEG_KINDS, ids=str)
def test_a_jpeg_that_lacks_any_more_is_refused_wherever_it_was_cut(options):
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    data = saved(Image.fromarray(noise), **options)
    for size in range(data.index(b"\xff\xda"), len(data) - 3):
        with pytest.raises(BadPictureError, match="truncated"):
            decode(data[:size], 100)


def test_a_padded_jpeg_is_not_stored_whole():
    data = saved(HOUSE)
    copy = make_copy(data[:-2] + bytes(1 << 20) + data[-2:])
    assert len(copy) < 3 * HOUSE.width * HOUSE.height
    assert difference(Image.open(io.BytesIO(copy)), stored(data)) == 0


def png_header(width, height):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b""))


def tiff_header(tile):
    tags = {256: 16, 257: 16, 258: 8, 259: 8, 262: 1, 322: tile, 323: tile, 324: 8, 325: 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0\x08\0\0\0" + struct.pack("<H", len(tags)) + entries + bytes(4)


def flat_webp(side):
    """A lossless one of a single colour holds no pixel data, so only its size need change."""
    data = saved(Image.new("RGB", (8, 8)), "WEBP", lossless=True)
    return data[:21] + struct.pack("<I", (side - 1) * (1 + (1 << 14))) + data[25:]


@pytest.mark.parametrize(
    ("data", "limit"),
    [
        (flat_webp(12_000), "62,500,000"),
        (flat_webp(16_384), "62,500,000"),
        (tiff_header(tile=16_000), "83,333,333"),
        (png_header(1, 50_000_000), "65,535 on a side"),
        (png_header(50_000_000, 1), "65,535 on a side"),
        (png_header(1, 500_000_000), "250,000,000"),
        (png_header(60_000, 60_000), "250,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore")
def test_a_small_file_that_would_fill_the_memory_is_refused(data, limit):
    with pytest.raises(BadPictureError, match=f"the limit is {limit}"):
        decode(data, 100)


def test_a_picture_shrunk_in_strips_has_no_seams():
    noise = np.random.default_rng(0).integers(0, 256, (2501, 2003), np.uint8)
    image = Image.fromarray(noise)
    assert difference(decode(saved(image, "BMP"), 280), image.reduce(7)) == 0


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (saved(HOUSE, "PDF"), "a PDF"),
        (b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>', "an SVG"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "a video"),
        (b"\n<!DOCTYPE html><title>404</title>", "a web page"),
        (saved(HOUSE, "TIFF", tiffinfo={254: 1}), "a camera's RAW"),
        (b"II*\0\x10\0\0\0CR\2\0", "a camera's RAW"),
        (b"\xff\x0a\xfa\x1f", "a JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "a JPEG XL"),
        (gzip.compress(saved(HOUSE)), "compressed with gzip"),
        (saved(HOUSE, "EPS"), "not a JPEG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(data, cause):
    with pytest.raises(BadPictureError, match=f"The file is {cause}"):
        decode(data, 100)


@given(st.sampled_from(KINDS), st.integers(0, 400), st.binary(min_size=1, max_size=4))
@pytest.mark.filterwarnings("ignore")
def test_a_corrupted_file_is_read_or_refused(kind, at, noise):
    data = saved(HOUSE.reduce(4), kind)
    try:
        image = decode(data[:at] + noise + data[at + len(noise) :], 100, max_pixels=10**6)
    except BadPictureError:
        return
    assert image.mode == "RGB"


@pytest.mark.parametrize(
    "folder", ["exif-orientation", "avif-orientation", "colour", "grey", "cutout"]
)
def test_each_real_file_looks_like_its_reference(shared_data, folder):
    files = sorted((shared_data / "formats" / folder).iterdir())
    (reference,) = (stored(file.read_bytes()) for file in files if file.stem == "reference")
    differences = {file.name: difference(stored(file.read_bytes()), reference) for file in files}
    assert max(differences.values()) < 6, differences


@pytest.mark.parametrize("name", ["black-first.gif", "pq.heic"])
def test_each_awkward_file_looks_like_the_boat(shared_data, name):
    image, boat = (stored((shared_data / "faults" / n).read_bytes()) for n in (name, "boat.jpg"))
    assert difference(image, boat) < 6
