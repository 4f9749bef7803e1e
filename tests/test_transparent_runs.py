"""Runs on sprites, from the files to the samples."""

import base64
import dataclasses
import io
import json
import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from image_helpers import sprites, with_hidden_noise
from PIL import Image

import lalpha_keras as lk
from lalpha_keras import runs
from lalpha_keras.cli import report, sample
from lalpha_keras.datasets.images import transparency
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.sweeps import grid

SPRITES = sprites(16, 8)


def folder(path, images):
    path.mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(path / f"{number:02}.png")
    return str(path)


def small(dataset, out_dir, **more):
    sizes = {"width": 2, "batch_size": 8, "num_images": 16, "n_epochs": 1}
    chosen = {"architecture": "dcgan", "metrics": "paper_fid", "out_dir": str(out_dir)}
    return runs.Settings(dataset=dataset, **sizes | chosen | more)


def labelled():
    return SPRITES, ["a", "b"] * 8


def test_samples_of_every_kind_have_the_alpha_channel(tmp_path):
    data, run = folder(tmp_path / "data", with_hidden_noise(SPRITES)), RunFolder(tmp_path / "x/run")
    runs.train(small(data, run.path, metrics="paper_fid,memorisation"))
    for out in "a.npy", "a.png", "files":
        assert not sample.main(
            [f"--run={run.path}", "--n=4", "--seed=1", f"--out={tmp_path / out}"]
        )
    samples = np.load(tmp_path / "a.npy")
    assert samples.shape == (4, 8, 8, 4) and samples[..., 3].min() < 255
    assert np.array_equal(Image.open(tmp_path / "files/0.png"), samples[0])
    sheet = np.asarray(Image.open(tmp_path / "a.png"))
    assert np.array_equal(sheet[2:10, 2:10], samples[0]) and (sheet[0, :, 3] == 255).all()
    assert np.array_equal(tf.saved_model.load(str(run.saved_model)).sample(4, 1), samples)
    with Image.open(run.memorisation) as picture:
        assert picture.mode == "RGBA"

    (shown,) = run.samples.iterdir()
    Image.new("RGBA", (8, 8), (255, 0, 0, 0)).save(shown)
    assert not report.main([f"--runs={tmp_path / 'x'}", f"--out={tmp_path / 'report.html'}"])
    found = re.findall(r"image/png;base64,([^\"]+)", (tmp_path / "report.html").read_text())
    pictures = [np.asarray(Image.open(io.BytesIO(base64.b64decode(x)))) for x in found]
    (board,) = (x for x in pictures if x.shape == (8, 8, 3))
    assert np.unique(board).tolist() == [176, 208]

    fake = folder(tmp_path / "fake", with_hidden_noise(SPRITES, seed=1))
    scores = runs.evaluate(dataset=data, fake=fake, metrics="paper_fid")
    assert scores["paper_fid"] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("channels", [3, 4])
def test_a_feature_network_sees_no_hidden_colour(channels):
    real, fake = np.split(SPRITES, 2)
    model = keras.Sequential([keras.Input((8, 8, channels)), keras.layers.Flatten()])
    found = lk.metrics.FeatureNetwork(model)(Examples.of(with_hidden_noise(real)))
    signed = real / 127.5 - 1
    expected = signed if channels == 4 else signed[..., :3] * real[..., 3:] / 255
    assert np.allclose(found.features, expected.reshape(8, -1), atol=1e-6)
    assert lk.metrics.fid(real, with_hidden_noise(fake), model) == lk.metrics.fid(real, fake, model)


def test_a_run_that_began_on_white_goes_on_there(tmp_path, monkeypatch):
    gray = folder(tmp_path / "data", SPRITES[..., 2:])
    settings = small(gray, tmp_path / "base/seed=42", fast_kernels=False)  # As in a sweep.
    with monkeypatch.context() as earlier:
        earlier.setattr(transparency, "is_kept", lambda *_: False)
        earlier.setenv("LALPHA_CACHE", str(tmp_path / "cache"))
        began = runs.train(settings)
        scores = runs.evaluate(settings.out_dir)
    assert began["data"]["shape"] == [16, 8, 8, 1] and began["settings"]["channels"] is None
    assert lk.datasets.load(gray).images.shape[3] == 4
    assert (
        runs.evaluate(settings.out_dir) == scores == runs.evaluate(settings.out_dir, dataset=gray)
    )
    path = RunFolder(settings.out_dir).summary
    stored = json.loads(path.read_text())
    del stored["data"]["read_as"]  # As in format 1.
    path.write_text(json.dumps(stored))
    assert runs.evaluate(settings.out_dir, dataset=gray) == scores
    (trial,) = grid.plan(settings, [], [settings.seed], tmp_path)
    assert trial.settings.channels == 1 and trial.folder.summary == path
    reuse = Reuse()
    for epochs in 2, 3:
        summary = runs.train(dataclasses.replace(settings, n_epochs=epochs), reuse)
        assert summary["epochs"] == epochs and summary["data"] == began["data"]
    with pytest.raises(lk.InputError, match="channels is 1 there and 4 here"):
        runs.train(dataclasses.replace(settings, channels=4))


def test_the_classes_of_a_functions_data_are_reported(capsys):
    data = runs.data.read(runs.Settings(dataset=f"{__name__}:labelled()"))
    assert data.classes == ("a", "b") and "2 classes: a (8), b (8)." in capsys.readouterr().err
