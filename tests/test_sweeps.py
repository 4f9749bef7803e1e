import csv
import json
import os
import signal
import subprocess
import time

import pytest
from helpers import ROOT

import lalpha_keras as lk
from lalpha_keras.cli import command, sweep
from lalpha_keras.runs.reuse import Reuse

BRIEF = ["--dataset=ring", "--steps_per_epoch=2", "--n_epochs=2", "--eval_every=2", "--width=16"]
OWN_LOSS = """
import os, signal, keras, lalpha_keras as lk
class Own(lk.losses.CPELoss):
    def __init__(self, fate, **kwargs):
        super().__init__(**kwargs)
        self.fate = fate
        if fate == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
    def on_label_one(self, logits):
        return keras.ops.softplus(-logits) * float(self.fate)
"""


def plan(*words):
    return sweep.plan(command.parse(sweep.Options, words))


def rows(folder):
    table = csv.DictReader((folder / "metrics.csv").read_text().splitlines())
    return [{name: x for name, x in row.items() if "seconds" not in name} for row in table]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_grid_has_every_combination_and_seed():
    words = "--non_saturating --vary=alpha_d:alpha_g=1:1,0.5:inf --vary=gp=false,true --seeds=7,1-2"
    trials = plan(*words.split())
    assert [(x.alpha_d, x.alpha_g, x.gp, x.seed) for _, x in trials] == [
        (*alphas, gp, seed)
        for alphas in ((1, 1), (0.5, float("inf")))
        for gp in (False, True)
        for seed in (7, 1, 2)
    ]
    assert trials[-1].name == "alpha_d=0.5,alpha_g=inf,gp=True/seed=2"


def test_values_may_hold_commas_colons_and_paths():
    trials = plan("--vary=g_loss:k=[a/b:C(1,2)]:3,[a_b:C(1,2)]:3,:", "--k=5")
    assert [(x.g_loss, x.k) for _, x in trials] == [("a/b:C(1,2)", 3), ("a_b:C(1,2)", 3), (None, 5)]
    assert len({x.name for x in trials}) == 3 and all(x.name.count("/") == 1 for x in trials)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary=alpha_g=1,2", "would mix the two objectives"),
        ("--vary=alpha=1,2", "one of train's flags"),
        ("--vary=k=1,-2", "--k must be a finite number"),
        ("--vary=k=1 --vary=k=2", "each once"),
        ("--vary=n_epochs=1,2", "settings that change the training"),
        ("--vary=alpha_d:k=1:2,3", "2 values"),
        ("--seeds=5-1", "rising ranges"),
        ("--seeds=1-99999999999999999999", "at most 100,000"),
        ("--seeds=1-1000 --vary=k=" + ",".join(map(str, range(1, 200))), "from 1 to 100,000"),
        ("--data_dir=absent", "is not a folder"),
        ("--executor=slurm --slurm=time=5", "--slurm_minutes"),
    ],
)
def test_bad_sweeps_are_refused_before_anything_is_written(words, message, tmp_path, capsys):
    assert sweep.main(words.split()) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_the_shipped_sweeps_have_the_papers_grids():
    sizes = {
        path.stem: len(plan(f"--flagfile=configs/sweeps/{path.name}", "--seeds=1"))
        for path in (ROOT / "configs/sweeps").glob("*.flags")
    }
    first_paper = {f"lalpha_{x}_alpha": 18 for x in ("cifar10", "stacked_mnist")}
    first_paper |= {f"lalpha_{x}_slk": 20 for x in ("cifar10", "stacked_mnist")}
    assert sizes == first_paper | {
        **{"lalpha_mnist_alpha": 9, "lalpha_mnist_slk": 10, "dual_ring_saturating": 24},
        **{"dual_ring_non_saturating": 48, "dual_ring_alpha_d": 9, "dual_ring_lsgan": 1},
        **{"dual_stacked_modes": 16, "dual_stacked_long": 4, "dual_stacked_rates": 35},
        "dual_stacked_epochs": 5,
    }
    trials = plan("--flagfile=configs/sweeps/lalpha_mnist_alpha.flags")
    assert len(trials) == 90 and sum(x.non_saturating for _, x in trials) == 10


def test_a_dry_run_lists_and_estimates_without_data_or_files(tmp_path, capsys):
    words = "--architecture=small --width=2 --metrics=paper_fid --seeds=1-3 --workers=2 --dry_run"
    assert sweep.main([*words.split(), "--nofast_kernels", "--num_images=20"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("base/seed=1  250 epochs to do, about ") and len(lines) == 5
    assert "2 at once" in lines[-1] and not list(tmp_path.iterdir())


def test_failures_harm_no_other_trial_and_a_rerun_does_what_is_missing(tmp_path, capsys):
    (tmp_path / "own.py").write_text(OWN_LOSS)
    words = [*BRIEF, "--nonon_saturating", "--out_dir=grid", "--workers=2", "--seeds=1"]
    assert sweep.main([*words, "--vary=g_loss=own:Own('kill'),own:Own('nan'),"]) == 1
    out, error = capsys.readouterr()
    assert json.loads(out).items() >= {"crashed": 1, "collapsed": 1, "finished": 1}.items()
    assert "SIGKILL" in error

    first = tmp_path / "grid/g_loss=default/seed=1"
    written = (first / "summary.json").stat().st_mtime_ns
    assert sweep.main([*words, "--vary=gen_lr=1e-4,1e-2", "--seeds=1,2", "--workers=1"]) == 0
    assert "4 trials, 3 of them to do" in capsys.readouterr().err
    assert (first / "summary.json").stat().st_mtime_ns == written

    # The last trial ran in a worker that had compiled another seed and another rate.
    last = tmp_path / "grid/gen_lr=0.01/seed=2"
    alone = [
        ROOT / "bin/train",
        f"--flagfile={last}/config.flags",
        "--out_dir=alone",
        "--threads=1",
    ]
    subprocess.run(alone, check=True, capture_output=True)
    assert rows(tmp_path / "alone") == rows(last) != rows(first)
    assert sweep.main([*words, "--vary=gen_lr=1e-2", "--batch_size=9"]) == 2
    assert "holds another run" in capsys.readouterr().err
    assert sweep.main([*words, "--vary=gen_lr=1e-2", "--features=digits"]) == 2
    assert "features is None there and digits here" in capsys.readouterr().err


def test_a_refused_setting_is_tried_once(tmp_path, capsys):
    words = "--dataset=ring --architecture=paper --seeds=1-9 --workers=1 --out_dir=grid"
    assert sweep.main(words.split()) == 2
    assert json.loads(capsys.readouterr().out)["refused"] == 9
    assert len(list(tmp_path.glob("grid/logs/*/*"))) == 1


def test_a_compiled_step_with_dropout_and_batch_norm_serves_the_next_run(mnist_dir, tmp_path):
    def run(name, seed, memory):
        flags = f"--data_dir={mnist_dir} --batch_size=4 --steps_per_epoch=2"
        flags += " --latent_size=4 --n_epochs=1"
        more = f"--metrics=paper_fid --num_images=4 --nofast_kernels --seed={seed} --out_dir={name}"
        lk.runs.train(command.parse(lk.runs.Settings, f"{flags} {more}".split()), memory)
        return rows(tmp_path / name)

    shared = Reuse()
    assert run("a", 1, shared) != run("b", 2, shared) == run("c", 2, None)


def test_workers_stop_cleanly_when_the_sweep_is_killed(tmp_path):
    words = [*BRIEF, "--n_epochs=9999", "--eval_every=9999", "--nofast_kernels", "--out_dir=grid"]
    summary = tmp_path / "grid/base/seed=42/summary.json"
    with subprocess.Popen([ROOT / "bin/sweep", *words], stderr=subprocess.PIPE) as process:
        while not summary.exists() and process.poll() is None:
            time.sleep(0.05)
        os.kill(process.pid, signal.SIGKILL)
    for _ in range(1200):
        if (status := json.loads(summary.read_text())["status"]) != "running":
            break
        time.sleep(0.05)
    assert status == "interrupted"


def test_each_gpu_gets_a_worker(monkeypatch):
    class Started(Exception):
        pass

    def start(command, env, **options):
        raise Started(env["CUDA_VISIBLE_DEVICES"])

    monkeypatch.setattr("lalpha_keras.devices.cards", lambda: ["4", "6", "7"])
    monkeypatch.setattr("lalpha_keras.devices.has_gpu", lambda: True)
    monkeypatch.setattr(subprocess, "Popen", start)
    trials = plan("--seeds=1-5")
    assert lk.sweeps.Local().width(trials) == 3
    with pytest.raises(Started, match=r"^4$"):
        next(lk.sweeps.Local().run(trials))
