"""The league's decisions, on scores that a script dictates, and one tiny real league."""

import csv
import json
import math
import re
import shutil

import numpy as np
import pytest
import scipy.stats
from PIL import Image

import lalpha_keras as lk
from lalpha_keras.cli import league
from lalpha_keras.runs import data, formats

TASK = """--dataset=ring --width=4 --n_epochs=1 --steps_per_epoch=2 --metrics={metric}
--num_images=50 --vary=gen_lr:dis_lr=0.001:0.001,0.01:0.01,0.1:0.1 --seeds=101-102"""
FEW = ["--heats=heat.flags", "--workers=1", "--finals=none", "--seeds=1-3", "--out_dir=out"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "heat.flags").write_text(TASK.format(metric="mode_fill"))
    (tmp_path / "final.flags").write_text(TASK.format(metric="fid"))


@pytest.fixture
def script(monkeypatch):
    """Let a function of (entrant, settings) give each trial its score, or a status."""

    def use(outcome):
        def run(self, trials):
            for trial in trials:
                played.append(trial)
                yield trial, finish(trial, outcome(trial.name.split("/")[1], trial.settings))

        played = []
        monkeypatch.setattr(lk.sweeps.Local, "run", run)
        return played

    return use


def finish(trial, score):
    if score == "crashed":
        return {"status": "crashed", "reason": "scripted"}
    settings, ended = trial.settings, score != "collapsed"
    summary = {"format_version": formats.VERSION, "status": "finished" if ended else score}
    summary |= {"epochs": int(ended), "settings": settings.saved_form(), "reason": "", "code": {}}
    summary |= {"protocols": {x: {"features": "points"} for x in settings.metrics.split(",")}}
    summary |= {"best_scores": {}, "best_epoch": 1, "health": []}
    summary["data"] = data.facts(lk.datasets.load("ring"), False)
    trial.folder.path.mkdir(parents=True)
    trial.folder.summary.write_text(json.dumps(summary))
    trial.folder.metrics.write_text(f"epoch,{settings.metrics}\n1,{score}\n")
    return summary


def standings(task):
    with open("out/report/standings.csv", encoding="utf-8") as file:  # noqa: PTH123
        return {x["Entrant"]: x for x in csv.DictReader(file) if x["Task"] == task}


def test_each_entrant_plays_its_best_rate_and_the_best_go_on_with_the_baseline(script):
    level = {"ordinary": 0.3, "hinge": 0.9, "r3gan": 0.8, "lk_slk": 0.7}
    best = {"ordinary": 0.001, "hinge": 0.1, "r3gan": 0.01, "lk_slk": 0.01}

    def outcome(entrant, settings):
        noise = (settings.seed < 100) * settings.seed**2 * level[entrant] / 1000
        fill = level[entrant] * (1 if settings.gen_lr == best[entrant] else 0.25) + noise
        return fill if settings.metrics == "mode_fill" else 1 / fill

    played = script(outcome)
    words = [*FEW, "--finals=final.flags", f"--entrants={','.join(level)}", "--finalists=3"]
    assert league.main(words) == 0
    heat, final = standings("heat"), standings("final")
    assert list(heat) == list(level) and list(final) == ["ordinary", "hinge", "r3gan"]
    for name, row in *heat.items(), *final.items():
        assert row["Setting"] == f"gen_lr={best[name]}, dis_lr={best[name]}"
        assert (row["Runs"], row["At other rates %"]) == ("3", "25.0")
        assert row["Failed %"] == ("100.0" if name == "ordinary" else "0.0")

    ours, theirs = (level[x] * (1 + np.array([1, 4, 9]) / 1000) for x in ("hinge", "ordinary"))
    low, high = scipy.stats.ttest_rel(ours, theirs).confidence_interval()
    found = [float(heat["hinge"][x]) for x in ("Mean", "Difference low", "Difference high")]
    assert found == pytest.approx([ours.mean(), low, high], abs=6e-4)
    verdicts = [x["Verdict"] for x in (heat["ordinary"], heat["hinge"], final["hinge"])]
    assert verdicts == ["baseline", "better", "better"]
    with Image.open("out/report/league.png") as picture:
        assert picture.width > 500

    assert len(played) == (4 + 3) * (6 + 3)
    assert league.main([*words, "--seeds=1-4"]) == 0
    assert [x.settings.seed for x in played[63:]] == [4] * 7


def test_collapses_count_against_a_rate_and_as_failures(script, tmp_path):
    def outcome(entrant, settings):
        is_risky = settings.gen_lr == 0.1
        if entrant == "hinge" or settings.seed == 3 or (is_risky and settings.seed == 101):
            return "collapsed"
        return 0.99 if is_risky else 0.5 + settings.gen_lr

    script(outcome)
    assert league.main([*FEW, "--entrants=ordinary,hinge"]) == 0
    ordinary, hinge = standings("heat").values()
    assert [ordinary[x] for x in ("Mean", "Collapsed", "Failed %")] == ["0.510", "1", "33.3"]
    assert (hinge["Mean"], hinge["Failed %"], hinge["Verdict"]) == ("", "100.0", "too few pairs")
    assert "0.990" not in (tmp_path / "out/report/league.md").read_text(encoding="utf-8")


def test_a_few_survivors_neither_win_nor_set_the_bar(script):
    def outcome(entrant, settings):
        if entrant == "hinge" and 3 < settings.seed < 100:
            return "collapsed"
        return (1 if entrant == "hinge" else 9) + settings.seed**2 * len(entrant) / 1e7

    script(outcome)
    assert (
        league.main([*FEW, "--heats=final.flags", "--entrants=ordinary,hinge", "--seeds=1-5"]) == 0
    )
    ordinary, hinge = standings("final").values()
    assert float(hinge["Holm's p"]) < 0.001 and hinge["Verdict"] == "unclear"
    assert (ordinary["Failed %"], hinge["Failed %"]) == ("0.0", "40.0")


@pytest.mark.parametrize("edit", ["--lr_decay_steps=2", "--batch_size=9"])
def test_runs_of_an_edited_task_are_not_mixed_with_earlier_ones(edit, script, tmp_path, capsys):
    script(lambda *_: 0.002)
    assert league.main([*FEW, "--entrants=ordinary"]) == 0
    assert standings("heat")["ordinary"]["Failed %"] == "100.0"
    (tmp_path / "heat.flags").write_text(f"{TASK.format(metric='mode_fill')} {edit}")
    assert league.main([*FEW, "--entrants=ordinary,hinge"]) == 2
    assert f"delete {tmp_path / 'out/heat'} or" in capsys.readouterr().err


def test_nothing_is_decided_while_a_trial_is_missing_or_damaged(script, tmp_path, capsys):
    words = [*FEW, "--entrants=ordinary"]
    script(lambda _, settings: "crashed" if settings.gen_lr == 0.1 else 0.5)
    assert league.main(words) == 1 and not (tmp_path / "out/report/league.md").exists()
    assert json.loads(capsys.readouterr().out)["crashed"] == 2

    played = script(lambda _, settings: 0.5 + settings.gen_lr)
    damaged = tmp_path / "out/heat/ordinary/gen_lr=0.01,dis_lr=0.01/seed=101"
    (damaged / "metrics.csv").write_text("epoch,mode")
    assert league.main(words) == 2 and f"{damaged}: metrics.csv is" in capsys.readouterr().err
    shutil.rmtree(damaged)
    assert league.main(words) == 0 and len(played) == 2 + 1 + 3


def test_the_shipped_entrants_differ_in_their_losses_alone(script, tmp_path):
    np.save("own.npy", np.random.default_rng(0).integers(256, size=(9, 8, 8, 3), dtype=np.uint8))
    played = script(lambda *_: "crashed")
    words = ["--heats=ring,uneven_penalty,images", "--finals=none", "--images=own.npy"]
    assert league.main(words) == 1
    losses = {"gan_type", "alpha_d", "alpha_g", "k", "shifted", "loss_type", "non_saturating"}
    losses |= {"relativistic", "gp_type", "out_dir"}
    for task, count in ("ring", 4 * 2), ("uneven_penalty", 8 * 2), ("images", 3):
        runs = [vars(x.settings) for x in played if x.name.startswith(f"{task}/")]
        own = losses | ({"gp", "gp_coef"} if task == "images" else set())
        shared = {tuple(y for x, y in run.items() if x not in own) for run in runs}
        assert len(runs) == 10 * count and len(shared) == count
        assert task == "images" or {run["gp"] for run in runs} == {task != "ring"}


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--entrants=x.flags", "--gan_type=hinge --width=64", "x sets --width"),
        ("--entrants=x.flags", "--gp_coef=1", "x sets --gp_coef"),
        ("--entrants=hinge,Hinge.flags", "--gan_type=hinge", "a name of its own"),
        ("--entrants=hing", "", "one of ordinary, alpha_0.3_1"),
        ("--heats=x.flags", "--dataset=ring", "a search over the learning rate"),
        ("--heats=x.flags", "--dataset=ring --vary=gen_lr=1,2 --alpha_d=2", "x sets --alpha_d"),
        ("--heats=x.flags", "--dataset=ring --vary=gen_lr=1 --vary=width=1,2", "same networks"),
        ("--heats=x.flags", "--dataset=ring --vary=gen_lr=1 --max_minutes=1", "same steps"),
        ("--heats=x.flags", "--datset=ring", "In x.flags: Unknown"),
        ("--heats=none", "", "at least one"),
        ("--seeds=99-101", "", "Seed 101 serves the search"),
        ("--finals=images", "", "needs --images"),
    ],
)
def test_an_unfair_or_incomplete_league_is_refused(flag, text, message, tmp_path, capsys):
    for name in "x", "Hinge":
        (tmp_path / f"{name}.flags").write_text(text)
    assert league.main([*FEW, flag]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_missing_images_show_before_the_heats(script, capsys):
    played = script(lambda *_: 0.5)
    assert league.main([*FEW, "--finals=images", "--images=absent"]) == 2
    assert re.search("--images must be .*absent", capsys.readouterr().err) and not played


def test_a_runs_folder_is_left_alone(script, tmp_path, capsys):
    played = script(lambda *_: 0.5)
    (tmp_path / "summary.json").write_text("{}")
    assert league.main([*FEW, "--finals=none", f"--out_dir={tmp_path}"]) == 2
    assert "a run itself" in capsys.readouterr().err and not played


def test_a_real_league_reports_the_scores_of_its_runs(tmp_path):
    (tmp_path / "tiny.flags").write_text(
        TASK.format(metric="fid") + " --seeds=101 --nofast_kernels"
    )
    assert league.main([*FEW, "--heats=tiny.flags", "--entrants=hinge", "--seeds=1"]) == 0
    (folder,) = tmp_path.glob("out/tiny/hinge/*/seed=1")
    score = json.loads((folder / "summary.json").read_text())["best_scores"]["fid"]
    assert math.isclose(float(standings("tiny")["hinge"]["Mean"]), score, abs_tol=6e-4)
