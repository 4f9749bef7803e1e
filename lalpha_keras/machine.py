"""What this process may use."""

import contextlib
import functools
import os
from collections.abc import Callable
from pathlib import Path


def cores() -> int:
    """Return the number of CPU cores, which a cluster may have set below the machine's."""
    return os.process_cpu_count() or 1


def on_one_thread[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Limit BLAS for many small products, each of which would wait for a core that is busy."""
    import threadpoolctl

    return threadpoolctl.threadpool_limits.wrap(1, "blas")(function)


@functools.cache
def has_bfloat16() -> bool:
    """Say whether the processor multiplies bfloat16 itself, as Zen 4 and Sapphire Rapids do."""
    about = Path("/proc/cpuinfo")
    return about.exists() and "avx512_bf16" in about.read_text()


def memory() -> int:
    """Return the most bytes that this process could still get, under any limit that it has."""
    import resource  # Windows has none, and `fit` does without.

    page = os.sysconf("SC_PAGE_SIZE")
    limits = [os.sysconf("SC_PHYS_PAGES") * page]
    with contextlib.suppress(OSError, ValueError):  # A container's or a Slurm job's.
        group = Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        limits.append(int(Path("/sys/fs/cgroup", group, "memory.max").read_text()))
    with contextlib.suppress(OSError):
        size, *_, data, _ = map(int, Path("/proc/self/statm").read_text().split())
        for kind, used in (resource.RLIMIT_AS, size), (resource.RLIMIT_DATA, data):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                limits.append(limit - used * page)
    return min(limits)
