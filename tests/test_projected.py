"""The default networks for a user's images, and what surrounds their runs."""

import csv
import dataclasses
import json
import math
import types
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import state

import lalpha_keras as lk
from lalpha_keras.cli import command, report, sample, sweep, train
from lalpha_keras.metrics.catalog import Memorisation
from lalpha_keras.metrics.score import without_copiers
from lalpha_keras.runs import as_begun, formats, pacing
from lalpha_keras.runs.reuse import Reuse


@pytest.mark.parametrize(
    ("shape", "classes"),
    [((8, 8, 1), 0), ((28, 28, 1), 3), ((45, 90, 3), 0), ((9, 200, 4), 2), ((256, 256, 3), 0)],
)
def test_any_shape_gets_heads_that_read_the_class(shape, classes, resnet_file):
    g, d = lk.networks.build("projected", shape, classes=classes, pretrained=resnet_file, seed=0)
    assert g.output_shape[1:] == shape
    assert all(type(layer).__module__.startswith("keras") for layer in g._flatten_layers())
    assert sum(math.prod(x.shape) for x in d.trainable_weights) < 1e6 < d.count_params()
    if classes:
        x = np.random.default_rng(0).uniform(-1, 1, (1, *shape)).repeat(2, 0)
        assert all((head[0] != head[1]).numpy().all() for head in d([x, np.eye(classes)[:2]]))


def test_a_gpu_gets_wider_networks_for_longer(monkeypatch):
    def defaults():
        x = lk.runs.Settings(dataset="scans").resolved((2000, 64, 64, 3))
        return np.array([x.width, x.n_epochs, x.batch_size])

    on_a_cpu = defaults()
    monkeypatch.setattr("lalpha_keras.devices.has_gpu", lambda: True)
    assert (defaults() > on_a_cpu).all()


def test_the_schedule_only_grows_so_that_short_runs_extend_exactly():
    def steps(**given):
        given = {"dataset": "scans", "gen_optimizer": "adam"} | given
        return lk.runs.Settings(**given).resolved((1600, 8, 8, 1)).lr_decay_steps

    assert steps(n_epochs=1) == steps() == steps(max_minutes=1) < steps(n_epochs=1000) == 100_000
    assert steps(lr_half_life=9) is steps(gen_optimizer=None) is None


def test_a_run_that_was_stored_before_muon_goes_on_with_adam(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).integers(256, size=(8, 8, 8), dtype="u1"))
    given = lk.runs.Settings(dataset=str(tmp_path / "x.npy"), out_dir=str(tmp_path / "run"))
    before = dataclasses.replace(given, gen_optimizer="adam").resolved((8, 8, 8, 1))
    stored = {name: x for name, x in before.saved_form().items() if name != "gen_optimizer"}
    assert as_begun.run(given, Reuse()).gen_optimizer == "muon"
    (tmp_path / "grid/k=1/seed=42").mkdir(parents=True)
    given = dataclasses.replace(given, out_dir=str(tmp_path / "grid/k=1/seed=42"))
    summary = json.loads((Path(__file__).parent / "data/format_1/run/summary.json").read_text())
    summary |= {"format_version": 2, "settings": stored | {"standardise": True, "distinct": True}}
    Path(given.out_dir, "summary.json").write_text(json.dumps(summary))
    after = as_begun.run(given, Reuse())
    assert (after.gen_optimizer, after.lr_decay_steps) == ("adam", before.lr_decay_steps)
    assert before.lr_decay_steps

    # So do a repeat of it, and the trials of its sweep that have not begun.
    Path(given.out_dir, "config.flags").write_text(
        formats.flag_file(before).replace("--gen_optimizer=adam\n", "")
    )
    repeat = command.parse(lk.runs.Settings, [f"--flagfile={given.out_dir}/config.flags"])
    words = [f"--dataset={given.dataset}", f"--out_dir={tmp_path}/grid", "--vary=gen_lr=0.1"]
    ((_, trial),) = sweep.plan(command.parse(sweep.Options, words))
    assert repeat.gen_optimizer == trial.gen_optimizer == "adam"


def test_a_short_budget_is_scored_on_the_way_too():
    def every(minutes):
        settings = lk.runs.Settings(dataset="scans", max_minutes=minutes)
        return settings.resolved((2000, 64, 64, 3)).eval_every

    assert every(600) == every(None) > 3 * every(5)


def test_a_run_resumes_exactly_and_samples_without_the_resnet(tmp_path, resnet_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    levels = np.random.default_rng(0).integers(256, size=(8, 8, 12, 4), dtype=np.uint8)
    np.savez("x.npz", images=levels, labels=np.arange(8) % 2)
    given = {"dataset": "x.npz", "conditional": True, "width": 2, "batch_size": 4}
    given |= {"pretrained": resnet_file, "features": "digits", "num_images": 8, "eval_every": 1}
    given |= {"lr_decay_steps": 5, "fast_kernels": False}
    reuse = Reuse()
    for folder, epochs in ("whole", 2), ("parts", 1), ("parts", 2):
        lk.runs.train(lk.runs.Settings(**given, out_dir=folder, n_epochs=epochs), reuse)
    whole, parts = (
        keras.saving.load_model(f"{x}/checkpoints/latest.keras") for x in ("whole", "parts")
    )
    np.testing.assert_array_equal(state(whole), state(parts))
    (rows,) = (x for x in parts.generator.trainable_weights if x.shape[0] == 64 + 2)
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, 1e-4)  # No label outgrows z.
    assert type(parts.g_optimizer) is lk.Muon
    first_rate = json.loads((tmp_path / "parts/summary.json").read_text())["settings"]["gen_lr"]
    assert float(parts.g_optimizer.learning_rate) == pytest.approx(first_rate * 2 * (1 - 3 / 5))
    exported = [x for x in (tmp_path / "parts/saved_model").rglob("*") if x.is_file()]
    assert sum(x.stat().st_size for x in exported) < 1e6  # The ResNet has 11 MB.
    assert sample.main(["--run=parts", "--n=3", "--out=y.npy"]) == 0
    assert np.load("y.npy").shape == (3, 8, 12, 4)


@pytest.fixture
def ring(tmp_path):
    flags = "--dataset=ring --steps_per_epoch=2 --batch_size=8 --num_images=20 --nofast_kernels"
    return [*flags.split(), "--width=4", f"--out_dir={tmp_path}/runs/a"]


def test_the_kept_generator_is_from_before_the_copying(ring, tmp_path, monkeypatch, capsys):
    scores, copies = iter([3, 2, 1]), iter([0, 0.02, 0.5])
    monkeypatch.setattr(lk.metrics.catalog.FID, "compute", lambda *_: next(scores))
    monkeypatch.setattr(Memorisation, "compute", lambda *_: next(copies))
    assert train.main([*ring, "--metrics=fid", "--max_copies=0.03"]) == 2
    assert (
        train.main([*ring, "--metrics=fid,memorisation", "--max_copies=0.03", "--n_epochs=3"]) == 0
    )
    out, error = capsys.readouterr()
    assert json.loads(out)["best_scores"] == {"fid": 2, "memorisation": 0.02}
    assert "50.0% of the samples were copies" in error and error.count("[memorising]") == 1
    assert [x["verdict"] for x in json.loads(out)["health"]] == ["memorising"]
    (run,), _ = lk.reports.reading.find(tmp_path / "runs")
    assert run.best("fid") == (2, 2)


def test_if_every_epoch_copies_the_least_copying_is_kept():
    kept = without_copiers([3, math.nan, 2, 1], [0.2, math.nan, 0.1, 0.3], 0.03)
    assert np.isfinite(kept).tolist() == [False, False, True, False]


def test_a_budget_ends_the_run_and_its_schedule_in_time(ring, tmp_path, monkeypatch, capsys):
    """On a clock by which each step takes a second and nothing else takes any time."""
    clock, rates, step = types.SimpleNamespace(now=0), [], pacing.Decay.on_train_batch_begin

    def timed(self, batch, logs=None):
        step(self, batch)
        rates.append(float(self.model.g_optimizer.learning_rate))
        clock.now += 1

    for module in pacing, lk.runs.run, lk.runs.progress, lk.callbacks.scoring:
        times = dict.fromkeys(("monotonic", "perf_counter"), lambda: clock.now)
        monkeypatch.setattr(module, "time", types.SimpleNamespace(**times))
    monkeypatch.setattr(pacing.Decay, "on_train_batch_begin", timed)
    monkeypatch.setattr(pacing.Decay, "needs_every_batch", True)
    flags = [*ring, "--metrics=fid", "--eval_every=99", "--lr_decay_steps=999", "--gen_lr=0.01"]
    assert train.main([*flags, "--max_minutes=0.5"]) == 0
    first = json.loads(capsys.readouterr().out)
    assert first["status"] == "finished" and first["best_epoch"] == first["epochs"]
    assert 20 < clock.now < 30 and rates == sorted(rates, reverse=True)
    assert (rates[10], rates[-1]) == pytest.approx((0.01, 0.0005))
    assert report.main([f"--runs={tmp_path}/runs", f"--out={tmp_path}/report.html"]) == 0

    assert train.main([*flags, "--max_minutes=9", f"--n_epochs={first['epochs'] + 1}"]) == 0
    rows = list(csv.DictReader((tmp_path / "runs/a/metrics.csv").read_text().splitlines()))
    assert len(rows) == first["epochs"] + 1 and rows[-1]["fid"]
    folder = lk.runs.RunFolder(tmp_path / "runs/a")
    assert folder.seconds() == clock.now
    longer = lk.runs.Settings(dataset="ring", max_minutes=9, n_epochs=99).resolved()
    assert not folder.is_done(longer)  # It was the epochs that ran out, and not the time.
