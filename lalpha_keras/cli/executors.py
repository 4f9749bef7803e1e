"""What the commands that train many runs share: seeds, where trials run, and how they ended."""

import contextlib
import dataclasses
import functools
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from lalpha_keras import sweeps
from lalpha_keras.cli import command
from lalpha_keras.declare import Check, Declared, between, one_of, setting
from lalpha_keras.errors import require
from lalpha_keras.runs.summary import ENDED
from lalpha_keras.sweeps.grid import MAX_TRIALS

SEEDS = Check(
    lambda value: bool(re.fullmatch(r"\d+(-\d+)?(, ?\d+(-\d+)?)*", value)),
    "numbers or ranges joined by commas, as 1-5,123",
)
_flag = functools.partial(setting, "Where trials run")


@dataclasses.dataclass(frozen=True)
class Where(Declared):
    """This machine or a cluster."""

    executor: str = _flag("local", "What runs them.", one_of("local", "slurm"))
    workers: int | None = _flag(
        None, "Trials at once; by default one for each GPU or core.", between(1, 10_000)
    )
    slurm_minutes: int = _flag(240, "A job's time limit.", between(1, 10**6))
    slurm: tuple[str, ...] = _flag((), "An sbatch option, as partition=gpu; repeatable.")
    wait: bool = _flag(True, "Wait for Slurm's jobs.")

    def chosen_executor(self) -> sweeps.Local | sweeps.Slurm:
        """Return what these flags describe."""
        if self.executor == "local":
            return sweeps.Local(self.workers)
        extra: dict[str, str | bool] = {}
        for text in self.slurm:
            is_option = re.fullmatch(r"-*[a-z][\w-]*(=.*)?", text)
            require(is_option, "--slurm", text, "an sbatch option on one line, as partition=gpu")
            name, has_value, value = text.lstrip("-").partition("=")
            require(name != "time", "--slurm", text, "another option; the limit is --slurm_minutes")
            extra[name.replace("-", "_")] = value if has_value else True
        return sweeps.Slurm(self.workers, self.slurm_minutes, extra, self.wait)


def seeds(text: str) -> list[int]:
    """Return the seeds of a text that `SEEDS` accepts."""
    spans = [range(int(x.split("-")[0]), int(x.split("-")[-1]) + 1) for x in text.split(",")]
    is_valid = all(spans) and sum(x.stop - x.start for x in spans) <= MAX_TRIALS
    require(is_valid, "--seeds", text, f"rising ranges, of at most {MAX_TRIALS:,} seeds")
    return list(dict.fromkeys(seed for span in spans for seed in span))


@contextlib.contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Let SIGTERM unwind the program, so that its workers are stopped and waited for."""
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def exit_status(counts: dict[str, int], root: Path) -> int:
    """Return the exit status for trials with these statuses, and say so if any went wrong."""
    if not (failures := counts.keys() - ENDED - {"queued"}):
        return 0
    logs = root / "logs"
    print(f"Some trials did not end; see {logs}. The same command retries.", file=sys.stderr)
    return command.EXIT_BAD_INPUT if failures == {"refused"} else command.EXIT_SYSTEM_ERROR
