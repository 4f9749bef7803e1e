"""Time `bin/sweep` against the faster peer's trials, each in a process, one after another."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.cases import NETWORKS, Training
from benchmarks.timing import BIN, Table, Workers

# The faster peer, a trial, and how many seeds.
_SWEEPS = [
    ("peer_torch", Training("ring", 128, False, 400), 8),
    ("peer_keras", Training("mnist", 100, False, 30), 4),
]


def sweeps(workers: Workers, data: Path) -> Table:
    """Count trials an hour, start-up included. Only ours also score, save and export."""
    yield ["Sweep", "The peer's trials an hour", "`bin/sweep`"]
    for module, case, seeds in _SWEEPS:
        code = f"from benchmarks.{module} import Training, training; training({case})()"
        peer = 3600 / _seconds([sys.executable, "-c", code])
        network = NETWORKS[case.network]
        with tempfile.TemporaryDirectory() as out:
            flags = f"--seeds=1-{seeds} --steps_per_epoch={case.steps} --n_epochs=1".split()
            flags += [*network.words(data), *network.quick_scores(), f"--out_dir={out}"]
            ours = 3600 * seeds / _seconds([BIN / "sweep", *flags])
        title = f"{case.network}, {seeds} trials of {case.steps} steps"
        yield [title, f"{peer:.0f}", f"{ours:.0f}, **{ours / peer:.2f}×**"]


def _seconds(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start
