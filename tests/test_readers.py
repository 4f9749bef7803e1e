"""Image formats, and which of their values are black and white."""

import io
import struct
import subprocess
import sys
import tracemalloc

import hypothesis
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import strategies as st
from image_helpers import BOX, COLOUR, RAMP, levels, load, near
from PIL import Image

import lalpha_keras as lk
from lalpha_keras import runs
from lalpha_keras.datasets import readers
from lalpha_keras.datasets.readers.reader import Request
from lalpha_keras.runs.reuse import Reuse


def tiff(*pages, **options):
    file, opening = io.BytesIO(), {x: options.pop(x, None) for x in ("bigtiff", "byteorder")}
    with tifffile.TiffWriter(file, **opening) as writer:
        for page in pages:
            writer.write(page, metadata=None, **options)
    return file.getvalue()


def pillow(image, kind="PNG", **options):
    image = image if isinstance(image, Image.Image) else Image.fromarray(image)
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def pnm(values, most=None):
    height, width, channels = values.shape
    header = f"P{5 + channels // 3} {width} {height} {most or np.iinfo(values.dtype).max}\n"
    return header.encode() + values.astype(values.dtype.newbyteorder(">")).tobytes()


def heic(values, **options):
    mode = ("L" if values.shape[2] == 1 else "RGB") + ";16" * (values.itemsize == 2)
    image = pillow_heif.from_bytes(mode, values.shape[1::-1], values.tobytes())
    image.save(file := io.BytesIO(), quality=-1, chroma=444, matrix_coefficients=0, **options)
    return file.getvalue()


def plain(values):
    return values[..., 0] if values.shape[2] == 1 else values


def kind(values):
    return {"photometric": "minisblack" if values.shape[2] == 1 else "rgb"}


LOSSLESS = {
    "png": imagecodecs.png_encode,
    "pnm": pnm,
    "jp2": lambda x: imagecodecs.jpeg2k_encode(plain(x), level=0, planar=False),
    "tiff": lambda x: tiff(plain(x), **kind(x)),
    "big-endian LZW tiff": lambda x: tiff(plain(x), byteorder=">", compression="lzw", **kind(x)),
    "tiled BigTIFF": lambda x: tiff(plain(x), bigtiff=True, tile=(16, 16), **kind(x)),
}
EIGHT_BITS = {
    "bmp": lambda x: pillow(plain(x), "BMP"),
    "webp": lambda x: pillow(plain(x), "WEBP", lossless=True),
    "gif": lambda x: pillow(plain(x), "GIF"),
    "avif": lambda x: imagecodecs.avif_encode(plain(x), level=100, speed=10),
}


@pytest.mark.parametrize("name", [*LOSSLESS, *EIGHT_BITS])
@hypothesis.settings(max_examples=12)
@hypothesis.given(st.integers(2, 15), st.integers(5, 17), st.sampled_from([1, 3]), st.booleans())
def test_random_pixels_come_back(name, height, width, channels, is_deep):
    dtype = np.uint16 if is_deep and name in LOSSLESS else np.uint8
    random = np.random.default_rng([height, width])
    values = random.integers(np.iinfo(dtype).max + 1, size=(height, width, channels), dtype=dtype)
    data = (LOSSLESS | EIGHT_BITS)[name](values)
    (frame,) = readers.frames(io.BytesIO(data), Request())
    found = frame.pixels if isinstance(frame.pixels, np.ndarray) else frame.pixels.convert("RGB")
    assert readers.is_image(data[: readers.HEAD_BYTES]) and (np.asarray(found) == values).all()


@pytest.mark.parametrize("name", LOSSLESS)
def test_deep_colour_follows_the_rule_for_gray(tmp_path, name, capsys):
    files = {"a.png": LOSSLESS[name](values := levels(COLOUR, 4095))}
    assert near(load(tmp_path, files), values / 4095 * 255, 0.501)
    assert "4095 as white" in capsys.readouterr().err
    assert near(load(tmp_path, files, value_range=(0, 2040)), np.minimum(values / 8, 255), 0.501)
    twin = {"a.png": pillow(levels(COLOUR))}
    assert near(load(tmp_path, files, image_size=12), load(tmp_path, twin, image_size=12))


@pytest.mark.parametrize(
    "encode",
    [
        lambda x: heic(x << 6),
        lambda x: imagecodecs.avif_encode(x, level=100, bitspersample=10, speed=10),
    ],
)
def test_a_photo_states_its_own_depth(tmp_path, encode):
    files = {"dark.jpg": encode(values := levels(COLOUR / 5, 1023))}
    assert near(load(tmp_path, files), values / 1023 * 255)
    assert near(load(tmp_path, files, value_range=(0, 255)), values)


def test_a_ppm_states_its_own_white(tmp_path):
    assert near(load(tmp_path, {"a.ppm": pnm(levels(COLOUR, 1000), 1000)}), COLOUR * 255)


def test_heic_is_exact_and_upright_whatever_its_name(tmp_path):
    values = np.random.default_rng(0).integers(256, size=(18, 26, 3), dtype=np.uint8)
    assert near(load(tmp_path, {"a.heic": heic(values), "b.jpg": heic(values)}), [values] * 2, 0)
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = load(tmp_path, {"a.HEIC": heic(values, exif=exif.tobytes())})
    assert np.array_equal(turned[0], np.rot90(values, -1))


def tiff_kinds():
    gray, rgb, index = levels(RAMP), levels(COLOUR), levels(RAMP, 15)
    planes = {"photometric": "rgb", "planarconfig": "separate"}
    yield "planar", tiff(np.moveaxis(levels(COLOUR, 65520), 2, 0), **planes), rgb
    yield "planar bytes", tiff(np.moveaxis(rgb, 2, 0), **planes), rgb
    yield "float", tiff(COLOUR.astype("f4"), photometric="rgb"), rgb
    yield "half", tiff(RAMP.astype("f2")), gray
    yield "signed", tiff(levels(RAMP, 4095).astype("i2")), gray
    yield "packed", tiff(levels(RAMP, 4095), bitspersample=12), gray
    yield "4 bits", tiff(index, bitspersample=4), index * 17
    yield "1 bit", tiff(BOX > 0, photometric="minisblack"), BOX * 255
    yield "fax", tiff(BOX > 0, photometric="miniswhite"), 255 - BOX * 255
    for white in 255, 4095, 65535:
        yield f"{white} is black", tiff(levels(RAMP, white), photometric="miniswhite"), 255 - gray
    palette = np.random.default_rng(0).integers(256, size=(256, 3), dtype=np.uint16)
    yield "palette", tiff(index, photometric="palette", colormap=palette.T * 257), palette[index]
    for white in 255, 65535:
        inks = levels(np.dstack([1 - COLOUR, 0 * RAMP]), white)
        yield f"CMYK to {white}", tiff(inks, photometric="separated"), rgb
        alpha = np.where(BOX, 1, 0.6)[..., None]
        for meaning, colour in ("unassalpha", COLOUR), ("assocalpha", COLOUR * alpha):
            values = levels(np.dstack([colour, alpha]), white)
            data = tiff(values, photometric="rgb", extrasamples=[meaning])
            yield f"{meaning} to {white}", data, np.dstack([COLOUR, alpha]) * 255
        turn = [(274, "H", 1, 6)]
        yield f"turned {white}", tiff(np.rot90(levels(RAMP, white)), extratags=turn), gray
    yield "unused", tiff(np.dstack([rgb, BOX]), photometric="rgb", extrasamples=[0]), rgb
    yield (
        "YCbCr",
        pillow(Image.fromarray(rgb).convert("YCbCr"), "TIFF", compression="tiff_lzw"),
        rgb,
    )
    jpeg = {"compression": "jpeg", "compressionargs": {"level": 100}, "subsampling": (1, 1)}
    yield "JPEG", tiff(rgb, photometric="rgb", **jpeg), rgb
    yield "pyramid", tiff(gray, gray[::2, ::2], gray[::4, ::4]), gray


@pytest.mark.parametrize(
    ("name", "data", "expected"), list(tiff_kinds()), ids=lambda x: str(x)[:20] * isinstance(x, str)
)
def test_kinds_of_tiff(tmp_path, name, data, expected):
    assert near(load(tmp_path, {"a.tif": data}), expected, 3 if name in ("JPEG", "YCbCr") else 1.5)


def test_every_page_is_an_image_of_its_files_class(tmp_path, capsys):
    pages = np.random.default_rng(0).integers(256, size=(6, 16, 16), dtype=np.uint8)
    for name in "ab":
        (tmp_path / name).mkdir()
    with tifffile.TiffWriter(tmp_path / "a/1.tif") as writer:
        writer.write(pages[0, :12, :12], subfiletype=1)  # A thumbnail.
        writer.write(pages[:5], photometric="minisblack")
    first, second = map(Image.fromarray, pages[[5, 0]])
    first.save(tmp_path / "b/1.gif", save_all=True, append_images=[second])
    data = lk.datasets.load(tmp_path)
    assert near(data.images, pages, 0) and data.labels.tolist() == [0] * 5 + [1]
    told = capsys.readouterr().err
    assert "5 pages in 1 file" in told and "first frame of 1 image" in told
    assert "0 as black and 255 as white" in told
    assert near(lk.datasets.load(tmp_path / "a/1.tif").images, pages[:5], 0)
    assert near(lk.datasets.load(tmp_path / "b/1.gif").images, pages[[5, 0]], 0)
    tifffile.imwrite(tmp_path / "imagej.tif", pages, imagej=True, truncate=True)
    assert near(lk.datasets.load(tmp_path / "imagej.tif").images, pages, 0)
    first.save(tmp_path / "one.png")
    with pytest.raises(lk.InputError, match="single image"):
        lk.datasets.load(tmp_path / "one.png")


def test_a_stack_is_read_in_flat_memory(tmp_path):
    stack = np.resize(levels(RAMP, 4095), (100, 256, 256))
    tifffile.imwrite(tmp_path / "stack.tif", stack)
    load(tmp_path, {"imports.tif": tiff(stack[0])})
    tracemalloc.start()
    images = lk.datasets.load(tmp_path / "stack.tif").images
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < stack.nbytes / 3 and near(images[-1], stack[-1] / 4095 * 255)


def test_bad_files_are_named_and_leave_no_pages_behind(tmp_path):
    good = levels(RAMP)
    huge = tiff(good)
    for tag in 256, 257:
        huge = huge.replace(*(struct.pack("<HHII", tag, 4, 1, side) for side in (32, 10**6)))
    tifffile.imwrite(stack := io.BytesIO(), np.stack([good.T] * 6))
    channels = tiff(np.dstack([good] * 5), photometric="minisblack", planarconfig="contig")
    files = {"a.tif": stack.getvalue()[:3000], "b.tif": huge, "c.tif": channels}
    files |= {"d.heic": heic(levels(COLOUR))[:-99], "e.tif": tiff(good)}
    named = "(?s)4 unreadable.*a.tif: .*b.tif: .*limit.*c.tif: it has 5 channels"
    with pytest.raises(lk.InputError, match=named):
        load(tmp_path, files)
    assert near(load(tmp_path, files, skip_unreadable=True), good, 0)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("size", [None, 12])
def test_masks_of_0_and_1_are_as_those_of_0_and_255(tmp_path, dtype, size, capsys):
    def masks(white, dtype):
        return {f"{i}.png": pillow((x * white).astype(dtype)) for i, x in enumerate([BOX, 0 * BOX])}

    found = load(tmp_path, masks(1, dtype), image_size=size)
    assert " 1 as white" in capsys.readouterr().err
    twins = load(tmp_path, masks(255, np.uint8), image_size=size)
    assert np.abs(found - twins.astype(int)).mean() < 0.5


def test_label_maps_need_their_white(tmp_path):
    files = {"a.png": pillow(BOX), "b.png": pillow(BOX * 3)}
    with pytest.raises(lk.InputError, match=r"value_range=\(0, 3\)"):
        load(tmp_path, files)
    assert near(load(tmp_path, files, value_range=(0, 3)), [BOX * 85, BOX * 255], 0)
    assert near(load(tmp_path, files, value_range=(0, 255)), [BOX, BOX * 3], 0)


def test_a_stack_that_lost_its_later_pages_is_refused(tmp_path):
    tifffile.imwrite(file := io.BytesIO(), np.stack([levels(RAMP)] * 6))
    (tmp_path / "cut.tif").write_bytes(file.getvalue()[:-600])
    with pytest.raises(lk.InputError, match=r"cut\.tif cannot be read"):
        lk.datasets.load(tmp_path / "cut.tif")


def test_a_dark_image_among_others_stays_dark(tmp_path):
    images = load(tmp_path, {"a.png": pillow(BOX), "b.png": pillow(BOX * 90)})
    assert near(images, [BOX, BOX * 90], 0)


def test_white_shapes_on_a_clear_ground_go_on_black(tmp_path):
    white, black = (pillow(np.dstack([0 * BOX + ink] * 3 + [BOX * 255])) for ink in (255, 0))
    assert near(load(tmp_path, {"a.png": white, "b.png": white}, channels=1), [BOX * 255] * 2, 0)
    assert near(load(tmp_path, {"a.png": white, "b.png": black}, channels=1)[1], 255 - BOX * 255, 0)


def test_blank_data_never_trains(tmp_path):
    with pytest.raises(lk.InputError, match="is blank"):
        load(tmp_path, {"a.png": pillow(0 * BOX), "b.jpg": pillow(0 * BOX, "JPEG")})
    with pytest.raises(lk.InputError, match="is blank"):
        lk.datasets.load(np.full((5, 8, 8, 3), 255, np.uint8))
    np.save(tmp_path / "gray.npy", np.full((5, 8, 8), 128, np.uint8))
    with pytest.raises(lk.InputError, match="is blank"):
        runs.data.load(runs.Settings(dataset=str(tmp_path / "gray.npy")), Reuse())


def test_a_library_is_imported_only_for_its_format(tmp_path):
    for suffix, name in ("png", "PNG"), ("jpg", "JPEG"):
        (tmp_path / f"a.{suffix}").write_bytes(pillow(levels(COLOUR), name))
    code = "import sys, lalpha_keras as lk; lk.datasets.load(sys.argv[1]); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, check=True)
    heavy = {"tifffile", "imagecodecs", "pydicom", "pillow_heif", "tensorflow"}
    assert not heavy & set(result.stdout.decode().split())


def test_dark_pictures_are_bytes_unless_their_white_is_given(tmp_path):
    files = {"a.png": pillow(dark := levels(RAMP, 15))}
    assert near(load(tmp_path, files), dark, 0)
    assert near(load(tmp_path, files, value_range=(0, 15)), dark * 17, 0)


def test_a_jpeg_of_12_bits(tmp_path):
    data = bytes(imagecodecs.jpeg8_encode(levels(RAMP, 4000), level=98, bitspersample=12))
    assert near(load(tmp_path, {"a.jpg": data}), RAMP * 4000 / 4095 * 255)
    with pytest.raises(lk.InputError, match="no readable image"):
        load(tmp_path, {"a.jpg": data[:-40]})
