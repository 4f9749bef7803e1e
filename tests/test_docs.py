"""Run the examples in the README and the docs, with training cut short."""

import importlib
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ROOT
from PIL import Image

from lalpha_keras.pretrained.weights import Published

BRIEF = ["--n_epochs=1", "--steps_per_epoch=1", "--num_images=20", "--features=digits"]
ALL_DIGITS = re.compile(r'"mnist-5k"\)\.images(?!\[)')


def run_command(line, mnist_dir):
    program, *words = shlex.split(line, comments=True)
    if program == "make":
        recipe = re.search(rf"^{words[0]}:.*\n((?:\t.*\n)+)", (ROOT / "Makefile").read_text(), re.M)
        for step in re.findall(r"\t(bin/.*)", recipe[1]):
            run_command(step, mnist_dir)
        return
    if program in ("bin/train", "bin/sweep"):
        words += [*BRIEF, f"--data_dir={mnist_dir}", "--nofast_kernels", "--batch_size=4"]
        if "--architecture" not in line:  # The paper's networks have no width.
            words.append("--latent_size=2" if "mnist_vanilla" in line else "--width=2")
        words += ["--seeds=1", "--workers=1"] * (program == "bin/sweep")
    assert importlib.import_module(f"lalpha_keras.cli.{Path(program).name}").main(words) == 0, line


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/python.md", "docs/own_losses.md", "docs/own_parts.md", "docs/theory.md"],
)
def test_examples_run(page, tmp_path, monkeypatch, mnist_dir, resnet_file):
    monkeypatch.setattr(Published, "fetch", lambda self: resnet_file)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    blocks = re.findall(
        r"```(python|sh)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S
    )
    for _, code in blocks:
        if module := re.match(r"# (\w+\.py)\n", code):
            with Path(module[1]).open("a", encoding="utf-8") as file:
                file.write(code)
    for index in range(8):
        Path(f"scans/{index % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (70, 80), 30 * index).save(f"scans/{index % 2}/{index}.jpg")
    namespace = {"__name__": "example"}
    for language, code in blocks:
        if language == "python":
            exec(ALL_DIGITS.sub(r"\g<0>[::25]", code), namespace)
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_command(line, mnist_dir)
    assert "lk" in namespace
    shutil.rmtree("runs", ignore_errors=True)


def test_the_scores_example_runs():
    text = (ROOT / "docs/scores.md").read_text(encoding="utf-8")
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", text, re.S)[1], namespace)
    assert len(namespace["fake"]) == 250


def test_the_api_reference_is_current():
    page = runpy.run_path(ROOT / "docs/write_api.py")["page"]()
    assert "- `d_steps`: " in page
    assert page == (ROOT / "docs/api.md").read_text(encoding="utf-8"), "Run `make api`."


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings}


def test_links_lead_somewhere():
    for page in *ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"):
        text = page.read_text(encoding="utf-8")
        for path, anchor in re.findall(r"\]\(([\w./]*)(?:#([^)]*))?\)", text):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
