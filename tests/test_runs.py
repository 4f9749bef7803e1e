"""Whole runs, through the commands."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import ROOT, python, state
from PIL import Image

import lalpha_keras as lk
from lalpha_keras import files, pictures
from lalpha_keras.cli import evaluate, export, sample, train
from lalpha_keras.metrics.examples import Examples

EPOCHS = 6


@pytest.fixture(scope="module")
def flags(mnist_dir):
    """Two steps an epoch, of three in a pass, so that resuming starts inside a pass."""
    fixed = "--architecture=small --latent_size=8 --batch_size=40 --steps_per_epoch=2"
    scores = "--num_images=30 --metrics=paper_fid --eval_every=2"
    fixed += " --width=4"
    return [f"--data_dir={mnist_dir}", *fixed.split(), *scores.split(), f"--n_epochs={EPOCHS}"]


@pytest.fixture(scope="module")
def unbroken(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert train.main([*flags, f"--out_dir={folder}"]) == 0
    return folder


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "run")


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def rows(folder):
    table = csv.DictReader((folder / "metrics.csv").read_text().splitlines())
    return [{name: x for name, x in row.items() if "seconds" not in name} for row in table]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def launch(*words):
    command = [ROOT / "bin" / "train", *words]
    environment = {name: x for name, x in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    environment["PATH"] = f"{os.path.dirname(sys.executable)}:{environment['PATH']}"  # noqa: PTH120
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, env=environment, **pipes)


def wait_for(process, path):
    while not path.exists():
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.002)


def test_the_run_folder_has_everything(unbroken):
    names = {"config.flags", "summary.json", "metrics.csv", "scores.npy", "curves.png", "samples"}
    names |= {"checkpoints", "generator.keras", "saved_model", "training.gif"}
    assert {path.name for path in unbroken.glob("[!.]*")} == names
    assert [path.name for path in (unbroken / "checkpoints").iterdir()] == ["latest.keras"]
    assert sorted(x.stem for x in (unbroken / "samples").iterdir()) == [
        f"epoch_000{n}" for n in (2, 4, 6)
    ]
    scores, facts = np.load(unbroken / "scores.npy"), summary(unbroken)
    np.testing.assert_equal(scores, [float(row["paper_fid"] or "nan") for row in rows(unbroken)])
    assert [row["epoch"] for row in rows(unbroken)] == list("123456")
    assert (facts["status"], facts["best_epoch"]) == ("finished", np.nanargmin(scores) + 1)
    assert facts["protocols"] == {"paper_fid": {"features": "pixels", "real": 30, "generated": 30}}


def test_the_kept_generator_has_the_best_score(unbroken, mnist_dir):
    board = lk.metrics.Scoreboard(lk.datasets.load("mnist", mnist_dir).images, ["paper_fid"], 30)
    fake = lk.runs.RunFolder(unbroken).sampler().sample(30, seed=42, quantize=False)
    assert board(Examples.of(fake)) == summary(unbroken)["best_scores"]


def test_evaluate_repeats_the_runs_score_and_reads_files(unbroken, mnist_dir, tmp_path, capsys):
    def scores(*words):
        assert evaluate.main(words) == 0
        return json.loads(capsys.readouterr().out)

    facts = summary(unbroken)
    assert scores(f"--run={unbroken}") == facts["best_scores"] | {"protocols": facts["protocols"]}
    real, fake = lk.datasets.load("mnist", mnist_dir).images, tmp_path / "fake.npy"
    np.save(fake, real[:50] // 2)
    result = scores(f"--real={mnist_dir}/mnist.npz", f"--fake={fake}", "--floor")
    assert result["fid"] == pytest.approx(lk.metrics.fid(real, real[:50] // 2))
    assert result["protocols"]["fid"] == {"features": "digits", "real": 120, "generated": 50}
    assert result["floor"]["fid"] > 0 and result["floor"]["protocols"]["fid"]["real"] == 60
    np.savez(tmp_path / "mnist.npz", x_train=real[1:], y_train=np.zeros(119, int))
    for words, message in [
        ([f"--fake={fake}"], "Give --run=DIR, or"),
        ([f"--run={unbroken}", f"--data_dir={tmp_path}"], "is not the data that"),
    ]:
        assert evaluate.main(words) == 2 and message in capsys.readouterr().err


def test_a_run_without_its_checkpoint_is_not_started_over(flags, copy, capsys):
    shutil.rmtree(copy / "checkpoints")
    before = contents(copy)
    assert train.main([*flags, f"--out_dir={copy}"]) == 2
    assert "latest.keras is missing" in capsys.readouterr().err and contents(copy) == before


def test_signals_and_kills_change_nothing(flags, unbroken, tmp_path, capsys):
    words = [*flags, f"--out_dir={tmp_path}"]
    with launch(*words) as process:
        wait_for(process, tmp_path / "config.flags")
        assert train.main(words) == 2 and "Another process" in capsys.readouterr().err
        process.terminate()
        out, error = process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert json.loads(out)["status"] == summary(tmp_path)["status"] == "interrupted"
    known = (
        "Data",
        "Networks",
        "Losses",
        "Guarantee",
        "Training",
        "Scores",
        "Folder",
        "Device",
        "Epoch",
        "Stop",
    )
    assert all(line.startswith(known) for line in error.splitlines()), error

    with launch(*words) as process:  # In the middle of writing a checkpoint.
        wait_for(process, tmp_path / "samples" / "epoch_0004.png")
        wait_for(process, tmp_path / "checkpoints" / ".latest.keras.partial")
        process.kill()
    assert train.main(words) == 0 and "Resuming after epoch" in capsys.readouterr().err
    assert rows(tmp_path) == rows(unbroken) and not list(tmp_path.rglob("*.partial"))
    ours, theirs = (
        keras.saving.load_model(x / "checkpoints/latest.keras") for x in (tmp_path, unbroken)
    )
    assert np.array_equal(state(ours), state(theirs))


def test_ctrl_c_and_then_extending_from_the_saved_flags(unbroken, tmp_path, monkeypatch):
    words = [f"--flagfile={unbroken}/config.flags", f"--out_dir={tmp_path}"]
    with monkeypatch.context() as patch:
        patch.setattr(lk.callbacks.Samples, "is_due", lambda *_: signal.raise_signal(signal.SIGINT))
        assert train.main([*words, "--n_epochs=2"]) == 128 + signal.SIGINT
    assert (summary(tmp_path)["status"], summary(tmp_path)["epochs"]) == ("interrupted", 1)
    with monkeypatch.context() as patch:  # A score does not hold the run up.
        patch.setattr(Examples, "held", lambda _: [signal.raise_signal(signal.SIGINT), 1 / 0])
        assert train.main(words) == 128 + signal.SIGINT
    assert train.main(words) == 0
    assert rows(tmp_path) == rows(unbroken)


def test_reports_that_a_kill_left_unwritten_are_made_again(flags, unbroken, copy):
    (copy / "metrics.csv").unlink()
    shutil.rmtree(copy / "saved_model")
    assert train.main([*flags, f"--out_dir={copy}", "--n_epochs=2"]) == 0
    assert rows(copy) == rows(unbroken) and (copy / "saved_model").is_dir()
    assert summary(copy)["settings"]["n_epochs"] == EPOCHS


def test_a_full_disk_leaves_the_checkpoint_whole(flags, copy):
    before = (copy / "checkpoints/latest.keras").read_bytes()
    error = python(
        "import resource, sys\n"
        "from lalpha_keras.cli import train\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, [{len(before) // 2}] * 2)\n"
        "sys.stderr = sys.stdout\n"
        "assert train.main() == 1",
        *(*flags, f"--out_dir={copy}", "--n_epochs=7"),
    )
    assert "Free some space" in error and "Traceback" not in error
    assert (copy / "checkpoints/latest.keras").read_bytes() == before
    assert summary(copy)["status"] == "interrupted" and not list(copy.rglob("*.partial"))


def test_a_collapse_keeps_the_best_generator(flags, unbroken, copy, monkeypatch, capsys):
    def poison(self, epoch, logs=None):
        self._epoch = epoch + 1
        self.model.generator.weights[1].assign(self.model.generator.weights[1] * np.nan)

    monkeypatch.setattr(lk.callbacks.StopOnCollapse, "on_epoch_begin", poison)
    words = [*flags, f"--out_dir={copy}", "--n_epochs=9"]
    assert train.main(words) == train.main(words) == 3
    assert "d_loss became nan in epoch 7" in capsys.readouterr().err
    assert (summary(copy)["status"], summary(copy)["epochs"]) == ("collapsed", EPOCHS)
    kept, best = (lk.runs.RunFolder(x).sampler().sample(2, 0) for x in (copy, unbroken))
    assert np.array_equal(kept, best) and (copy / "saved_model").is_dir()


def test_a_non_finite_weight_is_a_collapse_too():
    callback = lk.callbacks.StopOnCollapse()
    callback.set_model(keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]))
    callback.model.weights[1].assign([np.inf])
    callback.on_epoch_begin(0)
    with pytest.raises(lk.callbacks.CollapseError, match="bias became non-finite"):
        callback.on_epoch_end(0)


def test_other_settings_data_or_files_are_refused(flags, copy, digits, tmp_path, capsys):
    np.savez(tmp_path / "mnist.npz", x_train=digits.images[1:121], y_train=digits.labels[1:121])
    damaged = bytearray((copy / "checkpoints/latest.keras").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (copy / "checkpoints/latest.keras").write_bytes(damaged)
    before = contents(tmp_path)
    for word, message in [
        ("--seed=1", "seed is 42 there and 1 here"),
        (f"--data_dir={tmp_path}", "another fingerprint"),
        (f"--out_dir={tmp_path}", "holds other files"),
        ("--n_epochs=9", "latest.keras is damaged"),
    ]:
        assert train.main([*flags, f"--out_dir={copy}", word]) == 2
        assert message in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_dry_run_states_the_guarantee_and_writes_nothing(tmp_path, capsys):
    assert (
        train.main(["--dataset=ring", "--alpha_g=0.4", "--dry_run", f"--out_dir={tmp_path}/run"])
        == 0
    )
    reason = lk.theory.guarantee(lk.losses.AlphaLoss(1), lk.losses.AlphaLoss(0.4)).reason
    assert f"Guarantee: {reason}\n" in capsys.readouterr().out and not list(tmp_path.iterdir())


def test_sample_and_export_agree(unbroken, tmp_path, caplog):
    for out in "a.npy", "grid.png", "folder":
        assert (
            sample.main([f"--run={unbroken}", "--n=130", "--seed=4", f"--out={tmp_path / out}"])
            == 0
        )
    assert export.main([f"--run={unbroken}", f"--out={tmp_path}/model"]) == 0
    array = np.load(tmp_path / "a.npy")
    for model in tmp_path / "model", unbroken / "saved_model":
        loaded = tf.saved_model.load(str(model))
        assert np.array_equal(loaded.sample(130, 4), array) and "gradients" not in caplog.text
    with Image.open(tmp_path / "folder/129.png") as last, Image.open(tmp_path / "grid.png") as grid:
        assert np.array_equal(last, array[129, ..., 0])
        assert np.array_equal(np.array(grid)[2:30, 32:60], array[1, ..., 0])


def test_sample_names_what_is_wrong(copy, capsys):
    (copy / "generator.keras").write_bytes(b"broken")
    for words, message in [
        ([], "--run needs a value"),
        ([f"--run={copy.parent}"], "not a run folder"),
        ([f"--run={copy}", "--out=a.bmp"], "--out must be a .png"),
        ([f"--run={copy}", f"--out={copy}"], "new or empty folder"),
        ([f"--run={copy}"], "generator.keras could not be loaded"),
    ]:
        assert sample.main(words) == 2 and message in capsys.readouterr().err


def test_an_own_loss_trains_on_the_ring_and_is_not_needed_afterwards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_loss.py").write_text(
        "import keras, lalpha_keras as lk\n"
        "class Scaled(lk.losses.CPELoss):\n"
        "    def __init__(self, scale, **kwargs):\n"
        "        super().__init__(**kwargs)\n"
        "        self.scale = scale\n"
        "    def on_label_one(self, logits):\n"
        "        return self.scale * keras.ops.softplus(-logits)\n"
    )
    words = ["--dataset=ring", "--n_epochs=1", "--steps_per_epoch=1", "--out_dir=run"]
    assert train.main([*words, "--g_loss=own_loss:Scaled(scale=10)"]) == 0
    (row,) = rows(tmp_path / "run")
    assert float(row["g_loss"]) == pytest.approx(-10 * np.log(2), rel=0.1)
    assert list(row)[3:] == ["modes", "in_mode", "mode_kl", "d_real", "d_fake", "penalty"]
    with zipfile.ZipFile("run/generator.keras") as archive:
        assert b"own_loss" not in archive.read("config.json")
    del sys.modules["own_loss"]
    assert (
        sample.main(["--run=run", "--out=ring.png"]) == export.main(["--run=run", "--out=m"]) == 0
    )
    assert "own_loss" not in sys.modules and (tmp_path / "ring.png").exists()


def test_a_summary_from_before_a_setting_existed_is_extended(flags, copy):
    older = summary(copy) | {"format_version": 1}
    for name in "average", "augment", "spectral_norm", "gp_every", "lr_half_life":
        del older["settings"][name]
    (copy / "summary.json").write_text(json.dumps(older))
    assert train.main([*flags, f"--out_dir={copy}", f"--n_epochs={EPOCHS + 1}"]) == 0
    assert summary(copy)["epochs"] == EPOCHS + 1


def test_a_folder_of_samples_is_whole_or_free_for_the_next_try(unbroken, tmp_path, monkeypatch):
    def fail(*arguments, plain=pictures.as_picture):
        if len(list(out.rglob("*.png"))) == 3:
            raise OSError("No space left on device")
        return plain(*arguments)

    words = [f"--run={unbroken}", "--n=5", f"--out={(out := tmp_path / 'synthetic')}"]
    with monkeypatch.context() as patch:
        patch.setattr(pictures, "as_picture", fail)
        assert sample.main(words) == 1 and not list(out.iterdir())
    with files.filling(out):  # Another command is at work.
        assert sample.main(words) == 2
    (out / ".partial" / "files" / "left_by_a_kill").mkdir(parents=True)
    assert sample.main(words) == 0
    assert sorted(x.name for x in out.iterdir()) == [f"{index}.png" for index in range(5)]


@pytest.mark.parametrize(
    ("cause", "message"),
    [("data; No space left on device", "Free some space"), ("OOM when allocating", "of memory")],
)
def test_tensorflows_shortages_are_named(unbroken, tmp_path, monkeypatch, capsys, cause, message):
    def fail(*arguments):
        raise tf.errors.ResourceExhaustedError(None, None, cause)

    monkeypatch.setattr(tf.saved_model, "save", fail)
    assert export.main([f"--run={unbroken}", f"--out={tmp_path / 'model'}"]) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())
