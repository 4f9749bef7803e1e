import dataclasses
import itertools
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st

import lalpha_keras as lk
from lalpha_keras.cli import command, train
from lalpha_keras.runs import Settings, assembly, formats


def parse(*words):
    return command.parse(Settings, words)


@pytest.mark.parametrize(
    "text",
    [
        "--k=0.25\n--gp\n--out_dir='my runs/#1'\n",
        '\ufeff--k=0.25\r\n--gp\r\n--out_dir="my runs/#1"\r\n',
        "  # it's a comment\n\n\t--k 0.25  # paper's best\n// more\n--gp --out_dir my' 'runs/#1",
        "--k='0.25' \\\n  --gp=true \\\n  '--out_dir=my runs/#1'\N{NO-BREAK SPACE}\n",
    ],
)
def test_flag_files_work_as_meant(tmp_path, text):
    (path := tmp_path / "a.flags").write_bytes(text.encode())
    assert parse(f"--flagfile={path}") == Settings(k=0.25, gp=True, out_dir="my runs/#1")


def test_nested_files_are_found_beside_their_parent_and_later_flags_win(tmp_path):
    (tmp_path / "base.flags").write_text("--k=1\n--seed=1\n--gp")
    (tmp_path / "top.flags").write_text("--flagfile base.flags\n--k=3")
    assert parse("--flagfile", str(tmp_path / "top.flags"), "--nogp") == Settings(
        k=3, seed=1, gp=False
    )


@given(st.text(st.characters(codec="utf-8", categories=["L", "N", "P", "S", "Zs"]), min_size=1))
def test_saved_settings_come_back(tmp_path_factory, name):
    settings = Settings(labels=f"x{name}", alpha_g=float("inf"), l1=False, out_dir="runs/a")
    settings = dataclasses.replace(settings, distinct=True).resolved()
    path = tmp_path_factory.getbasetemp() / "config.flags"
    path.write_text(text := formats.flag_file(settings), encoding="utf-8")
    assert parse(f"--flagfile={path}", "--out_dir=runs/a").resolved() == settings
    assert settings.resolved() == settings
    stored = Settings.from_saved_form(formats.from_flag_file(text)["settings"])
    assert vars(stored) == vars(settings) | {"out_dir": None}


@pytest.mark.parametrize(
    ("words", "content", "message"),
    [
        (["--gp", "False"], b"", "'False' is a stray argument"),
        (["--alpha_gg=2"], b"", "Did you mean: alpha_g"),
        (["--k=0,25"], b"", "--k=0,25"),
        (["--k=nan"], b"", "--k must be a finite number above 0; received nan"),
        (["--dataset=svhn"], b"", "one of mnist, "),
        (["--out_dir", "--gp"], b"", "--out_dir needs a value"),
        (["--dataset=ring", "--metrics=paper_fid"], b"", "metrics must be among fid, kid"),
        (["--metrics=memorisation,fid"], b"", "can pick the best epoch"),
        (["--gan_type=renyi", "--alpha_g=inf"], b"", "--alpha_g must be finite"),
        (["--lk_fake=1"], b"", "--lk_fake must be other than --lk_real"),
        (["--out_dir=a.flags/run", "--dry_run"], b"", "or is in one"),
        (["--out_dir=~nobody_by_this_name/run"], b"", "a user who does not exist"),
        (["--image_size=64,48"], b"", "as 64x48"),
        (["--dataset=ring", "--strategy=multi_worker"], b"", "needs $TF_CONFIG"),
        (
            ["--dataset=mnist-5k", "--features=vgg"],
            b"",
            "features must be digits, dinov2, inception",
        ),
        (["--flagfile=absent.flags"], b"", "absent.flags is not a file"),
        (["--flagfile=a.flags"], b"--flagfile=a.flags", "includes itself"),
        (["--flagfile=a.flags"], b"--gp\n--out_dir='x", "a.flags, line 2"),
        (["--flagfile=a.flags"], b"", "holds no flags"),
        (["--flagfile=a.flags"], b"k=2", "'k=2' is a stray"),
        (["--flagfile=a.flags"], "--k=2".encode("utf-16"), "not UTF-8"),
        (["--dataset=ring", "--architecture=paper"], b"", "--architecture=paper does not suit"),
        (["--dataset=ring", "--g_loss=absent:Loss"], b"", "No module named 'absent'"),
        (["--dataset=ring", "--g_loss=os:getcwd()"], b"", "no subclass of CPELoss"),
        (["--dataset=ring", "--g_loss=AlphaLoss(print(1))"], b"", "literal arguments"),
        (["--dataset=ring", "--gan_type=lsgan", "--non_saturating"], b"", "needs a CPE loss"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(
    tmp_path, monkeypatch, capsys, words, content, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.flags").write_bytes(content)
    assert train.main(words) == command.EXIT_BAD_INPUT
    out, error = capsys.readouterr()
    assert message in error and error.count("\n") == 1 and out == ""
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("words", "d", "g"),
    [
        ("", "AlphaLoss(alpha=1.0)", "NonSaturating(loss=AlphaLoss(alpha=1.0))"),
        ("--nonon_saturating", "AlphaLoss", "Saturating(loss=AlphaLoss(alpha=1.0))"),
        (
            "--alpha_d=2 --alpha_g=5",
            "AlphaLoss(alpha=2.0)",
            "Saturating(loss=AlphaLoss(alpha=5.0))",
        ),
        ("--gan_type=lk --shifted --k=3", "VanillaLoss", "Saturating(loss=ShiftedLkLoss(k=3.0))"),
        ("--gan_type=lk --loss_type=lk", "LeastSquaresLoss", "LkGenerator(k=2.0, c=1.0)"),
        (
            "--gan_type=lk --loss_type=lk --lk_real=0.9",
            "real_label=0.9",
            "LkGenerator(k=2.0, c=1.0)",
        ),
        ("--gan_type=lsgan", "LSGANDiscriminator", "LSGANGenerator()"),
        ("--gan_type=renyi --alpha_g=3", "VanillaLoss", "L1(objective=RenyiGenerator(alpha=3.0))"),
        ("--g_loss=AlphaLoss(inf)", "AlphaLoss", "Saturating(loss=AlphaLoss(alpha=inf))"),
    ],
)
def test_flags_choose_the_system(words, d, g):
    settings = parse(*words.split()).resolved()
    both = lk.losses.objectives_for(
        *assembly.build_losses(settings), settings.non_saturating, settings.l1
    )
    assert d in repr(both[0]) and repr(both[1]) == g


def test_defaults_are_each_papers_protocol():
    def protocol(*words):
        s = parse(*words).resolved()
        return s.architecture, s.gen_lr, s.beta_1, s.beta_2, s.batch_size, s.n_epochs, s.update[:3]

    assert protocol() == ("paper", 2e-4, 0.5, 0.999, 100, 250, "sim")
    assert protocol("--dataset=stacked-mnist") == ("paper", 2e-4, 0.5, 0.999, 100, 500, "sim")
    assert protocol("--dataset=ring") == ("ring", 1e-4, 0.9, 0.999, 128, 400, "alt")
    assert protocol("--dataset=stacked-mnist", "--image_size=28") == (
        "stacked",
        1e-3,
        0.9,
        0.99,
        64,
        50,
        "alt",
    )
    assert parse("--dataset=cifar10", "--architecture=original").resolved().latent_size == 100


def test_own_images_get_the_protocol_of_their_networks():
    def options(*words, side=32):
        s = parse("--dataset=x", "--architecture=tuned", *words).resolved((2000, side, side, 3))
        assert not s.without_effect()
        return s.architecture, s.gen_lr, s.gp and (s.gp_coef, s.gp_every), s.augmentation

    assert options() == ("tuned", 2e-3, (0.1, 4), "translation")
    assert options("--width=8", side=64)[::2] == ("tuned", (0.4, 4))
    assert options("--nogp", "--augment=none") == ("tuned", 2e-3, False, "")
    for words, expected in (
        (["--architecture=tuned"], [1000, 2000, 10_000]),
        ([], [250, 1000, 1000]),
    ):
        own = (parse("--dataset=x", *words).resolved((n, 8, 8, 1)) for n in (9, 2000, 10**5))
        assert [x.num_images for x in own] == expected
    assert parse("--augment=none").resolved() == parse().resolved()
    assert options("--architecture=dcgan") == ("dcgan", 2e-4, False, "")
    assert options("--architecture=paper", "--gp") == ("paper", 2e-4, (5, 1), "")


def test_the_rates_halve_as_often_as_asked():
    words = "--dataset=ring --width=2 --gen_lr=0.8 --dis_lr=0.4 --lr_half_life=3"
    gan = assembly.build_gan(parse(*words.split()).resolved(), data := lk.datasets.load("ring"))
    gan.fit(data.images, batch_size=8, steps_per_epoch=6, verbose=0)
    rates = [float(x.learning_rate) for x in (gan.g_optimizer, gan.d_optimizer)]
    assert rates == pytest.approx([0.2, 0.1])


def test_each_gradient_is_clipped_before_adam_sees_it():
    words = "--dataset=ring --width=8 --beta_1=0 --clip_norm=1e-3 --nofast_kernels"
    gan = assembly.build_gan(parse(*words.split()).resolved(), data := lk.datasets.load("ring"))
    gan.train_on_batch(data.images[:8])
    for adam in gan.optimizer.optimizers:
        gradient = (x.numpy().ravel() for x in adam.variables if x.name.endswith("momentum"))
        assert math.hypot(*itertools.chain(*gradient)) == pytest.approx(1e-3, rel=1e-4)


@pytest.mark.parametrize(
    "given",
    [{"gp": "false"}, {"shifted": None}, {"n_epochs": 1.5}, {"seed": "1"}, {"k": True}, {"k": "2"}],
    ids=str,
)
def test_settings_refuse_values_of_another_type(given):
    with pytest.raises(lk.InputError, match=f"^{next(iter(given))} must be"):
        Settings(**given)


def test_settings_take_pythons_own_types():
    given = Settings(
        metrics=["fid", "kid"],
        image_size=(64, 48),
        value_range=(0, 4095),
        dataset=Path("scans"),
        n_epochs=1e3,
        seed=np.int64(3),
        gp=np.True_,
    )
    words = "--metrics=fid,kid --image_size=64x48 --value_range=0,4095 --dataset=scans"
    assert given == parse(*words.split(), "--n_epochs=1000", "--seed=3", "--gp")


def test_help_suits_any_stream():
    line = f"'{sys.executable}' -c 'from lalpha_keras.cli import train; exit(train.main())' --help"
    for command_line in f"PYTHONIOENCODING=cp1252 {line}", f"{line} | true":
        result = subprocess.run(command_line, shell=True, capture_output=True, cwd=ROOT)
        assert (result.returncode, result.stderr) == (0, b"")


def test_flags_that_do_nothing_are_noticed():
    assert parse("--k=3", "--gp_coef=1", "--alpha_g=2").without_effect() == ["gp_coef", "k"]


def test_shipped_configs_are_valid_and_found_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configs = {
        x.stem: parse(f"--flagfile=configs/{x.name}") for x in (ROOT / "configs").glob("*.flags")
    }
    assert len({settings.resolved().out_dir for settings in configs.values()}) == len(configs) == 23
    assert not any(settings.without_effect() for settings in configs.values())
    best = configs["mnist_vanilla_slk"]
    assert (best.k, best.n_epochs, best.seed, best.shifted) == (0.25, 250, 123, True)


def test_help_has_every_flag_and_every_part(capsys):
    assert train.main(["--help"]) == 0
    text = capsys.readouterr().out
    for field in dataclasses.fields(Settings):
        assert re.search(rf"^  --({field.name}=|\[no]{field.name} )", text, re.MULTILINE), (
            field.name
        )
    for name in *lk.networks.ARCHITECTURES, *lk.datasets.NAMES, *lk.metrics.METRICS:
        assert re.search(rf" {name}[,;. ]", text.replace("\n", " ")), name
