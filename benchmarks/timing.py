"""Time contestants in turn, each in a process of its own."""

import concurrent.futures
import importlib
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

type Table = Iterator[list[str]]
BIN = Path(__file__).parent.parent / "bin"
# Linux counts a parent's peak memory as its child's too, so a small one stands between.
_PARENT = (
    "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)
_prepared: dict[int, Callable[[], object]] = {}  # Within a worker.


class Workers:
    """A process for each module of this package that is asked for, kept until `close`."""

    def __init__(self) -> None:
        self._pools: dict[str, concurrent.futures.ProcessPoolExecutor] = {}

    def race(self, entries: list[tuple[Any, ...]], rounds: int, warm: bool = True) -> list[float]:
        """Return the median seconds of each ("module.function", *arguments).

        The function returns the work to time. Rounds interleave the entries, so that drift in
        the machine's speed hits all alike.
        """
        pools = [self._pool(name.partition(".")[0]) for name, *_ in entries]
        for slot, (pool, entry) in enumerate(zip(pools, entries, strict=True)):
            pool.submit(_prepare, slot, warm, *entry).result()
        times = [
            [pool.submit(_time, slot).result() for slot, pool in enumerate(pools)]
            for _ in range(rounds)
        ]
        return [statistics.median(column) for column in zip(*times, strict=True)]

    def close(self) -> None:
        """End the processes."""
        for pool in self._pools.values():
            pool.shutdown()

    def _pool(self, module: str) -> concurrent.futures.ProcessPoolExecutor:
        if module not in self._pools:
            context = multiprocessing.get_context("spawn")
            self._pools[module] = concurrent.futures.ProcessPoolExecutor(1, context)
        return self._pools[module]


def measure(*command: object, **environment: str) -> tuple[float, int]:
    """Run a command quietly, and return its seconds and its peak memory in bytes."""
    words, start = [sys.executable, "-c", _PARENT, *map(str, command)], time.perf_counter()
    result = subprocess.run(words, env=os.environ | environment, capture_output=True, check=True)
    return time.perf_counter() - start, 1000 * int(result.stdout.split()[-1])


def against(peer: float, ours: float, unit: str) -> str:
    """Format our time with its ratio to the peer's."""
    return f"{ours:,.{max(0, 2 - math.floor(math.log10(ours)))}f} {unit}, **{peer / ours:.2f}×**"


def _prepare(slot: int, warm: bool, name: str, *arguments: Any) -> None:
    module, function = name.split(".")
    _prepared[slot] = getattr(importlib.import_module(f"benchmarks.{module}"), function)(*arguments)
    if warm:
        _prepared[slot]()


def _time(slot: int) -> float:
    time.sleep(0.05)  # The last contestant's threads may still be spinning.
    start = time.perf_counter()
    _prepared[slot]()
    return time.perf_counter() - start
