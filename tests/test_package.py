"""The package's structure, its import behaviour and its wheel."""

import ast
import graphlib
import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, python

import lalpha_keras as lk

LEVELS = [
    {"errors", "files", "internals", "machine", "messages", "pixels", "pictures", "texts"},
    {"histograms", "source_code", "parts", "declare", "startup", "devices"},
    {"architectures", "losses", "kernels", "datasets", "pretrained"},
    {"networks", "penalties", "theory", "metrics"},
    {"sampling"},
    {"engine"},
    {"gan"},
    {"callbacks"},
    {"runs"},
    {"sweeps", "reports"},
    {"league"},
    {"cli"},
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in (ROOT / "lalpha_keras").rglob("*.py")
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    level = {name: number for number, names in enumerate(LEVELS) for name in names}
    for module, path in MODULES.items():
        if (package := module.split(".")[1]) == "__init__":
            continue
        is_portable = package in ("architectures", "losses", "penalties", "pretrained")
        for top, *rest in (name.split(".") for name in imports(path)):
            assert top != "lalpha_keras" or level.get(rest[0], 0) <= level[package], path
            assert top != "absl" or package == "cli", path
            assert not (is_portable and (top == "tensorflow" or "kernels" in rest)), path


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        module: {x for name in imports(path) for x in (name, name.rpartition(".")[0])}
        & MODULES.keys()
        for module, path in MODULES.items()
    }
    assert "lalpha_keras.gan.forward" in graph["lalpha_keras.gan.model"]
    graphlib.TopologicalSorter(graph).prepare()


def test_private_names_of_libraries_stand_in_one_module():
    trees = {name: ast.parse(path.read_bytes()) for name, path in MODULES.items()}
    del trees["lalpha_keras.internals"]
    ours = {"_exit", "_asdict", "_replace", "_fields", "_Hash"}  # Python's own public ones.
    for node in (node for tree in trees.values() for node in ast.walk(tree)):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            ours.add(getattr(node, "attr", None) or getattr(node, "id", None))
        elif isinstance(node, ast.FunctionDef):
            ours.add(node.name)
    for name, tree in trees.items():
        used = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        assert not {x for x in used - ours if re.fullmatch(r"_[^_].*|__internal__", x)}, name
        private = ("tensorflow.python", "tensorflow.compiler", "keras.src")
        assert not any(x.startswith(private) for x in imports(MODULES[name])), name


def test_only_the_commands_print():
    scripts = "lalpha_keras.cli.", "lalpha_keras.metrics.train_digits", "lalpha_keras.sweeps.worker"
    for name, path in MODULES.items():
        calls = (x.func for x in ast.walk(ast.parse(path.read_bytes())) if isinstance(x, ast.Call))
        assert name.startswith(scripts) or "print" not in map(ast.unparse, calls), name


def test_help_and_refusals_do_not_load_tensorflow():
    python(
        "import sys\n"
        "from lalpha_keras.cli import evaluate, export, league, project, report, sample, sweep\n"
        "from lalpha_keras.cli import train\n"
        "for x in evaluate, export, league, project, report, sample, sweep, train:\n"
        "    assert x.main(['--help']) == 0\n"
        "assert train.main(['--k=-1']) == sample.main(['--run=absent']) == 2\n"
        "assert not {'tensorflow', 'keras', 'numpy'} & set(sys.modules)"
    )


@pytest.mark.parametrize(
    "first",
    [
        "import lalpha_keras, tensorflow",
        "import keras, lalpha_keras",
        "from lalpha_keras.losses import AlphaLoss",
        "from lalpha_keras.kernels import twin",
    ],
)
def test_models_load_whatever_is_imported_first(first):
    python(
        f"{first}\nimport keras, absl.flags\n"
        "assert keras.saving.get_registered_object('lalpha_keras>LAlphaGAN')\n"
        "assert 'seed' not in absl.flags.FLAGS"
    )


def test_another_backend_is_named(monkeypatch):
    monkeypatch.setattr("keras.backend.backend", lambda: "jax")
    with pytest.raises(lk.InputError, match=r"^.*backend is jax.*$"):
        lk.LAlphaGAN(None, None)


def test_the_wheel_has_every_file_of_the_package(tmp_path):
    """`make check-wheel` also trains and samples from it."""
    source, site = tmp_path / "source", tmp_path / "site"
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    for name in "lalpha_keras", "configs":
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=junk)
    for name in "setup.cfg", "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    offline = "--no-deps", "--no-build-isolation", "--no-index"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, source)
    package = source / "lalpha_keras"
    wanted = {x.relative_to(package) for x in package.rglob("*.*", recurse_symlinks=True)}
    assert len(wanted) > len(MODULES)
    assert not {x for x in wanted if not (site / "lalpha_keras" / x).is_file()}
    shutil.rmtree(source)
    assert "wgan_gp" in run(site / "bin/lalpha-league", "--help")
