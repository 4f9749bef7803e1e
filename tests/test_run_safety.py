"""No command mixes up experiments, writes where it was not told to, or shares training data."""

import base64
import csv
import io
import json
import os
import re
import shutil
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import ROOT, images, pair, python, state, tiny_gan
from PIL import Image

import lalpha_keras as lk
from lalpha_keras.cli import evaluate, export, report, sample, sweep, train

OLD = ROOT / "tests" / "data" / "format_1"
TINY = ["--width=2", "--batch_size=8", "--steps_per_epoch=2", "--num_images=20", "--n_epochs=1"]
RING = "--architecture=ring"  # It compiles sooner than the table networks.
DCGAN = "--architecture=dcgan"  # It needs no download.
CLASSES = ["a/b", "a_b", "all", "é", "x,y"]
FIT = {"batch_size": 4, "verbose": 0}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def table(path):
    rows = csv.DictReader(Path(path).read_text().splitlines())
    others = "train_seconds", "score_seconds", "d_real", "d_fake", "penalty"
    return [[float(x) for name, x in row.items() if name not in others] for row in rows]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder of scans with a run on it, and a conditional run on a table of points."""
    home = tmp_path_factory.mktemp("home")
    (home / "scans").mkdir()
    for index, image in enumerate(np.random.default_rng(0).integers(256, size=(8, 8, 8))):
        Image.fromarray(image.astype("uint8")).save(home / f"scans/{index}.png")
    np.savez(home / "points.npz", x=np.load(OLD / "points.npy"), y=CLASSES * 8)
    for words in (
        [f"--dataset={home}/scans", "--metrics=paper_fid", DCGAN, f"--out_dir={home}/scans_run"],
        [f"--dataset={home}/points.npz", "--conditional", RING, f"--out_dir={home}/points_run"],
    ):
        assert train.main([*TINY, "--nofast_kernels", *words]) == 0
    return home


@pytest.mark.parametrize(
    ("name", "loses_summary"), [("points", False), ("points", True), ("images", False)]
)
def test_a_copied_run_of_format_1_goes_on_as_it_would_have(tmp_path, name, loses_summary):
    run = shutil.copytree(OLD / f"{name}_run", tmp_path / "copy")
    assert len(lk.runs.RunFolder(run).sampler().sample(2, 0)) == 2
    if loses_summary:
        (run / "summary.json").unlink()
    words = [f"--flagfile={run}/config.flags", f"--dataset={next(OLD.glob(f'{name}.np?'))}"]
    assert train.main([*words, "--seed=1"]) == 2
    assert train.main([*words, "--n_epochs=4"]) == 0
    expected = table(OLD / f"{name}_4_epochs.csv")
    np.testing.assert_allclose(table(run / "metrics.csv"), expected, rtol=2e-3)
    assert summary(run)["format_version"] == 2 and train.main([*words, "--dry_run"]) == 0


def test_a_runs_flag_file_means_its_own_folder(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = contents(home)
    shutil.copytree(home / "points_run", "b")
    assert train.main(["--flagfile=b/config.flags", "--n_epochs=2"]) == 0
    assert summary("b")["epochs"] == 2 and contents(home) == before
    assert list(Path().iterdir()) == [Path("b")]


def test_a_lost_summary_lets_no_other_data_in_and_no_run_start_over(home, tmp_path, capsys):
    run = shutil.copytree(home / "points_run", tmp_path / "run")
    (run / "summary.json").unlink()
    np.savez(tmp_path / "other.npz", x=np.load(OLD / "points.npy")[:35], y=CLASSES * 7)
    assert train.main([f"--flagfile={run}/config.flags", f"--dataset={tmp_path}/other.npz"]) == 2
    shutil.rmtree(run / "checkpoints")
    assert train.main([f"--flagfile={run}/config.flags"]) == 2
    assert "latest.keras is missing" in capsys.readouterr().err


def test_an_edited_loss_is_another_experiment(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = (
        "import keras, lalpha_keras as lk\n"
        "class Edited(lk.losses.CPELoss):\n"
        "    def on_label_one(self, logits):\n"
        "        return 2 * keras.ops.softplus(-logits)\n"
    )
    Path("edited.py").write_text(source)
    words = [*TINY, "--dataset=ring", "--g_loss=edited:Edited"]
    assert train.main([*words, "--out_dir=runs/base/seed=42"]) == 0
    del sys.modules["edited"]
    Path("edited.py").write_text(f"# A comment.\n{source}class Other: ...\n")
    assert sweep.main([*words, "--out_dir=runs"]) == 0 and "0 of them" in capsys.readouterr().err
    Path("edited.py").write_text(source.replace("2 *", "3 *"))
    assert sweep.main([*words, "--out_dir=runs"]) == 2
    assert train.main([*words, "--out_dir=runs/base/seed=42", "--n_epochs=2"]) == 2
    assert capsys.readouterr().err.count("the code of edited:Edited has changed") == 2

    other = shutil.copytree("runs/base/seed=42", Path("runs/other"))
    (other / "summary.json").write_text(json.dumps(summary(other) | {"code": {"edited": "0"}}))
    assert report.main(["--runs=runs"]) == 0
    assert Path("report_tables/last.csv").read_text().count("code=") == 2


@pytest.mark.parametrize(
    ("gan_options", "options", "message"),
    [
        ({}, {"g_loss": lk.losses.AlphaLoss(3.0)}, "g_loss.loss.alpha is 2.0 there and 3.0 here"),
        ({}, {"non_saturating": True}, "g_loss is Saturating there and NonSaturating here"),
        ({}, {"g_optimizer": "adam"}, "g_optimizer.learning_rate is 0.000"),
        ({"seed": 2}, {}, "seed is 1 there and 2 here"),
        ({"gp_coef": 1}, {}, "gp_coef is 0.0 there and 1.0 here"),
        ({}, {"networks": "sigmoid"}, "activation is tanh there and sigmoid here"),
        ({}, {"data": images(8, seed=1)}, "the sum of the data is"),
    ],
)
def test_a_checkpoint_refuses_another_gan(first_checkpoint, gan_options, options, message):
    data, networks = options.pop("data", images(8)), pair(options.pop("networks", "tanh"))
    gan = tiny_gan(networks, gan_options, **options)
    with pytest.raises(lk.InputError, match=message):
        gan.fit(data, callbacks=[lk.callbacks.Checkpoint(first_checkpoint)], **FIT)


@pytest.fixture(scope="module")
def first_checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "c.keras"
    tiny_gan().fit(images(8), callbacks=[lk.callbacks.Checkpoint(path)], **FIT)
    return path


def test_a_gan_without_a_seed_goes_on_exactly_though_its_rates_moved(tmp_path):
    def fit(gan, epochs, *more):
        halving = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
        gan.fit(images(12), epochs=epochs, callbacks=[halving, *more], **FIT)
        return state(gan)

    first, resumed, loaded = (tiny_gan(None, {"seed": None}) for _ in range(3))
    fit(first, 1, lk.callbacks.Checkpoint(tmp_path / "c.keras"))
    first.save_weights(tmp_path / "c.weights.h5")
    loaded.load_weights(tmp_path / "c.weights.h5")
    expected = fit(first, 1)
    assert np.array_equal(fit(resumed, 2, lk.callbacks.Checkpoint(tmp_path / "c.keras")), expected)
    assert np.array_equal(fit(loaded, 1), expected)


def test_checkpoints_and_weights_of_format_1_go_on(tmp_path):
    checkpoint = lk.callbacks.Checkpoint(shutil.copy(OLD / "checkpoint.keras", tmp_path))
    gan = tiny_gan(None, {"seed": None})
    gan.load_weights(OLD / "gan.weights.h5")
    assert gan.steps.numpy() == 3
    gan.fit(images(12), epochs=2, callbacks=[checkpoint], **FIT)
    np.testing.assert_allclose(state(gan), np.load(OLD / "checkpoint_next.npy"), atol=1e-3)
    assert gan.seed == keras.saving.load_model(OLD / "checkpoint.keras").seed


def test_keras_keeps_the_best_scored_epoch_of_a_deferred_score(tmp_path):
    features = keras.Sequential([keras.Input((4, 4, 1)), keras.layers.Flatten()])
    scores = lk.callbacks.FID(images(20), features, num_images=20, at_end=True)
    best = keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", "fid", save_best_only=True)
    history = tiny_gan().fit(images(8), epochs=3, callbacks=[scores, best], **FIT).history
    assert np.isnan(history["fid"][:2]).all() and best.best == history["fid"][2]
    assert keras.saving.load_model(tmp_path / "best.keras").steps.numpy() == 6


def test_training_on_points_does_not_depend_on_their_units(tmp_path):
    losses = []
    for name, scale in ("metres", [1, 1, 1]), ("other", [1e-3, 1, 1e3]):
        np.save(tmp_path / name, np.load(OLD / "points.npy") * scale)
        words = [f"--dataset={tmp_path / name}.npy", f"--out_dir={tmp_path / name}"]
        assert train.main([*TINY, *words, RING, "--gp", "--gp_coef=1000", "--nofast_kernels"]) == 0
        losses.append(table(tmp_path / name / "metrics.csv"))
    np.testing.assert_allclose(*losses, rtol=1e-3)


@pytest.mark.parametrize(
    ("command", "words", "message"),
    [
        (evaluate, "--run=../scans_run --metrics=memorisation", "outside the training data"),
        (evaluate, "--run=../scans_run --metrics=memorisation --picture=0.png", "outside the"),
        (evaluate, "--real=. --floor --metrics=memorisation", "outside the training data"),
        (sample, "--run=../scans_run", "outside the training data"),
        (sample, "--run=../scans_run --out=../points_run/curves.png", "a run's own files"),
        (export, "--run=../scans_run --out=model", "outside the training data"),
        (export, "--run=../scans_run --out=../points_run/saved_model", "a run's own files"),
        (report, "--runs=..", "outside the training data"),
        (export, "--run=../scans_run --out=../g.h5", "is a SavedModel"),
        (export, "--run=../points_run --out=gs://bucket/g", "is a URL"),
        (sample, "--run=../points_run --out=s3://bucket/g.png", "is a URL"),
        (report, "--runs=../points_run --out=gs://bucket/g.html", "is a URL"),
        (train, "--dataset=ring --out_dir=gs://bucket/run", "is a URL"),
        (sweep, "--dataset=ring --out_dir=gs://bucket/runs", "is a URL"),
    ],
)
def test_no_command_writes_into_data_or_elsewhere(
    home, monkeypatch, capsys, command, words, message
):
    monkeypatch.chdir(home / "scans")
    before = contents(home)
    assert command.main(words.split()) == 2 and message in capsys.readouterr().err
    assert contents(home) == before and not list(home.rglob("gs:"))


def test_python_takes_no_url_for_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for write in lk.LAlphaGAN(*pair()).export, lk.callbacks.Checkpoint, lk.callbacks.Samples:
        with pytest.raises(lk.InputError, match="is a URL"):
            write("gs://bucket/gan.keras")
    assert not list(tmp_path.iterdir())


def test_a_report_shows_no_training_points_unless_asked(home, tmp_path):
    def gold_pixels(*words):
        assert report.main([f"--runs={run}", f"--out={tmp_path}/r.html", *words]) == 0
        found = re.findall(r'Samples of [^>]*base64,([^"]*)', (tmp_path / "r.html").read_text())
        whole = (Image.open(io.BytesIO(base64.b64decode(x))).convert("RGB") for x in found)
        pictures = (np.array(x)[:, :468] for x in whole)  # The histograms are to the right.
        return [((x[..., 0] > 200) & (x[..., 2] < 60)).sum() for x in pictures]

    run = shutil.copytree(home / "points_run", tmp_path / "run")
    assert gold_pixels() == [0] and gold_pixels("--show_data")[0] > 100
    (run / "samples/epoch_0001.npy").unlink()  # As in format 1.
    assert gold_pixels() == []


def test_runs_with_other_labels_are_in_other_sections(home, tmp_path):
    for name in "a", "b":
        run = shutil.copytree(home / "points_run", tmp_path / "runs" / name)
        facts = summary(run)
        facts["data"]["labels_fingerprint"], facts["settings"]["seed"] = name, ord(name)
        (run / "summary.json").write_text(json.dumps(facts))
    page = lk.reports.write(tmp_path / "runs", tmp_path / "r.html")
    assert page.read_text().count('<section id="section') == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("all", [2]),
        ("*", [0, 1, 2, 4, 3]),
        ("e\u0301, a/b", [3, 0]),
        ("x,y", [4]),
        ('"x,y",all', [4, 2]),
    ],
)
def test_every_class_can_be_named(home, tmp_path, text, expected):
    words = [f"--run={home}/points_run", f"--out={tmp_path}/x.npy", f"--n={len(expected)}"]
    assert sample.main([*words, f"--classes={text}"]) == 0
    names = list(summary(home / "points_run")["data"]["classes"])
    assert [names[x] for x in np.load(tmp_path / "x.labels.npy")] == [CLASSES[x] for x in expected]


def test_a_run_in_a_folder_named_in_latin_1_trains_and_resumes(tmp_path):
    (folder := tmp_path / os.fsdecode(b"donn\xe9es")).mkdir()
    words = [f"--dataset={shutil.copy(OLD / 'points.npy', folder)}", f"--out_dir={folder}/run"]
    python(
        "import sys; from lalpha_keras.cli import train\n"
        "assert train.main(sys.argv[2:]) == train.main([sys.argv[1], '--n_epochs=2']) == 0",
        *(f"--flagfile={folder}/run/config.flags", *TINY, *words, RING, "--tensorboard"),
        "--nofast_kernels",
    )
    assert summary(folder / "run")["epochs"] == 2
    assert (folder / "run/saved_model/saved_model.pb").is_file()


def test_networks_that_cannot_fit_in_memory_get_one_line(home, monkeypatch, capsys):
    monkeypatch.setattr("lalpha_keras.machine.memory", lambda: 10**9)
    words = [f"--dataset={home}/scans", "--image_size=256", DCGAN, "--dry_run"]
    assert train.main([*words, "--width=512", "--latent_size=10000"]) == 1
    assert "Out of memory: the weights" in capsys.readouterr().err
    assert train.main(["--dataset=ring", "--batch_size=50000", "--width=512", "--dry_run"]) == 1
    assert "Out of memory: a step" in capsys.readouterr().err
