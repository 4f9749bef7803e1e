"""Time the work that grows with a large input: a report, the search for twins, and many files."""

import json
import shutil
from pathlib import Path

import numpy as np

from benchmarks import loading
from benchmarks.timing import BIN, Table, Workers, measure
from lalpha_keras.runs.settings import Settings

_SETTINGS, _SEEDS, _EPOCHS = 50, 100, 400


def scale(workers: Workers, data: Path) -> Table:
    """Run each job in a new process, whose start counts."""

    def row(title: str, *command: object) -> list[str]:
        seconds, peak = measure(*command)
        return [title, f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB"]

    yield ["Work", "Time", "Peak memory"]
    folder = data / "scale"
    _write_runs(folder)
    report = BIN / "report", f"--runs={folder}", f"--out={data / 'report.html'}"
    yield row(f"A report on {_SETTINGS * _SEEDS:,} runs of {_EPOCHS} epochs", *report)
    shutil.rmtree(folder)

    holding_out = loading.load_command(data / "mnist.npz", "holdout=0.2")
    yield row("Holding out a fifth of 60,000 images of 28×28", *holding_out)

    loading.write_folder(folder, 500_000, (32, 32), "RGB", "jpg")
    for which in "first", "second":
        yield row(f"The {which} load of 500,000 JPEGs of 32×32", *loading.load_command(folder))
    shutil.rmtree(folder)


def _write_runs(root: Path) -> None:
    """Write what a report reads of a sweep on the ring, with random scores."""
    random, names = np.random.default_rng(0), ["modes", "in_mode", "mode_kl"]
    protocol = {"features": "points", "real": 25_000, "generated": 25_000}
    known = {"format_version": 2, "status": "finished", "epochs": _EPOCHS, "health": []}
    known |= {"protocols": dict.fromkeys(names, protocol)}
    known |= {"data": {"shape": [50_000, 2], "fingerprint": "0"}}
    for number in range(_SETTINGS):
        alphas = {"alpha_d": (1 + number // 5) / 10, "alpha_g": 1 + number % 5}
        settings = Settings(dataset="ring", non_saturating=False, **alphas).resolved().saved_form()
        for seed in range(_SEEDS):
            (folder := root / str(number) / f"seed={seed}").mkdir(parents=True)
            summary = known | {"settings": settings | {"seed": seed}}
            (folder / "summary.json").write_text(json.dumps(summary))
            scores = random.integers(9, size=_EPOCHS), *random.random((2, _EPOCHS))
            table = np.column_stack([np.arange(_EPOCHS) + 1, *scores])
            header = ",".join(["epoch", *names])
            np.savetxt(folder / "metrics.csv", table, "%g", ",", header=header, comments="")
