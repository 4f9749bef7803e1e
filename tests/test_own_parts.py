"""Each kind of part, added from outside the package and used from the command line."""

import csv
import json
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import ROOT, python

import lalpha_keras as lk
from lalpha_keras.cli import command, evaluate, export, report, sample, sweep, train
from lalpha_keras.runs import Settings, assembly

MODULE = """
import keras, numpy as np, lalpha_keras as lk

class Constant(lk.losses.Objective):
    def __init__(self, value):
        self.value = value
    def call(self, real, fake):
        return self.value + 0 * keras.ops.mean(fake)

class Flat(lk.runs.Family):
    def __init__(self, level):
        self.level = level
    def losses(self):
        return Constant(self.level), lk.losses.WassersteinGenerator()
    def defaults(self):
        return {"gp_type": "mine:Seven", "gp": True, "gp_coef": 10}

class Seven(lk.penalties.Penalty):
    def call(self, forward):
        return 7 + 0 * keras.ops.mean(forward.real.logit)

class Halve(keras.Layer):
    def call(self, x):
        return x / 2

def networks(shape, classes, units):
    z, x, y = keras.Input((3,)), keras.Input(shape), keras.Input((classes,))
    made = Halve()(keras.layers.Dense(shape[0])(keras.layers.Concatenate()([z, y])))
    heads = [keras.layers.Dense(n)(keras.layers.Concatenate()([x, y])) for n in (1, units)]
    return keras.Model([z, y], made), keras.Model([x, y], heads)

def wrong(shape, classes):
    return [keras.Sequential([keras.Input(shape), keras.layers.Dense(5)]) for _ in range(2)]

class RowCount(lk.metrics.Score):
    higher_is_better = True
    def __init__(self, times=1, plus=0):
        self.times, self.plus = times, plus
    def compute(self, real, fake):
        return np.float32(len(real.array) * self.times + self.plus)

def blobs(count):
    return np.random.default_rng(0).normal(1000, 10, (count, 2)), ["a", "b"] * (count // 2)
"""
FLAGS = [
    *("--gan_type=mine:Flat(2)", "--architecture=mine:networks(4)", "--dataset=mine:blobs(30)"),
    *("--metrics=mine:RowCount(2, plus=1),fid", "--conditional", "--batch_size=10"),
    *("--n_epochs=1", "--num_images=50", "--nofast_kernels"),
]


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MODULE)
    yield
    sys.modules.pop("mine", None)


def test_own_parts_train_resume_sweep_report_sample_and_export(home, capsys):
    vary = "--vary=gp_type=,mine:Seven(100)"
    assert sweep.main([*FLAGS, vary, "--seeds=1", "--workers=1", "--out_dir=runs"]) == 0
    run = "runs/gp_type=default/seed=1"
    assert train.main([f"--flagfile={run}/config.flags", "--n_epochs=2"]) == 0
    assert train.main([*FLAGS, "--seed=1", "--n_epochs=2", "--out_dir=unbroken"]) == 0
    found, unbroken = (rows(f"{x}/metrics.csv")[1] for x in (run, "unbroken"))
    assert (float(found["d_loss"]), float(found["row_count"])) == (2 + 10 * 7, 2 * 30 + 1)
    assert float(found["fid"]) == pytest.approx(float(unbroken["fid"]), rel=1e-5)
    assert float(rows(next(Path("runs").glob("*Seven*/*/metrics.csv")))[0]["d_loss"]) == 702

    del sys.modules["mine"]
    capsys.readouterr()
    assert report.main(["--runs=runs"]) == 0
    assert [x["Better"] for x in rows("report_tables/scores.csv")] == ["higher", "lower"]
    found = {x["gp_type"]: x["n_epochs"] for x in rows("report_tables/runs.csv")}
    assert found == {"mine:Seven": "2", "mine:Seven(100)": "1"}
    assert sample.main([f"--run={run}"]) == evaluate.main([f"--run={run}"]) == 2
    assert capsys.readouterr().err.count("--module=mine.") == 2 and "mine" not in sys.modules

    words = [f"--run={run}", "--module=mine"]
    assert sample.main([*words, "--out=x.npy"]) == export.main([*words, "--out=model"]) == 0
    assert np.load("x.npy").mean() == pytest.approx(1000, abs=20)
    capsys.readouterr()
    assert evaluate.main(words) == 0 and json.loads(capsys.readouterr().out)["row_count"] == 61
    Path("mine.py").unlink()
    python(
        "import numpy as np, tensorflow as tf\n"
        "model = tf.saved_model.load('model')\n"
        "assert np.allclose(model.sample(64, 0), np.load('x.npy'))",
        cwd=".",
    )


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--architecture=mine:wrong", "The shape of a sample must be (2,); received (5,)"),
        ("--architecture=mine:networks", "missing 1 required positional argument: 'units'"),
        ("--architecture=mine:absent", "has no attribute 'absent'"),
        ("--gp_type=mine:Halve", "Halve is no subclass of Penalty"),
        ("--gan_type=mine:Seven", "Seven is no subclass of Family"),
        ("--metrics=mine:Flat(1)", "Flat is no subclass of Score"),
        ("--dataset=mine:blobs(3)", "Its labels must be one an example"),
        ("--gan_type=hinge --relativistic", "relativistic needs a CPE loss"),
    ],
)
def test_a_slip_in_a_part_gets_one_line(home, capsys, word, message):
    assert train.main(["--dataset=ring", *word.split()]) == 2
    assert message in (error := capsys.readouterr().err) and error.count("\n") == 1
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--gan_type=hinge", "HingeDiscriminator() WassersteinGenerator() []"),
        ("--gan_type=wasserstein --nogp", "WassersteinGenerator() []"),
        ("--gan_type=wasserstein", "WassersteinGenerator() [Interpolates(coefficient=10.0)]"),
        ("--gan_type=wasserstein --gp_type=r1", "[R1(coefficient=5.0)]"),
        ("--gp_type=r1_r2 --gp_coef=2", "[R1(coefficient=2.0), R2(coefficient=2.0)]"),
        ("--relativistic --alpha_d=2", "RelativisticDiscriminator(loss=AlphaLoss(alpha=2.0)) Rel"),
    ],
)
def test_flags_choose_the_baselines(words, expected):
    settings = command.parse(Settings, ["--dataset=ring", "--width=1", *words.split()]).resolved()
    gan = assembly.build_gan(settings, lk.datasets.load("ring"))
    assert expected in f"{gan.d_objective} {gan.g_objective} {gan.penalties}"


def test_both_rates_halve_together_whatever_d_steps_is():
    settings = Settings(dataset="ring", width=1, d_steps=3, lr_half_life=2, fast_kernels=False)
    gan = assembly.build_gan(settings.resolved(), data := lk.datasets.load("ring"))
    gan.fit(data.images, steps_per_epoch=2, verbose=0)
    rates = [float(x.learning_rate) for x in (gan.d_optimizer, gan.g_optimizer)]
    assert rates == pytest.approx([5e-5] * 2)


def test_settings_take_objects():
    settings = Settings(g_loss=lk.losses.AlphaLoss(2), gp_type=lk.penalties.R2(3), dataset="ring")
    typed = command.parse(Settings, ["--g_loss=AlphaLoss(alpha=2)"])
    assert settings.g_loss == typed.g_loss and settings.resolved().gp
    with pytest.raises(lk.InputError, match="g_loss must be text"):
        Settings(g_loss=keras.losses.Huber())


NOTEBOOK = """
import lalpha_keras as lk
from keras import ops
cell = '''
class Scaled(lk.losses.CPELoss):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale
    def on_label_one(self, logits):
        return self.scale * FACTOR * ops.softplus(-logits)
'''
def plan():
    brief = {"width": 1, "n_epochs": 1, "steps_per_epoch": 1, "fast_kernels": False}
    base = lk.runs.Settings(dataset="ring", **brief)
    axis = [{"g_loss": Scaled(10)}, {"g_loss": "__main__:Scaled(20)"}]
    return lk.sweeps.plan(base, [axis], [1], "runs")
FACTOR = 1
exec(cell)
assert lk.sweeps.run(plan(), lk.sweeps.Local(1)) == {"finished": 2}
exec(cell.replace("        return", "        # Again.\\n        return"))
assert all(trial.is_done() for trial in plan())
FACTOR = 2
try:
    plan()
except lk.InputError as error:
    print(error)
"""


def test_a_loss_from_a_notebook_sweeps_until_it_is_edited(tmp_path):
    prelude = f"import os, sys; sys.path.insert(0, os.environ.setdefault('PYTHONPATH', '{ROOT}'))"
    assert "the code of __main__:Scaled" in python(prelude + NOTEBOOK, cwd=tmp_path)
    losses = sorted(-float(rows(x)[0]["g_loss"]) for x in tmp_path.glob("runs/*/*/metrics.csv"))
    assert losses[1] == pytest.approx(2 * losses[0])
