"""`holdout`: what is set aside, and that nothing on one side gives away the other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import lalpha_keras as lk
from benchmarks.changes import changed, recompressed, resized
from lalpha_keras.datasets import Dataset, holding_out


def test_twins_stay_on_one_side_and_count_once(digits):
    plain, labels = digits.images[:200], digits.labels[:200]
    versions = plain, plain, plain[:, :, ::-1], changed(plain, recompressed), plain // 2
    whole = Dataset(np.concatenate([*versions, changed(plain, resized)]), np.tile(labels, 6))
    origin = {image.tobytes(): row % 200 for row, image in enumerate(whole.images)}
    data = lk.datasets.load(whole, holdout=0.3)
    rest, held = ([origin[x.tobytes()] for x in y.images] for y in (data, data.held_out))
    assert len(set(rest) & set(held)) <= 1  # A very blurred one is left to the check of copies.
    assert len({x.tobytes() for x in data.held_out.images}) == len(held)
    assert (data.held_out.labels == labels[held]).all() and (data.labels == labels[rest]).all()
    np.testing.assert_allclose(np.bincount(labels[held]), 0.3 * 5 * np.bincount(labels), atol=5)
    again, other = (lk.datasets.load(whole, seed=x, holdout=0.3) for x in (0, 1))
    assert again.fingerprint() == data.fingerprint() != other.fingerprint()


@settings(max_examples=20)
@given(st.integers(0, 1000), st.floats(0.15, 0.85), st.integers(1, 4))
def test_rows_are_parted_by_whole_records_and_groups(seed, share, classes):
    random = np.random.default_rng(seed)
    records = random.integers(300, size=400)
    points = random.normal(size=(300, 3)).astype("float32")[records]
    groups = np.where(records < 200, (records % 70).astype(str), "")
    data = holding_out.split(Dataset(points, records % classes, groups=groups), share, seed)
    rest, held = (set(x.images[:, 0]) for x in (data, data.held_out))
    assert not rest & held and rest | held == set(points[:, 0])
    assert set(data.groups) & set(data.held_out.groups) <= {""}
    assert len(held) / len(rest | held) == pytest.approx(share, abs=0.03)
    assert set(data.labels) == set(range(classes))


def test_rows_that_repeat_by_chance_are_on_both_sides():
    points = np.random.default_rng(0).integers(2, size=(2000, 6)).astype("float32")
    data = lk.datasets.load(points, holdout=0.5)
    assert len(data.held_out.images) == 1000
    assert [len(np.unique(x.images, axis=0)) for x in (data, data.held_out)] == [64, 64]


@pytest.mark.parametrize(
    ("header", "flag", "count"),
    [("Patient ID", None, 10), ("ward", "ward", 10), ("ward", None, 0), ("patient", "none", 0)],
)
def test_a_table_names_the_groups(tmp_path, digits, header, flag, count):
    (tmp_path / "scans").mkdir()
    for row in range(40):
        Image.fromarray(digits.images[row, ..., 0]).save(tmp_path / f"scans/{row:02}.png")
    for name, key, form in ("scans/labels.csv", "file", "{:02}.png"), ("rows.csv", "x", "{}.5"):
        lines = [f"{form.format(row)},{'ab'[row % 2]},p{row // 4}" for row in range(40)]
        (tmp_path / name).write_text("\n".join([f"{key},label,{header}", *lines]))
    for name in "scans", "rows.csv":
        data = lk.datasets.load(tmp_path / name, holdout=0.3, groups=flag)
        assert len(data.held_out.images) == 12 and data.classes == ("a", "b")
        rest, held = (set([] if x.groups is None else x.groups) for x in (data, data.held_out))
        assert len(rest | held) == count and not rest & held
        with pytest.raises(lk.InputError, match=r"^(`groups` names|groups must be) "):
            lk.datasets.load(tmp_path / name, groups="absent")


def test_data_of_one_family_is_refused():
    data = Dataset(np.random.default_rng(0).normal(size=(20, 2)), groups=np.full(20, "a"))
    with pytest.raises(lk.InputError, match="fewer than 2 examples on one side, as there are 1 "):
        lk.datasets.load(data, holdout=0.5)


def test_mnist_has_a_test_split(tmp_path, digits):
    x, y = digits.images[..., 0], digits.labels
    np.savez(tmp_path / "mnist.npz", x_train=x[:5], y_train=y[:5], x_test=x[5:9], y_test=y[5:9])
    assert (lk.datasets.load("mnist", tmp_path, split="test").images == digits.images[5:9]).all()
