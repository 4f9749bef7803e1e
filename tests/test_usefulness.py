"""`usefulness`, scores by class, and the guide that uses them."""

import importlib
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from helpers import ROOT
from PIL import Image

import lalpha_keras as lk
from benchmarks.changes import changed, recompressed
from lalpha_keras.datasets import Dataset
from lalpha_keras.metrics import benefit, classifier, intervals, unseen
from lalpha_keras.metrics.examples import Examples


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(benefit, "REPEATS", 2)
    monkeypatch.setattr(benefit, "_MOST_ROUNDS", 1)


def blobs(count, seed):
    """Two Gaussians in 30 dimensions, 3 apart, of which the best classifier gets Φ(1.5) right."""
    labels = np.arange(count) % 2
    points = np.random.default_rng(seed).normal(size=(count, 30)) + labels[:, None] * 3 / 30**0.5
    return Dataset(points, labels, ("a", "b"))


def test_true_samples_help_and_mislabelled_ones_hurt():
    board = lk.metrics.Scoreboard(blobs(12, 0), ["usefulness"], test=blobs(3000, 1))
    true = blobs(2000, 2)
    good, bad = (
        board.report(Examples.of(Dataset(true.images, true.labels, names)))
        for names in (("a", "b"), ("b", "a"))
    )
    found = good["details"]["usefulness"]
    assert found["samples"]["mean"] == pytest.approx(scipy.stats.norm.cdf(1.5), abs=0.02)
    assert good["usefulness"] == pytest.approx(found["both"]["mean"] - found["real"]["mean"])
    assert np.mean(list(good["by_class"]["usefulness"].values())) == pytest.approx(
        good["usefulness"]
    )
    assert good["usefulness"] > 0.03 and bad["usefulness"] < -0.2
    assert bad["details"]["usefulness"]["verdict"].startswith("The samples hurt")
    assert bad["details"]["usefulness"]["real"] == found["real"]


@pytest.mark.parametrize(("by_seed", "by_group"), [(0, 0), (0.05, 0), (0, 0.25), (0.03, 0.1)])
def test_intervals_cover_the_truth_as_often_as_they_say(by_seed, by_group):
    random, groups, covered = np.random.default_rng(0), np.arange(300) // 10, 0
    for _ in range(400):
        chances = (
            0.6
            + random.normal(0, by_seed, (5, 1))
            + random.uniform(-by_group, by_group, 30)[groups]
        )
        outcomes = 1.0 * (random.random(300) < chances)
        covered += abs(outcomes.mean() - 0.6) < intervals.margin(outcomes, groups)
    assert 0.92 < covered / 400 < 0.985


def test_what_the_training_data_gives_away_is_not_tested_on(digits):
    x, y = digits.images, digits.labels.copy()
    y[340:345] = 10
    training = Examples.of(Dataset(x[:300], y[:300], groups=np.arange(300) // 2))
    copies = changed(np.roll(x[:20], 2, axis=2), recompressed)
    rows = np.r_[300:360, 300:305, 20:25, 0:20]
    groups = np.r_[[0] * 5, 1005:1090]
    test = Dataset(np.concatenate([x[rows[:70]], copies]), y[rows], groups=groups)
    kept = set(unseen.among(Examples.of(test), training).stored[1])
    assert kept <= set(range(5, 60)) - set(range(40, 45)) and len(kept) >= 48
    with pytest.raises(lk.InputError, match="nothing to test on"):
        unseen.among(training.first(20), training)


def test_a_failed_class_shows_and_equals_the_score_of_that_class_alone():
    real, fake = blobs(400, 0), blobs(300, 1)
    fake.images[fake.labels == 1] = real.images[1::2][:150]
    fake.images[fake.labels == 0] *= 0.3
    fake = Dataset(fake.images, 1 - fake.labels, ("b", "a"))  # Classes meet by name.
    found = lk.metrics.evaluate(real, fake, ["fid", "recall", "memorisation"])["by_class"]
    assert found["recall"]["a"] < 0.05 and found["recall"]["b"] > 0.9
    assert found["memorisation"] == {"a": 0, "b": pytest.approx(1)}
    mean, spread = real.images.mean(axis=0), real.images.std(axis=0)
    sides = (lk.metrics.Statistics.of((x.images[::2] - mean) / spread) for x in (real, fake))
    assert found["fid"]["a"] == pytest.approx(lk.metrics.fid(*sides, features="digits"))
    assert lk.metrics.evaluate(real, fake, ["memorisation"], classes=["b"])["memorisation"] > 0.99


def test_a_class_that_repeats_others_hides_none(digits):
    real = Dataset(np.tile(digits.images[:40], (2, 1, 1, 1)), np.r_[[0] * 40, [1, 2] * 20])
    found = lk.metrics.evaluate(real, real, ["paper_fid"])["by_class"]["paper_fid"]
    assert found == pytest.approx({"1": 0, "2": 0}, abs=1e-4)


def test_samples_meet_held_out_data_and_copies_are_sought_in_the_rest():
    data = lk.datasets.load(blobs(400, 0), holdout=0.25)
    found = lk.metrics.evaluate(data, data.held_out.images, ["fid", "memorisation"])
    assert found["fid"] < 1e-6 and found["memorisation"] < 0.02
    assert [x["real"] for x in found["protocols"].values()] == [100, 300]
    assert lk.metrics.memorisation(data, data.images) == pytest.approx(1)


def command(line, capsys, status=0):
    program, *words = shlex.split(line)
    main = importlib.import_module(f"lalpha_keras.cli.{Path(program).name}").main
    assert main(words) == status, capsys.readouterr().err
    return capsys.readouterr()


def test_the_guide_runs(tmp_path, monkeypatch, digits, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(type(lk.metrics.METRICS["usefulness"]), "samples", lambda *_: 20)
    monkeypatch.setattr(classifier, "ROUND", 1)
    for row in range(90):
        split, name = "Testing" if row < 20 else "Training", ["glioma", "notumor"][row % 2]
        (folder := Path("mri", split, name)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(digits.images[row, ..., 0]).save(folder / f"{row}.png")
    tiny = " --architecture=small --width=8 --features=digits --num_images=20 --nofast_kernels"
    tiny += " --metrics=fid --n_epochs=1 --steps_per_epoch=1 --batch_size=4"
    guide = (ROOT / "docs/classifier.md").read_text(encoding="utf-8")
    found = {}
    for line in re.findall(r"^bin/.*", guide.replace("\\\n", ""), re.M):
        line = re.sub(r" --max_minutes=\d+", "", re.sub(r"--n=\d+", "--n=8", line))
        out = command(line + tiny * line.startswith("bin/train"), capsys).out
        found |= json.loads(out) if line.startswith("bin/evaluate") else {}
    assert found["details"]["usefulness"]["held_out"] in (19, 20)
    assert list(found["by_class"]["memorisation"]) == ["glioma", "notumor"]

    some = json.loads(command("evaluate --run=runs/mri --classes=notumor --epoch=1", capsys).out)
    assert some["protocols"]["fid"]["real"] == 20 and list(some["by_class"]["fid"]) == ["notumor"]
    for other in "--split=test", "--real=mri/Testing":
        out = command(f"evaluate --run=runs/mri {other} --metrics=fid,memorisation", capsys).out
        searched = json.loads(out)["protocols"]["memorisation"]
        assert searched == found["protocols"]["memorisation"] and searched["real"] == 70
    for flags, expected in [
        ("--run=runs/mri --epoch=2", "--epoch must be"),
        ("--run=runs/mri --classes=other", "some of glioma, notumor"),
        ("--run=runs/mri --real=mri/Training/glioma --metrics=usefulness", "needs labelled real"),
        ("--real=mri/Training --fake=mri/Testing --metrics=usefulness", "no split named test"),
    ]:
        assert expected in command(f"evaluate {flags}", capsys, 2).err


def test_a_run_holds_out_the_same_rows_for_every_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    data = blobs(200, 0)
    for name in "rows.npz", "moved.npz":
        np.savez(name, x=data.images[:, :3], y=data.labels)
    train = "train --dataset=rows.npz --architecture=ring --width=8 --n_epochs=1 --out_dir=run "
    train += "--num_images=50 --steps_per_epoch=1 --metrics=fid,usefulness --nofast_kernels "
    assert "--conditional" in command(f"{train} --holdout=0.2", capsys, 2).err
    assert "training with --holdout" in command(f"{train} --conditional", capsys, 2).err
    command(f"{train} --conditional --holdout=0.2", capsys)
    summary = lk.runs.RunFolder("run").read_summary()
    assert summary["data"]["shape"][0] == 160 and summary["protocols"]["fid"]["real"] == 40
    found = lk.runs.evaluate("run", dataset="moved.npz")
    assert found["protocols"] == summary["protocols"]
    assert {x: found[x] for x in ("fid", "usefulness")} == pytest.approx(summary["best_scores"])
    other = "train --dataset=rows.npz --init_from=run --out_dir=next --dry_run --holdout="
    assert "no fair test" in command(f"{other}0.3", capsys, 2).err
    command(f"{other}0.2", capsys)
