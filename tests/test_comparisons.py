"""Both sides of a score are read alike."""

import json

import numpy as np
import pytest
from image_helpers import COLOUR, RAMP, levels
from PIL import Image

import lalpha_keras as lk
from lalpha_keras import runs
from lalpha_keras.runs.folder import RunFolder

DEEP = np.stack([(RAMP * (3700 + 100 * i)).astype(np.uint16) for i in range(4)])
HOTTER = DEEP.copy()
HOTTER[0, 0, 0] = 4100


def folder(path, images):
    path.mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(path / f"{number}.png")
    return str(path)


@pytest.fixture
def sides(monkeypatch):
    """Make `evaluate` return the real and the generated examples that it would score."""
    monkeypatch.setattr(
        lk.metrics, "evaluate", lambda *x, **_: [getattr(y, "images", y) for y in x[:2]]
    )
    return lambda **given: runs.evaluate(metrics="paper_fid", **given)


def test_one_hot_pixel_leaves_white_where_it_was(tmp_path):
    real, fake = folder(tmp_path / "a", DEEP), folder(tmp_path / "b", HOTTER)
    scores = runs.evaluate(dataset=real, fake=fake, metrics="paper_fid")
    assert scores["paper_fid"] == pytest.approx(0.5, abs=0.1)


def test_samples_in_any_form_meet_12_bit_files(tmp_path, sides):
    real, expected = folder(tmp_path / "real", DEEP), levels(DEEP / 4095)[..., None]
    arrays = {"bytes": expected, "signed": DEEP / 4095 * 2 - 1, "deep": DEEP, "raw": DEEP * 1.0}
    for name, values in (arrays | {"wide_bytes": expected.astype(int)}).items():
        np.save(tmp_path / name, values)
    for fake in *tmp_path.glob("*.npy"), folder(tmp_path / "png", expected[..., 0]):
        assert np.array_equal(sides(dataset=real, fake=str(fake))[1], expected), fake
    wider = folder(tmp_path / "wider", DEEP * 16)
    with pytest.raises(lk.InputError, match=r"white is 4095.*`fake_range="):
        sides(dataset=real, fake=wider)
    assert np.array_equal(sides(dataset=real, fake=wider, fake_range="0,65520")[1], expected)
    assert np.array_equal(*sides(dataset=real, fake=real, value_range="1000,2000"))


def test_samples_take_the_size_and_channels_of_the_real_data(tmp_path, sides):
    gray = folder(tmp_path / "gray", [levels(RAMP)] * 2)
    colour = folder(tmp_path / "colour", [levels(COLOUR)[::2, ::2]] * 2)
    assert sides(dataset=gray, fake=colour)[1].shape == (2, 32, 32, 1)
    assert sides(dataset=colour, fake=gray)[1].shape == (2, 16, 16, 3)
    black = folder(tmp_path / "black", [0 * levels(RAMP)] * 2)
    assert not sides(dataset=gray, fake=black)[1].any()  # A collapse deserves its score.


def test_columns_are_matched_by_name(tmp_path, sides):
    tables = {"real": "x,y\n1.5,2.5\n3.5,5.5\n", "turned": "y,x\n2.5,1.5\n5.5,3.5\n"}
    for name, text in (tables | {"other": "z,x\n2.5,1.5\n5.5,3.5\n"}).items():
        (tmp_path / f"{name}.csv").write_text(text)
    real = str(tmp_path / "real.csv")
    assert np.array_equal(*sides(dataset=real, fake=str(tmp_path / "turned.csv")))
    with pytest.raises(lk.InputError, match=r"lacks .*: y\."):
        sides(dataset=real, fake=str(tmp_path / "other.csv"))


def test_other_real_data_is_read_as_the_runs_was(tmp_path, sides):
    own, other = (
        folder(tmp_path / "a", DEEP[:, ::4, ::4]),
        folder(tmp_path / "b", HOTTER[:, ::4, ::4]),
    )
    run = RunFolder(tmp_path / "run")
    quick = {"n_epochs": 1, "steps_per_epoch": 1, "batch_size": 4, "num_images": 4, "width": 4}
    quick |= {"architecture": "dcgan", "fast_kernels": False}
    settings = runs.Settings(dataset=own, out_dir=str(run.path), metrics="paper_fid", **quick)
    runs.train(settings)
    expected = levels(HOTTER[:, ::4, ::4, None].clip(0, 4095) / 4095)
    assert np.array_equal(sides(run=run.path, dataset=other)[0], expected)

    summary = run.read_summary()
    facts = dict(summary["data"])
    del summary["data"]["read_as"]  # As version 0.2 stored it.
    run.summary.write_text(json.dumps(summary))
    assert np.array_equal(sides(run=run.path, dataset=other)[0], expected)
    run.require_compatible(runs.Settings.from_saved_form(summary["settings"]), {"data": facts})


def test_an_array_of_samples_meets_chosen_columns(tmp_path, sides):
    points = np.random.default_rng(0).random((20, 3), np.float32)
    np.savetxt(real := tmp_path / "t.csv", points, delimiter=",", header="a,b,c", comments="")
    np.save(fake := tmp_path / "x.npy", points[:, :2])
    found = sides(dataset=str(real), fake=str(fake), columns="c,a")
    assert np.array_equal(found, [points[:, [2, 0]], points[:, :2]])
