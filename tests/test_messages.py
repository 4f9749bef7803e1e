"""A message names arguments in Python, and flags in a command."""

import functools
import shlex

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies
from PIL import Image

import lalpha_keras as lk
from lalpha_keras.cli import command, evaluate, train
from lalpha_keras.cli.spelling import with_flags

AS_FLAGS = functools.partial(with_flags, ["labels", "value_range", "k"])


@hypothesis.given(strategies.text(strategies.characters(exclude_characters="`"), min_size=1))
def test_a_suggested_flag_gives_the_value_when_it_is_pasted_into_a_shell(column):
    assert shlex.split(AS_FLAGS(f"`labels={column!r}`")) == [f"--labels={column}"]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass `value_range=(-1000, 3e+04)`.", "Pass --value_range=-1000,30000.0."),
        ("Name it: `modules=['mine']`.", "Name it: --module=mine."),
        ("In a.flags: k must be 2.", "In a.flags: --k must be 2."),
        ("refused (k must be 2.)", "refused (--k must be 2.)"),
        ("The first k must be 2.", None),
        ("It could not be used. ValueError: k must be 2.", None),
        ("Keras's `axis=3` is wrong.", None),
        ("The file `k=1 2`.png and `k={[]}`.png", None),
    ],
)
def test_only_arguments_are_rewritten(message, shown):
    assert AS_FLAGS(message) == (shown or message)


def test_the_advice_works_as_it_is_written(tmp_path, capsys):
    (path := tmp_path / "t.csv").write_text("x,the sex,kind\n1,f,cat\n2,m,dog\n")
    with pytest.raises(lk.InputError, match="`labels='the sex'`"):
        lk.datasets.load(path)
    assert lk.datasets.load(path, labels="the sex").classes == ("f", "m")
    assert train.main([f"--dataset={path}", "--dry_run"]) == 2
    assert "--labels='the sex'" in capsys.readouterr().err
    assert command.parse(train.Options, shlex.split("--labels='the sex'")).labels == "the sex"


def test_the_log_names_flags_only_while_a_command_runs(tmp_path, capsys):
    for name, side in ("a.png", 8), ("b.png", 9):
        Image.fromarray(np.eye(side, dtype="u1") * 255).save(tmp_path / name)
    command.run(train.Options, lambda x: lk.datasets.load(tmp_path) and None, "", [])
    assert "--image_size sets" in capsys.readouterr().err
    lk.datasets.load(tmp_path)
    assert "`image_size` sets" in capsys.readouterr().err


@pytest.mark.parametrize(("absent", "present"), [("real", "fake"), ("fake", "real")])
def test_evaluate_names_the_side_that_is_missing(absent, present, capsys):
    assert evaluate.main([f"--{absent}=absent", f"--{present}=ring"]) == 2
    assert f"--{absent} must be" in capsys.readouterr().err
