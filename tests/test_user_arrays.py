"""Arrays and their files."""

import gzip

import numpy as np
import pytest
from PIL import Image

import lalpha_keras as lk

PIXELS = np.random.default_rng(0).integers(256, size=(4, 20, 24, 3), dtype=np.uint8)
GRAY = PIXELS[..., 0]
POINTS = [[0.5, -1.25], [1234.5, 2]]


def idx(array, code=8):
    return (
        bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    )


@pytest.mark.parametrize(
    ("array", "value_range"),
    [
        (PIXELS, None),
        (np.asfortranarray(PIXELS), None),
        (PIXELS.astype(">i8"), None),
        (PIXELS / 127.5 - 1, None),
        (np.float16(PIXELS / 255), (0, 1)),
        (PIXELS.astype(np.int16) * 4 - 1000, (-1000, 20)),
        (np.pad(PIXELS, [(0, 0)] * 3 + [(0, 1)], constant_values=255), None),
    ],
)
def test_arrays_and_their_files_give_the_same_bytes(tmp_path, array, value_range):
    np.save(tmp_path / "x.npy", array)
    np.savez_compressed(tmp_path / "x.npz", anything=array)
    for source in array, tmp_path / "x.npy", tmp_path / "x.npz":
        data = lk.datasets.load(source, value_range=value_range)
        assert np.array_equal(data.images, PIXELS) and data.labels is None
        assert data.fingerprint() == lk.datasets.Dataset(PIXELS).fingerprint()


@pytest.mark.parametrize("channels", [1, 3])
def test_arrays_are_resized_as_files_are(tmp_path, channels):
    for number, image in enumerate(PIXELS):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    array, folder = (
        lk.datasets.load(x, None, (16, 8), channels=channels) for x in (PIXELS, tmp_path)
    )
    assert array.images.shape == (4, 16, 8, channels)
    assert np.array_equal(array.images, folder.images)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (PIXELS[:, :3], "channels last or first.*`image_size='3x24'` or `image_size='24x3'`"),
        (PIXELS[0], "a single image"),
        (PIXELS[None], "expected numbers"),
        (PIXELS[:0], r"shape \(0, 20"),
        (PIXELS / 255, r"range is unknown.*`value_range=\(0, 1\)`"),
        (PIXELS / 1, r"`value_range=\(0, 255\)`"),
        (PIXELS.astype(np.uint16) * 16, r"`value_range=\(0, 4095\)`"),
        (PIXELS * np.nan, "NaN"),
        (GRAY[:, :, :20].reshape(4, 400), r"flattened.*\(count, 20, 20, 1\)"),
        (np.array([[0, 1], [2, 1e300]]), "infinite.*index 1"),
        (np.array([print, 1]), "pickled"),
    ],
)
def test_ambiguous_arrays_are_refused_with_the_cause(tmp_path, array, cause):
    np.save(tmp_path / "x.npy", array)
    np.savez(tmp_path / "x.npz", array)
    for name in "x.npy", "x.npz":
        with pytest.raises(lk.InputError, match=f"{name}.*{cause}"):
            lk.datasets.load(tmp_path / name)


def test_options_that_do_not_fit_are_refused():
    with pytest.raises(lk.InputError, match=r"within `value_range=\(0, 1\)`"):
        lk.datasets.load(PIXELS / 1, value_range=(0, 1))
    with pytest.raises(lk.InputError, match="`image_size` is for images"):
        lk.datasets.load(np.array(POINTS), image_size=16)


@pytest.mark.parametrize(
    ("keys", "labels", "classes"),
    [
        ("x_train y_train", [10, 2, 2, 10], ("2", "10")),
        ("train_images train_labels", [[1.0], [-1], [-1], [1]], ("-1", "1")),
        ("X y", ["dog", "cat", "cat", "dog"], ("cat", "dog")),
        ("arr_0 arr_1", np.eye(2)[[1, 0, 0, 1]], ("0", "1")),
        ("images labels", [0.5, 0.1, 0.2, 0.3], ()),
    ],
)
def test_npz_labels(tmp_path, keys, labels, classes):
    arrays = dict(zip(keys.split(), (GRAY, labels), strict=True))
    np.savez(tmp_path / "x.npz", x_test=GRAY[:1], **arrays)
    data = lk.datasets.load(tmp_path / "x.npz")
    assert np.array_equal(data.images[..., 0], GRAY) and data.classes == classes
    assert data.labels.tolist() == [1, 0, 0, 1] if classes else data.labels is None


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [({"a": GRAY, "b": GRAY}, "arrays a, b"), ({"x": GRAY, "y": [1]}, "4 examples but labels")],
)
def test_unclear_npz_files(tmp_path, arrays, cause):
    np.savez(tmp_path / "x.npz", **arrays)
    with pytest.raises(lk.InputError, match=cause):
        lk.datasets.load(tmp_path / "x.npz")


@pytest.mark.parametrize("pattern", ["t10k-{}-idx{}-ubyte", "train-{}.idx{}-ubyte.gz"])
def test_idx_files_follow_their_labels(tmp_path, pattern):
    pack = gzip.compress if pattern.endswith("gz") else bytes
    (path := tmp_path / pattern.format("images", 3)).write_bytes(pack(idx(GRAY)))
    assert lk.datasets.load(path).labels is None
    (tmp_path / pattern.format("labels", 1)).write_bytes(pack(idx(np.uint8([3, 1, 1, 2]))))
    data = lk.datasets.load(path)
    assert np.array_equal(data.images[..., 0], GRAY) and data.labels.tolist() == [2, 0, 0, 1]
    path.write_bytes(pack(idx(GRAY.astype(">i2"), 11)))
    assert np.array_equal(lk.datasets.load(path).images, data.images)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.idx", "x.idx.gz"])
def test_cut_files_are_named(tmp_path, name):
    np.save(tmp_path / "x.npy", GRAY)
    np.savez(tmp_path / "x.npz", GRAY)
    (tmp_path / "x.idx").write_bytes(idx(GRAY))
    (tmp_path / "x.idx.gz").write_bytes(gzip.compress(idx(GRAY)))
    whole = (path := tmp_path / name).read_bytes()
    for length in 0, 20, -1:
        path.write_bytes(whole[:length])
        with pytest.raises(lk.InputError, match=f"{name} is damaged"):
            lk.datasets.load(path)


def test_an_array_in_memory_keeps_its_classes(capsys):
    given = lk.datasets.Dataset(PIXELS, np.array([1, 0, 1, 1]), ("cat", "dog", "eel"))
    data = lk.datasets.load(given, image_size=8)
    assert data.images.shape[:3] == (4, 8, 8) and data.labels.tolist() == [1, 0, 1, 1]
    assert "3 classes: cat (1), dog (3), eel (0)." in capsys.readouterr().err
    assert lk.datasets.load(given, labels="none").labels is None
    for labels in [0, 1], [0, 1, 2, 3]:
        with pytest.raises(lk.InputError, match="from 0 to 2 for each of the 4 examples"):
            lk.datasets.load(lk.datasets.Dataset(PIXELS, np.array(labels), given.classes))


def test_load_takes_sizes_and_ranges_as_flags_spell_them():
    values = np.random.default_rng(0).uniform(0, 2, (5, 12, 12, 1))
    typed = lk.datasets.load(values, image_size="8x6", value_range="0, 2.5").images
    assert typed.shape == (5, 8, 6, 1)
    assert np.array_equal(
        typed, lk.datasets.load(values, None, (8, 6), value_range=(0, 2.5)).images
    )
