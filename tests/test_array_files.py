"""Files of several arrays, and the ways in which arrays hold images."""

import gzip
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import lalpha_keras as lk


def pictures(count, height=12, width=10):
    """Return smooth colour images."""
    coarse = np.random.default_rng(count).integers(256, size=(count, 3, 3, 3), dtype=np.uint8)
    return np.stack([Image.fromarray(x).resize((width, height), Image.BILINEAR) for x in coarse])


COLOUR, OTHERS = pictures(7), pictures(5)
LABELS, OTHER_LABELS = np.arange(7) % 2, np.full(5, 2)


def save_npz(path, arrays):
    np.savez_compressed(path := path.with_suffix(".npz"), **arrays)
    return path


def save_hdf5(path, arrays):
    with h5py.File(path := path.with_suffix(".h5"), "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip", chunks=(2, *array.shape[1:]))
    return path


def save_matlab(path, arrays):
    nested = {}
    for name, array in arrays.items():
        group, _, field = name.rpartition("/")
        (nested.setdefault(group, {}) if group else nested)[field] = array
    scipy.io.savemat(path := path.with_suffix(".mat"), nested, do_compression=True)
    return path


def save_matlab_73(path, arrays):
    with h5py.File(path := path.with_suffix(".mat"), "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = np.atleast_2d(array).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def save_npy(path, arrays):
    np.save(path := path.with_suffix(".npy"), arrays["x"])
    return path


def save_idx(path, arrays):
    big = arrays["x"].astype(arrays["x"].dtype.newbyteorder(">"))
    code = {"u1": 8, "i2": 11, "i4": 12, "f4": 13, "f8": 14}[big.dtype.str[1:]]
    head = bytes([0, 0, code, big.ndim]) + np.array(big.shape, ">u4").tobytes()
    (path := path.with_suffix(".idx.gz")).write_bytes(gzip.compress(head + big.tobytes()))
    return path


SEVERAL = save_npz, save_hdf5, save_matlab, save_matlab_73


@settings(max_examples=80)
@given(
    st.sampled_from([*SEVERAL, save_npy, save_idx]),
    st.sampled_from(["u1", "<i2", ">i4", ">f4", "<f8"]),
    st.sampled_from(["points", "gray", "last", "first", "count last"]),
    st.sampled_from("CF"),
    st.tuples(st.integers(13, 20), st.integers(5, 12), st.integers(5, 12)),
)
def test_random_arrays_are_read_back(tmp_path_factory, save, dtype, axes, order, shape):
    if axes == "gray":
        shape = *shape[:2], shape[1]
    images = np.random.default_rng(shape).integers(256, size=(*shape, 3))
    expected, stored = {
        "points": (images[:, :, 0, 0], images[:, :, 0, 0]),
        "gray": (images[..., :1], images[..., 0]),
        "last": (images, images),
        "first": (images, images.transpose(0, 3, 1, 2)),
        "count last": (images, images.transpose(1, 2, 3, 0)),
    }[axes]
    if "f" in dtype and axes != "points":
        stored = stored / 127.5 - 1
    path = save(tmp_path_factory.mktemp("array") / "x", {"x": stored.astype(dtype, order=order)})
    assert np.array_equal(lk.datasets.load(path).images, expected)


@pytest.mark.parametrize("save", SEVERAL)
@pytest.mark.parametrize(
    "keys",
    [
        "x_train y_train x_test y_test",
        "train/images train/labels test/images test/labels",
        "trainX trainY testX testY",
        "train_set_x train_set_y test_set_x test_set_y",
        "faces labels test_faces test_labels",
    ],
)
def test_one_rule_finds_the_splits_and_their_labels(tmp_path, save, keys):
    arrays = dict(zip(keys.split(), (COLOUR, LABELS, OTHERS, OTHER_LABELS), strict=True))
    path = save(tmp_path / "x", dict(reversed(arrays.items())))
    for options, images, labels in [
        ({}, COLOUR, LABELS),
        ({"split": "test"}, OTHERS, OTHER_LABELS),
        ({"array": keys.split()[2]}, OTHERS, OTHER_LABELS),
        ({"array": keys.split()[2], "split": "test"}, OTHERS, OTHER_LABELS),
        ({"split": "all"}, np.r_[COLOUR, OTHERS], np.r_[LABELS, OTHER_LABELS]),
    ]:
        data = lk.datasets.load(path, **options)
        assert np.array_equal(data.images, images)
        assert [int(data.classes[x]) for x in data.labels] == labels.tolist()


@pytest.mark.parametrize(
    ("keys", "options", "cause"),
    [
        ("x_test", {}, "no training split.*`split='test'`"),
        ("test/images val/images", {}, "no training split"),
        ("cats/images dogs/images", {}, "`array='cats/images'`"),
        ("x", {"split": "test"}, "no splits"),
        ("x", {"array": "z"}, "`array` names 'z'.*holds the arrays x"),
        ("x z", {"labels": "z"}, "expected whole numbers"),
        ("x", {"header": True}, "`header` does not apply"),
        ("x", {"columns": "all"}, "`columns` does not apply"),
    ],
)
def test_an_unclear_choice_is_refused(tmp_path, keys, options, cause):
    path = save_hdf5(tmp_path / "x", dict.fromkeys(keys.split(), COLOUR))
    with pytest.raises(lk.InputError, match=cause):
        lk.datasets.load(path, **options)


def test_labels_by_name(tmp_path):
    path = save_npz(tmp_path / "x", {"scans": COLOUR, "y": LABELS, "age": LABELS + 40})
    assert lk.datasets.load(path, labels="age").classes == ("40", "41")
    assert lk.datasets.load(path, labels="none").labels is None
    np.save(tmp_path / "kinds.npy", np.array(["dog", "cat"])[LABELS])
    data = lk.datasets.load(save_npy(tmp_path / "x", {"x": COLOUR}), labels="kinds.npy")
    assert data.classes == ("cat", "dog") and np.array_equal(data.labels, 1 - LABELS)


@pytest.mark.parametrize("save", [save_matlab, save_matlab_73])
@pytest.mark.parametrize("count", [3, 7])
def test_svhn(tmp_path, save, count):
    images, digits = pictures(count, 32, 32), np.resize([[10], [1], [2]], (count, 1))
    data = lk.datasets.load(save(tmp_path / "x", {"X": images.transpose(1, 2, 3, 0), "y": digits}))
    assert np.array_equal(data.images, images) and data.classes == ("1", "2", "10")
    assert data.labels.tolist()[:3] == [2, 0, 1]


@pytest.mark.parametrize("save", [save_matlab, save_matlab_73])
@pytest.mark.parametrize("shape", [(7, 12, 12), (7, 12, 10), (40, 40, 40)])
@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2, 0)])
def test_gray_stacks_count_first_or_last(tmp_path, save, shape, axes):
    gray = pictures(*shape)[..., :1]
    path = save(tmp_path / "x", {"faces": gray[..., 0].transpose(axes)})
    assert np.array_equal(lk.datasets.load(path).images, gray)


def test_matlab_matrices_with_an_example_in_each_column(tmp_path):
    points, gray = np.random.default_rng(0).random((30, 8), np.float32), COLOUR[..., :1]
    for arrays, size, expected in [
        ({"X": points.T[:2]}, None, points[:, :2]),
        ({"X": points.T, "y": np.arange(30) % 2}, None, points),
        ({"X": gray.reshape(7, -1).T}, (12, 10), gray),
    ]:
        data = lk.datasets.load(save_matlab(tmp_path / "x", arrays), image_size=size)
        assert np.array_equal(data.images, expected)


def test_hdf5_that_was_hardly_written(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", (10**12, 8, 8), "u1", chunks=(1, 8, 8))[0] = 200
    with pytest.raises(lk.InputError, match="never written"):
        lk.datasets.load(tmp_path / "x.h5")


def test_names_of_classes_in_hdf5_and_matlab(tmp_path):
    names = [["dog", "zèbre"][x] for x in LABELS]
    paths = [
        save_hdf5(tmp_path / "a", {"x": COLOUR, "y": np.array(names, h5py.string_dtype())}),
        save_matlab(tmp_path / "b", {"x": COLOUR, "y": np.array(names, object)}),
        save_matlab(tmp_path / "c", {"x": COLOUR, "y": np.array(names)}),
        save_matlab_73(tmp_path / "d", {"x": COLOUR}),
    ]
    with h5py.File(paths[-1], "a") as file:
        for number, name in enumerate(names):
            file[f"#refs#/{number}"] = np.uint16([[ord(x)] for x in name])
            file[f"#refs#/{number}"].attrs["MATLAB_class"] = np.bytes_("char")
        references = [[file[f"#refs#/{x}"].ref for x in range(7)]]
        file.create_dataset("y", data=references, dtype=h5py.ref_dtype)
        file["y"].attrs["MATLAB_class"] = np.bytes_("cell")
    for data in map(lk.datasets.load, paths):
        assert [data.classes[x] for x in data.labels] == names


@pytest.mark.parametrize("way", ["link", "soft link", "virtual", "external"])
def test_hdf5_reads_nothing_outside_its_file(tmp_path, way):
    other = save_hdf5(tmp_path / "other", {"x": COLOUR})
    COLOUR.tofile(raw := tmp_path / "raw")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        if way == "virtual":
            layout = h5py.VirtualLayout(COLOUR.shape, "u1")
            layout[:] = h5py.VirtualSource(other, "x", COLOUR.shape)
            file.create_virtual_dataset("x", layout)
        elif way == "external":
            file.create_dataset("x", COLOUR.shape, "u1", external=[(raw, 0, COLOUR.size)])
        elif way == "link":
            file["x"] = h5py.ExternalLink(other, "x")
        else:
            file["far"], file["x"] = h5py.ExternalLink(other, "/"), h5py.SoftLink("/far/x")
    with pytest.raises(lk.InputError, match="stored in another file"):
        lk.datasets.load(tmp_path / "x.h5")


@pytest.mark.parametrize("save", [save_hdf5, save_matlab, save_matlab_73])
def test_cut_files_are_named(tmp_path, save):
    whole = (path := save(tmp_path / "x", {"x": COLOUR})).read_bytes()
    for length in 0, 20, 140, len(whole) - 50:
        path.write_bytes(whole[:length])
        with pytest.raises(lk.InputError, match=f"{path.name} is damaged"):
            lk.datasets.load(path)


@pytest.mark.parametrize(
    "shape", [(-1, 8, 8), (-2, -8, 8), (10**30, 8, 8), (10**30, 0), (10**9, 8)]
)
def test_an_absurd_count_in_a_header(tmp_path, shape):
    with (path := tmp_path / "x.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(bytes(128))
    with pytest.raises(lk.InputError, match=r"x\.npy is damaged.*does not fit the shape"):
        lk.datasets.load(path)


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i8", "?", "f4"])
def test_one_is_white_among_zeros(tmp_path, dtype):
    masks = (COLOUR[..., :1] > 127).astype(dtype)
    for source in masks, save_npz(tmp_path / "x", {"imgs": masks[..., 0]}):
        assert np.array_equal(lk.datasets.load(source).images, (COLOUR[..., :1] > 127) * 255)


def test_a_few_levels_need_their_range():
    with pytest.raises(lk.InputError, match=r"nearly black.*`value_range=\(0, 3\)`"):
        lk.datasets.load(COLOUR // 64)
    assert np.array_equal(
        lk.datasets.load(COLOUR // 64, value_range=(0, 3)).images, COLOUR // 64 * 85
    )


def test_arrays_take_the_white_of_what_they_are_compared_with():
    real = lk.datasets.load(COLOUR * np.uint16(16), value_range=(0, 4080))
    assert np.array_equal(lk.datasets.load(OTHERS * np.uint16(16), like=real).images, OTHERS)


@pytest.mark.parametrize(
    "scale", [lambda x: x, np.float32, lambda x: x / 255, lambda x: x / 127.5 - 1]
)
@pytest.mark.parametrize("layout", ["gray", "pixels", "planes"])
def test_flattened_images(scale, layout):
    images = pictures(6, 28, 28)[..., : 1 if layout == "gray" else 3]
    rows = scale((images.transpose(0, 3, 1, 2) if layout == "planes" else images).reshape(6, -1))
    with pytest.raises(lk.InputError, match=r"`image_size=28`.*`columns='all'`"):
        lk.datasets.load(rows)
    assert np.array_equal(lk.datasets.load(rows, image_size=28).images, images)
    assert lk.datasets.load(rows, image_size=14).images.shape == (6, 14, 14, images.shape[3])
    assert np.array_equal(lk.datasets.load(rows, columns="all").images, np.float32(rows))


def test_rows_that_are_not_plainly_images():
    random = np.random.default_rng(0)
    for rows in random.normal(size=(9, 768)) / 9, random.random((9, 1024)).cumsum(axis=1):
        assert np.array_equal(lk.datasets.load(rows).images, np.float32(rows))
    with pytest.raises(lk.InputError, match="three planes"):
        lk.datasets.load(random.integers(256, size=(9, 768)), image_size=16)


def test_a_library_is_imported_only_for_its_format(tmp_path):
    (table := tmp_path / "x.csv").write_text("x,y,label\n0.5,1,a\n2,3,b\n")
    paths = [save(tmp_path / "x", {"x": COLOUR}) for save in (save_npz, save_hdf5, save_matlab)]
    code = """if True:
        import sys, lalpha_keras as lk
        for path in sys.argv[1:]:
            lk.datasets.load(path)
            print(*sorted({"h5py", "scipy", "pyarrow", "pandas", "keras"} & set(sys.modules)))"""
    command = [sys.executable, "-c", code, *paths, table]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["", "h5py", "h5py scipy", "h5py pyarrow scipy"]
