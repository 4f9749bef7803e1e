"""Folders and archives of images."""

import io
import os
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

import lalpha_keras as lk
from lalpha_keras.datasets.images import spool
from lalpha_keras.datasets.layouts import archives, listing
from lalpha_keras.datasets.readers import jpeg
from lalpha_keras.datasets.readers.reader import Request

RANDOM = np.random.default_rng(0)
ORANGE = 200, 100, 50


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)


def noise(*shape):
    return RANDOM.integers(256, size=shape, dtype=np.uint8)


def flat(mode, colour, size=(20, 20)):
    return Image.new(mode, size, colour)


def pack(folder, path, wrapper="wrapper"):
    """Archive a folder, in the reverse of its order."""
    names = {x: f"{wrapper}/{x.relative_to(folder)}" for x in sorted(folder.rglob("*"))[::-1]}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for file, name in names.items():
                archive.write(file, name)
    else:
        with tarfile.open(path, "w:" + path.suffix[1:].replace("tar", "")) as archive:
            for file, name in names.items():
                archive.add(file, name, recursive=False)
    return path


def test_one_folder_of_every_kind(tmp_path, capsys):
    palette = flat("P", 1)
    palette.putpalette([0, 0, 0, *ORANGE])
    files = {
        "a.JPG": (flat("RGB", ORANGE, (400, 300)), ORANGE),
        "b.jpeg": (flat("CMYK", (55, 155, 205, 0)), ORANGE),
        "c with space.png": (palette, ORANGE),
        "d.webp": (flat("RGB", ORANGE, (17, 90)), ORANGE),
        "e.bmp": (flat("L", 77), 77),
        "f.tiff": (flat("I;16", 257 * 100), 100),
        "g.png": (flat("I;16", 65535), 255),
        "h.png": (flat("RGBA", (*ORANGE, 255)), ORANGE),
        "i.png": (flat("RGBA", (9, 9, 9, 0)), 255),
        "j.png": (flat("LA", (0, 102)), 153),
        "k.png": (flat("1", 1), 255),
        "é.gif": (palette, ORANGE),
    }
    for name, (image, _) in files.items():
        save(tmp_path / name, image)
    (tmp_path / "__MACOSX").mkdir()
    for name in ".DS_Store", "._x.png", "Thumbs.db", "__MACOSX/y.png", "README.md", "labels.csv":
        (tmp_path / name).write_text("not an image")
    os.mkfifo(tmp_path / "pipe.png")
    data = lk.datasets.load(tmp_path)
    assert data.images.shape == (12, 64, 64, 3) and isinstance(data.images, np.memmap)
    assert data.labels is None and data.classes == ()
    for image, (name, (_, colour)) in zip(data.images, files.items(), strict=True):
        assert np.abs(image - np.array(colour)).max() <= 2, name
    out, told = capsys.readouterr()
    for phrase in "12 images of 64×64", "1 image from CMYK", "2 images with transp", "1 .md":
        assert phrase in told
    lk.datasets.load(str(tmp_path))
    assert capsys.readouterr().err == told and not out


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
def test_exif_turns_images_upright(tmp_path, suffix):
    upright = np.kron([[0, 50, 100], [150, 200, 250]], np.ones((8, 8))).astype(np.uint8)
    stored = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1], upright.T]
    stored += [np.rot90(upright), upright[::-1, ::-1].T, np.rot90(upright, -1)]
    for code, pixels in enumerate(stored, start=1):
        exif = Image.Exif()
        exif[0x0112] = code
        save(tmp_path / f"{code}.{suffix}", pixels, exif=exif, lossless=True)
    images = lk.datasets.load(tmp_path).images
    assert images.shape == (8, 16, 24, 1)
    assert np.abs(images[..., 0] - upright.astype(int)).max() <= 2


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_scaling_crops_the_centre_and_does_not_alias(tmp_path, suffix):
    wide = np.zeros((600, 1800), np.uint8)
    wide[:, 500:1300:2] = 200
    rows, columns = np.indices(wide.shape)
    save(tmp_path / f"a.{suffix}", wide, quality=95)
    save(tmp_path / f"b.{suffix}", np.hypot(rows - 299.5, columns - 899.5) < 200)
    stripes, disc = lk.datasets.load(tmp_path, image_size=(30, 20)).images[..., 0]
    assert stripes.shape == (30, 20) and np.abs(stripes - 100.0).max() <= 3
    assert (disc[15] > 127).sum() == (disc[:, 10] > 127).sum() == 20


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([(8, 8)], (8, 8)), ([(256, 20)], (256, 20)), ([(257, 20)], None), ([(9, 9), (70, 99)], None)],
)
def test_a_common_size_is_kept(tmp_path, sizes, expected):
    for number, size in enumerate(sizes * 2):
        save(tmp_path / f"{number}.jpg", noise(*size, 3))
    data = lk.datasets.load(tmp_path)
    assert data.images.shape[1:3] == (expected or (64, 64))
    assert np.array_equal(data.images, lk.datasets.load(tmp_path, None, expected or 64).images)


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"progressive": True}])
@pytest.mark.parametrize("shape", [(32, 32, 3), (21, 37, 3), (21, 37)])
def test_the_fast_jpeg_decoder_equals_pillow(shape, options):
    Image.fromarray(noise(*shape)).save(file := io.BytesIO(), "JPEG", **options)
    (plain,) = jpeg.JPEG.frames(file, Request())
    assert np.array_equal(jpeg.thumbnail(file.getvalue()), np.atleast_3d(plain.pixels))


def test_gray_saved_as_colour_is_gray_until_one_pixel_is_not(tmp_path):
    pixels = noise(16, 16, 1).repeat(3, axis=2)
    save(tmp_path / "a.jpg", pixels)
    save(tmp_path / "b.png", pixels)
    assert np.array_equal(lk.datasets.load(tmp_path).images[1], pixels[..., :1])
    assert np.array_equal(lk.datasets.load(tmp_path, channels=3).images[1], pixels)
    pixels[0, 0] = 255, 0, 0
    save(tmp_path / "b.png", pixels)
    assert np.array_equal(lk.datasets.load(tmp_path).images[1], pixels)
    assert lk.datasets.load(tmp_path, channels=1).images[1, 0, 0].tolist() == [76]


def test_deep_scans_share_one_white(tmp_path, capsys):
    def levels(**options):
        return lk.datasets.load(tmp_path, **options).images[:, 0, 0, 0].tolist()

    save(tmp_path / "a.png", flat("I;16", 4000))
    save(tmp_path / "b.tif", flat("I;16B", 1000))
    save(tmp_path / "c.png", flat("L", 9))
    assert levels() == levels(image_size=16) == [249, 62, 9]
    assert "4095 as white" in capsys.readouterr().err
    assert levels(value_range=(0, 3000)) == [255, 85, 9]
    save(tmp_path / "a.png", flat("I;16", 65535))
    assert levels() == [255, 4, 9] and "1 image almost black" in capsys.readouterr().err
    save(tmp_path / "b.tif", flat("F", -1000))
    with pytest.raises(lk.InputError, match=r"value_range=\(-1000, 65535\)"):
        levels()


@pytest.mark.parametrize("name", ["x.zip", "x.tar", "x.tar.gz", "x.tar.xz", "x.tar.bz2"])
def test_an_archive_equals_its_folder(tmp_path, name, capsys):
    folder, pixels = tmp_path / "scans", noise(7, 40, 40, 3)
    names = ["a b/1", "a/10", "a/2", "a/deep/1", "f/1", "e\u0301/1", "../test/a/1"]
    for file, image in zip(names, pixels, strict=True):
        save(folder / "train" / f"{file}.png", image)
    (folder / "train/f/2.png").symlink_to("../a/2.png")
    (folder / "train/f/3.png").hardlink_to(folder / "train/a/10.png")
    (folder / "train/a/._2.png").write_text("a resource fork")
    (folder / "README").write_text("about")
    archive = pack(folder, tmp_path / name)
    for data in map(lk.datasets.load, (folder, archive)):
        assert np.array_equal(data.images, pixels[[0, 1, 2, 3, 4, 2, 1, 5]])
        assert data.classes == ("a", "a b", "f", "é")
        assert data.labels.tolist() == [1, 0, 0, 0, 2, 2, 2, 3] and data.labels.dtype == np.int64
        assert data.fingerprint() == lk.datasets.Dataset(np.array(data.images)).fingerprint()
    assert capsys.readouterr().err.count("Left out 1 image in") == 2
    assert sorted(tmp_path.iterdir()) == [folder, archive]


def test_threads_keep_the_order(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_BATCH_FILES", 2)
    for number, image in enumerate(pixels := noise(60, 48, 48, 3)):
        save(tmp_path / "x" / f"{number:02}.bmp", image)
    for source in tmp_path / "x", pack(tmp_path / "x", tmp_path / "x.zip"):
        assert np.array_equal(lk.datasets.load(source).images, pixels)


def test_zips_from_windows_and_macos(tmp_path):
    flat("L", 9).save(file := io.BytesIO(), "PNG")
    with zipfile.ZipFile(path := tmp_path / "x.zip", "w") as archive:
        for name in "x\\cafXX\\1.png", "x\\tea\\1.png", "__MACOSX/x/tea/._1.png":
            archive.writestr(name, file.getvalue())
    path.write_bytes(path.read_bytes().replace(b"XX", "é".encode()))  # With no UTF-8 flag.
    assert lk.datasets.load(path).classes == ("café", "tea")


def test_classes_by_number_through_links_and_with_a_stray_image(tmp_path, capsys):
    for name in "x/10", "x/2", "elsewhere":
        save(tmp_path / name / "1.png", noise(16, 16))
    (tmp_path / "x/7").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "x/2/loop").symlink_to(tmp_path / "x")
    data = lk.datasets.load(tmp_path / "x")
    assert data.classes == ("2", "7", "10") and data.labels.tolist() == [2, 0, 1]
    save(tmp_path / "x/preview.png", noise(16, 16))
    assert lk.datasets.load(tmp_path / "x").labels is None
    assert "outside them: preview.png" in capsys.readouterr().err


def test_unreadable_files_are_named_or_skipped(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 3000)
    save(tmp_path / "a/good.png", good := noise(64, 64))  # Pillow only warns of this size.
    save(tmp_path / "b/bomb.png", flat("1", 0, (100, 100)))
    for cut in tmp_path / "b/cut.jpg", tmp_path / "b/cut.png":
        save(cut, noise(50, 50))
        cut.write_bytes(cut.read_bytes()[:-300])
    (tmp_path / "b/empty.png").touch()
    (tmp_path / "b/link.png").symlink_to("absent")
    (tmp_path / "b/page.jpg").write_text("<html>")
    named = r"bomb.png: .* 6,000 pixels.*cut.jpg: .*truncated.*cut.png.*empty.*link.png.*page.jpg"
    advice = "(?s)6 unreadable.*`skip_unreadable=True`"
    for _ in range(2):
        with pytest.raises(lk.InputError, match=f"{advice}.*{named}"):
            lk.datasets.load(tmp_path)
        assert np.array_equal(
            lk.datasets.load(tmp_path, skip_unreadable=True).images[0, ..., 0], good
        )
        assert "b/cut.jpg" in capsys.readouterr().err
    with pytest.raises(lk.InputError, match="no readable image: bomb"):
        lk.datasets.load(tmp_path / "b", skip_unreadable=True)


@pytest.mark.parametrize(
    ("name", "length"), [("x.zip", -30), ("x.tar.gz", -4), ("x.tar.xz", 900), ("x.tar", 3072)]
)
def test_a_cut_archive_is_refused(tmp_path, name, length):
    for number in range(5):
        save(tmp_path / "x" / f"{number}.png", noise(16, 16))
    archive = pack(tmp_path / "x", tmp_path / name)
    archive.write_bytes(archive.read_bytes()[:length])
    with pytest.raises(lk.InputError, match=f"{name} is damaged"):
        lk.datasets.load(archive, skip_unreadable=True)


def test_limits_and_wrong_paths(tmp_path, monkeypatch):
    def refused(source, message, **options):
        with pytest.raises(lk.InputError, match=message):
            lk.datasets.load(source, **options)

    refused("mnsit", "one of mnist.*or a path that exists; received 'mnsit'")
    refused("", "a path that exists")
    refused(tmp_path, "holds no files")
    (tmp_path / "scan.nii").touch()
    refused(tmp_path, r"only other files: 1 \.nii")
    refused(tmp_path / "scan.nii", "not a known kind")
    refused(tmp_path, "image_size must be", image_size=(64, 5000))
    refused(tmp_path, "image_size must be", image_size="64 by 48")
    refused(tmp_path, "channels must be", channels=2)
    refused(tmp_path, "value_range must be", value_range=(1, 0))
    for name in "ab":
        save(tmp_path / "x" / f"{name}.png", noise(16, 16))
    for module in spool, archives:
        monkeypatch.setattr(module, "MOST_FILE_BYTES", 100)
    for name in "x.zip", "x.tar":
        refused(pack(tmp_path / "x", tmp_path / name), "larger than the limit")
    monkeypatch.setattr(listing, "MOST_FILES", 1)
    refused(tmp_path / "x", "limit of 1 files")
