import io

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from examples.draw import draw
from kenshot.errors import BadPictureError
from kenshot.images.copies import make_copy
from kenshot.images.decoding import decode
from kenshot.images.picture import Crop
from tests.pictures import saved

pillow_heif.register_heif_opener()

HOUSE = draw("house", 1).resize((120, 80))
GREY = HOUSE.convert("L")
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
