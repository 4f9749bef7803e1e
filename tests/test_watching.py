"""The time that is left, kept generators, the animation, and starting from another run."""

import contextlib
import csv
import dataclasses
import io
import json
import shutil
import time

import keras
import numpy as np
import pytest
from PIL import Image, ImageSequence

import lalpha_keras as lk
from lalpha_keras import messages
from lalpha_keras.errors import InputError
from lalpha_keras.runs.forecast import Forecast
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.run import prepare


@pytest.mark.parametrize("deadline", [np.inf, 200])
def test_the_time_left_covers_scores_and_pauses_but_no_compiling(monkeypatch, deadline):
    class Scores(lk.callbacks.periodic.Periodic):
        def seconds(self, is_last):
            return 100 if is_last else 10

        def foresee(self, may_rehearse):
            return True

    now, said = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    forecast = Forecast(scores := Scores(every=3), deadline)
    both = keras.callbacks.CallbackList([forecast, scores], epochs=11, steps=4)
    both.on_train_begin()
    for epoch in range(11):
        both.on_epoch_begin(epoch)
        for batch in range(4):
            now[0] += 1 if epoch or batch else 30
            both.on_train_batch_end(batch)
        both.on_epoch_end(epoch)
        now[0] += (scores.seconds(epoch == 10) + 2) * scores.is_due(epoch)
        said.append(now[0] + forecast.seconds_left())
    if deadline < now[0]:
        assert said[:-1] == [deadline] * 10
    else:  # Only the pauses of 2 s, until they are known, and 3 s for closing stand between.
        assert said == pytest.approx([now[0]] * 11, abs=5) and said[-2] == now[0] + 3


def test_a_terminal_gets_a_bar_once_work_lasts_and_a_log_does_not():
    for is_terminal in True, False:
        stream = io.StringIO()
        stream.isatty = lambda is_terminal=is_terminal: is_terminal
        with contextlib.redirect_stderr(stream), messages.bar("Sampling", 9, "images") as bar:
            assert not stream.getvalue()
            bar.start_t = bar.last_print_t = bar.start_t - 3
            bar.update(4)
        assert ("4/9" in stream.getvalue()) == is_terminal


def write_points(path, classes):
    points = np.random.default_rng(0).normal(size=(12, 2)) / 3
    np.savez(path, x=(points - points.mean(0)) / points.std(0), y=np.resize(list(classes), 12))
    return path


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    home = tmp_path_factory.mktemp("first")
    given = {"dataset": write_points(home / "x.npz", "abc"), "out_dir": home / "run"}
    given |= {"architecture": "ring", "width": 3, "latent_size": 5, "conditional": True}
    given |= {"metrics": "spread_error", "num_images": 20, "gen_lr": 0.05, "fast_kernels": False}
    given |= {"n_epochs": 5, "eval_every": 2, "keep_every": 3, "d_loss": "AlphaLoss(2)"}
    lk.runs.train(settings := lk.runs.Settings(**given))
    return settings


def test_kept_generators_and_the_animation(first):
    folder = lk.runs.RunFolder(first.out_dir)
    assert [x.name for x in folder.kept.iterdir()] == ["epoch_0003.keras"]
    kept, best = (folder.sampler(epoch=x).sample(4, 0) for x in (3, None))
    assert kept.shape == best.shape and not np.allclose(kept, best)
    with pytest.raises(InputError, match=r"epoch must be .*3.*received 1"):
        folder.sampler(epoch=1)
    rows = list(csv.DictReader(folder.metrics.read_text().splitlines()))
    assert all(np.isfinite(float(x[y])) for x in rows for y in ("d_real", "d_fake", "penalty"))

    def has_real_points(picture):
        return (np.abs(np.asarray(picture.convert("RGB"), int) - (255, 215, 0)).sum(2) < 30).any()

    with Image.open(folder.animation) as gif, Image.open(folder.samples / "epoch_0002.png") as png:
        assert gif.n_frames == 3 and has_real_points(png)
        assert not any(map(has_real_points, ImageSequence.Iterator(gif)))
    (folder.samples / "epoch_0002.npy").unlink()  # As in a run of format 1.
    lk.runs.train(first)
    with Image.open(folder.animation) as gif:
        assert gif.n_frames == 2 and not any(map(has_real_points, ImageSequence.Iterator(gif)))


@pytest.mark.parametrize("classes", ["bcz", "Zc", ""])
def test_classes_of_the_same_name_keep_their_weights(first, tmp_path, classes):
    data = write_points(tmp_path / "y.npz", classes or "ab")
    given = {"dataset": data, "conditional": bool(classes), "metrics": "spread_error"}
    settings = lk.runs.Settings(**given, init_from=first.out_dir, out_dir=tmp_path / "run", seed=1)
    gan, source = prepare(settings, Reuse()).gan, lk.runs.RunFolder(first.out_dir)
    old, kept = keras.saving.load_model(source.checkpoint), source.sampler().generator
    z, x = (np.random.default_rng(1).normal(size=(4, n)).astype("float32") for n in (5, 2))
    for index, name in enumerate(classes or "-"):
        # A new class is the mean of the old ones, and without classes their share is left out.
        before = np.array([name == x for x in "abc"] if name in "abc" else [bool(classes) / 3] * 3)
        expected = kept([z, np.tile(before, (4, 1)).astype("float32")])
        inputs = [z, np.eye(len(classes))[[index] * 4]] if classes else z
        for generator in gan.generator, gan.averaged_generator:
            np.testing.assert_allclose(generator(inputs), expected, atol=1e-4)
        if name in "abc":
            logits = gan.logits(x, [index] * 4), old.logits(x, ["abc".index(name)] * 4)
            np.testing.assert_allclose(*logits, atol=1e-5)
    assert gan.steps.numpy() == 0


def test_other_networks_are_refused_and_a_begun_run_needs_no_source(first, tmp_path):
    source = shutil.copytree(first.out_dir, tmp_path / "source")
    given = {"dataset": first.dataset, "metrics": "spread_error", "out_dir": tmp_path / "run"}
    settings = lk.runs.Settings(**given, init_from=source, n_epochs=1, fast_kernels=False)
    np.save(tmp_path / "wide.npy", np.random.default_rng(0).normal(size=(9, 3)))
    for change, message in [
        ({"width": 4}, "width must be 3, as in `init_from`"),
        ({"dataset": tmp_path / "wide.npy"}, r"`dataset` must be \(2,\)"),
        ({"init_from": tmp_path}, "`init_from` must name a run"),
    ]:
        with pytest.raises(InputError, match=message):
            lk.runs.train(dataclasses.replace(settings, **change))
        assert not (tmp_path / "run").exists()
    stored = lk.runs.RunFolder(source).read_summary()
    stored["settings"]["init_from"] = gone = str(tmp_path / "gone")
    (source / "summary.json").write_text(json.dumps(stored))
    again = dataclasses.replace(first, init_from=gone, out_dir=source, width=None, n_epochs=6)
    assert "epochs 6" in lk.runs.describe(again)
