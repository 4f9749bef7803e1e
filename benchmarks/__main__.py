"""Print Markdown tables of this package's speed beside its peers'. Use an idle machine."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import product
from benchmarks.cases import NETWORKS
from benchmarks.containers import containers
from benchmarks.loading import loading
from benchmarks.profiles import profiles
from benchmarks.readers import readers
from benchmarks.scale import scale
from benchmarks.scores import scores
from benchmarks.sweeps import sweeps
from benchmarks.tables import tables
from benchmarks.timing import Table, Workers, against
from benchmarks.training import TRAIN, run_command, shapes, training

PAPER_NETWORKS = "mnist", "rgb"


def scoring(workers: Workers, data: Path) -> Table:
    """Time an epoch's samples and `paper_fid`, and measure a whole run's peak memory."""
    yield ["Samples and `paper_fid`", "Plain Keras", "Callbacks", "`bin/train`", "Its peak memory"]
    for network in PAPER_NETWORKS:
        (peer,) = workers.race([("peer_keras.scoring", network)], rounds=1, warm=False)
        (ours,) = workers.race([("product.scoring", network)], rounds=1)
        rows, peak = run_command(
            network, data, "--steps_per_epoch=1 --n_epochs=2 --metrics=paper_fid"
        )
        command = against(peer, float(rows[-1]["score_seconds"]), "s")
        yield [network, f"{peer:.3g} s", against(peer, ours, "s"), command, f"{peak:.2f} GB"]


def sampling(workers: Workers, data: Path) -> Table:
    """Time sampling against `predict`, at its default batch size and at the paper's."""
    yield ["Sampling", "`predict`, batch 32", "`predict`, batch 100", "`sample`", "SavedModel"]
    for network in PAPER_NETWORKS:
        for count in 16, 1500:
            entries = [("peer_keras.sampling", network, count, batch) for batch in (32, 100)]
            entries += [(f"product.{x}sampling", network, count) for x in ("", "saved_model_")]
            times = [1000 * x for x in workers.race(entries, rounds=3)]
            ours = [against(min(times[:2]), x, "ms") for x in times[2:]]
            yield [f"{network}, {count:,} images", *(f"{x:.0f} ms" for x in times[:2]), *ours]


def export(workers: Workers, data: Path) -> Table:
    """Time writing a SavedModel."""
    yield ["Export", "Plain Keras, `serve` alone", "`export`, `serve` and `sample`"]
    for network in PAPER_NETWORKS:
        entries = [(f"{module}.export", network) for module in ("peer_keras", "product")]
        peer, ours = workers.race(entries, rounds=1, warm=False)
        yield [network, f"{peer:.3g} s", against(peer, ours, "s")]


def start_up(workers: Workers, data: Path) -> Table:
    """Time how long `bin/train` takes to answer, and to take its first step."""
    yield ["Start-up", "`bin/train`"]
    for flag in "--help", "--k=-1":
        start = time.perf_counter()
        subprocess.run([TRAIN, flag], capture_output=True, check=False)
        yield [f"`{flag}`", f"{time.perf_counter() - start:.2f} s"]
    for name, network in list(NETWORKS.items())[:-1]:
        with tempfile.TemporaryDirectory() as out:
            code = "from benchmarks import product; product.print_start_up()"
            flags = [*network.words(data), "--steps_per_epoch=1", *network.quick_scores()]
            command = [sys.executable, "-c", code, *flags, f"--out_dir={out}"]
            seconds = float(subprocess.run(command, capture_output=True, check=True).stdout)
        yield [f"{name}: from TensorFlow's import to the end of the first step", f"{seconds:.1f} s"]


def main() -> None:
    """Print the tables that the command line names, or all."""
    every = (
        training,
        shapes,
        scoring,
        scores,
        sampling,
        export,
        start_up,
        loading,
        containers,
        readers,
        tables,
        sweeps,
        scale,
        profiles,
    )
    by_name = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    names = parser.parse_args().only
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with contextlib.closing(Workers()) as workers, tempfile.TemporaryDirectory() as data:
        product.write_data(Path(data))
        os.environ["LALPHA_CACHE"] = f"{data}/cache"
        for name in names:
            for number, row in enumerate(by_name[name](workers, Path(data))):
                print("|", " | ".join(row), "|", flush=True)
                if number == 0:
                    print("|---" * len(row) + "|")
            print()


if __name__ == "__main__":
    main()
