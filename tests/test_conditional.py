"""Class-conditional GANs, and runs on a user's own files."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import state, tiny_gan
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import lalpha_keras as lk
from lalpha_keras.cli import evaluate, sample, train

LABELS = np.array([0, 0, 0, 1] * 16)
SHADES = np.where(LABELS, 220, 40).astype(np.uint8)[:, None, None, None] * np.ones((8, 8, 1), "u1")


def new_gan():
    networks = lk.networks.build("dcgan", (8, 8, 1), 4, seed=0, width=4, classes=2)
    rates = {name: keras.optimizers.Adam(5e-3, 0.5) for name in ("d_optimizer", "g_optimizer")}
    return tiny_gan(networks, {"gp_coef": 1, "fast_kernels": True}, non_saturating=True, **rates)


@pytest.fixture(scope="module")
def gan():
    gan = new_gan()
    gan.fit(SHADES, LABELS, batch_size=16, steps_per_epoch=600, verbose=0)
    return gan


def test_it_learns_each_class_and_their_shares(gan):
    dark, light = gan.sample(200, 0, labels=[0, 1]).reshape(100, 2, -1).mean(axis=(0, 2))
    assert dark == pytest.approx(40, abs=30) and light == pytest.approx(220, abs=30)
    assert np.mean(gan.sample(2000, 0).mean(axis=(1, 2, 3)) > 130) == pytest.approx(0.25, abs=0.04)


def test_it_is_saved_and_exported_with_its_classes(gan, tmp_path):
    gan.save(tmp_path / "gan.keras")
    loaded = keras.saving.load_model(tmp_path / "gan.keras")
    assert np.array_equal(state(loaded), state(gan))
    loaded.export(tmp_path / "model")
    model = tf.saved_model.load(str(tmp_path / "model"))
    assert np.array_equal(model.sample(130, 3), gan.sample(130, 3))
    assert np.array_equal(model.sample_classes(130, 3, [1, 1, 0]), gan.sample(130, 3, [1, 1, 0]))
    z = np.ones((2, 4), "float32")
    np.testing.assert_allclose(model.serve(z, [0, 1]), gan.generator([z, np.eye(2)]), atol=1e-5)
    with pytest.raises(tf.errors.InvalidArgumentError, match="from 0 to 1"):
        model.serve(z, [0, 2])


def test_labels_come_in_any_usual_form_or_are_refused(gan):
    def losses(*data):
        return gan.evaluate(*data, batch_size=64, verbose=0)

    stream = tf.data.Dataset.from_tensor_slices((SHADES, LABELS[:, None])).batch(64)
    assert losses(SHADES, LABELS) == losses((SHADES, np.eye(2)[LABELS])) == losses(stream)
    for labels in None, LABELS + 1, LABELS[1:], LABELS / 2, np.ones((64, 2)):
        with pytest.raises(lk.InputError, match="needs a label for each"):
            losses(SHADES, labels)
    with pytest.raises(lk.InputError, match="from 0 to 1"):
        gan.sample(1, labels=2)
    with pytest.raises(lk.InputError, match="no classes"):
        tiny_gan().sample(1, labels=0)


@pytest.mark.parametrize("name", ["dcgan", "tuned"])
@settings(max_examples=8)
@given(st.integers(8, 256), st.integers(8, 256), st.sampled_from([1, 3]))
def test_the_dcgan_fits_any_size(name, height, width, channels):
    generator, discriminator = lk.networks.build(name, (height, width, channels), width=2)
    assert generator.output_shape == (None, height, width, channels)
    assert discriminator.output_shape == (None, 1)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("paper", (28, 28, 1)), ("stacked", (28, 28, 3)), ("channelwise", (8, 12, 3))],
)
def test_any_architectures_networks_depend_on_the_class(name, shape):
    for network in lk.networks.build(name, shape, 5, seed=0, classes=3):
        outputs = network([np.ones((3, *network.input_shape[0][1:])), np.eye(3)]).numpy()
        assert len(np.unique(outputs, axis=0)) == 3


def test_a_folder_per_class_trains_and_samples_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for index in range(12):
        folder = tmp_path / "scans" / ["no finding", "tumeur é"][index % 3 == 0]
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("L", (40 + index, 30), index * 20).save(folder / f"{index}.JPG")
    words = "--image_size=18x22 --width=2 --conditional --n_epochs=2 --num_images=20 --tensorboard"
    words = [*words.split(), "--metrics=kid,memorisation", "--features=digits", "--score_at_end"]
    words.append("--architecture=tuned")
    assert train.main([*words, "--dataset=scans", "--eval_every=1"]) == 0
    out, error = capsys.readouterr()
    run = tmp_path / json.loads(out)["run"]
    assert "against all 12 real" in error and "tuned" in error and "last epoch only" in error
    assert (run / "memorisation.png").exists() and np.isnan(np.load(run / "scores.npy")[0])
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [x.step for x in events.Tensors("kid")] == [2] and events.Tensors("samples")

    (tmp_path / "scans").rename(tmp_path / "moved")
    assert train.main([*words, "--dataset=moved", f"--out_dir={run}", "--dry_run"]) == 0
    for more in "--classes=all --out=new", "--out=new.npy", "--interpolate=3 --out=walk.png":
        assert sample.main([f"--run={run}", "--n=4", *more.split()]) == 0
    assert lk.datasets.load(tmp_path / "new").classes == ("no finding", "tumeur é")
    served = tf.saved_model.load(str(run / "saved_model"))
    assert np.array_equal(np.load("new.npy"), served.sample(4, 0))
    assert np.array_equal(
        np.load("new.npy"), served.sample_classes(4, 0, np.load("new.labels.npy"))
    )
    with Image.open("walk.png") as picture:
        assert picture.size == (3 * 24 + 2, 4 * 20 + 2)
    assert sample.main([f"--run={run}", "--classes=cat"]) == 2
    assert "some of no finding, tumeur é" in capsys.readouterr().err


def test_points_of_any_scale_start_near_their_data(tmp_path, capsys):
    points = np.random.default_rng(0).normal([5000, 0, 7], [100, 0.01, 0], size=(64, 3))
    np.savetxt(tmp_path / "points.csv", points, delimiter=",")
    words = [f"--dataset={tmp_path}/points.csv", f"--out_dir={tmp_path}/run", "--n_epochs=1"]
    assert train.main([*words, "--conditional"]) == 2 and "labels" in capsys.readouterr().err
    assert train.main([*words, "--num_images=50", "--architecture=ring"]) == 0
    samples = lk.runs.RunFolder(tmp_path / "run").sampler().sample(50, 0)
    assert (np.abs(samples - points.mean(0)) <= points.std(0) + 1e-6).all()


def test_a_run_within_its_data_leaves_the_data_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for index in range(4):
        Image.new("L", (16, 16), index * 60).save(f"{index}.png")
    words = "--dataset=. --width=2 --nofast_kernels --metrics=paper_fid --num_images=4 --out_dir=r"
    words += " --architecture=tuned"
    saves, save = [], keras.saving.save_model
    monkeypatch.setattr(keras.saving, "save_model", lambda *x: saves.append(save(*x)))
    assert train.main([*words.split(), "--n_epochs=40"]) == 0
    assert len(saves) == 2 and len(np.load("r/scores.npy")) == 40, "the first and the last epoch"
    assert train.main([*words.split(), "--dry_run"]) == 0
    (tmp_path / "r/old.labels.npy").touch()
    for out, message in [
        ("1.png", "outside the training data"),
        ("r/scores.npy", "none of a run's own files"),
        ("r/old.npy", "no .labels.npy beside it"),
    ]:
        assert sample.main(["--run=r", f"--out={out}"]) == 2 and message in capsys.readouterr().err


def test_each_side_of_an_evaluation_has_its_own_range(tmp_path, capsys):
    images = np.random.default_rng(0).integers(256, size=(6, 8, 8, 1), dtype=np.uint8)
    np.save(deep := tmp_path / "deep.npy", images * np.uint16(16))
    np.save(plain := tmp_path / "plain.npy", images)
    for words in [
        (f"--real={deep}", f"--fake={plain}", "--value_range=0,4080"),
        (f"--real={plain}", f"--fake={deep}", "--fake_range=0,4080"),
    ]:
        assert evaluate.main([*words, "--metrics=memorisation", f"--picture={tmp_path}/a.png"]) == 0
        assert json.loads(capsys.readouterr().out)["memorisation"] == 1
    assert evaluate.main(words[:2]) == 2 and "--fake_range=" in capsys.readouterr().err


def test_an_unsuitable_feature_network_is_refused_before_training():
    network = keras.Sequential([keras.Input((None, None, 1)), keras.layers.Conv2D(1, 9)])
    with pytest.raises(lk.InputError, match=r"fails on float32 images of shape \(8, 8, 1\)"):
        lk.callbacks.FID(SHADES, network)
