"""Train a grid of settings and seeds. The same command again does only what is missing.

sweep --flagfile=configs/sweeps/dual_ring_saturating.flags --dry_run
sweep --dataset=ring --nonon_saturating --vary=alpha_d=0.3,0.5,1 --seeds=1-10
sweep --non_saturating --vary=alpha_d:alpha_g=1:1,2:2 --vary=gp=false,true --executor=slurm

"""

import dataclasses
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lalpha_keras import parts, runs, sweeps
from lalpha_keras.cli import command, executors, flag_files
from lalpha_keras.declare import setting
from lalpha_keras.errors import require
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.sweeps.grid import Axis


@dataclasses.dataclass(frozen=True)
class Grid(runs.Settings):
    """What the trials share, and what varies."""

    out_dir: str | None = setting("Sweep", None, "The sweep's folder; by default under runs/.")
    vary: tuple[str, ...] = setting(
        "Sweep",
        (),
        "NAME=V1,V2; repeat it for a grid. NAME1:NAME2=V1:W1,V2:W2 varies settings together. An "
        "empty value is the shared one, and [brackets] keep a value's commas and colons.",
    )
    seeds: str | None = setting("Sweep", None, "As 1-5,123; by default --seed.", executors.SEEDS)
    dry_run: bool = setting("Sweep", False, "List the trials and estimate the time.")

    def contents(self) -> tuple[runs.Settings, list[Axis], list[int]]:
        """Return the shared settings, the axes and the seeds."""
        base = runs.Settings.from_saved_form(self.saved_form())
        seeds = executors.seeds(self.seeds or str(base.seed))
        return base, [_axis(text, base) for text in self.vary], seeds


@dataclasses.dataclass(frozen=True)
class Options(executors.Where, Grid):
    """The trials, and where they run."""


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    return command.run(Options, _sweep, __doc__ + flag_files.list_shipped("sweeps/"), words)


def plan(options: Options, reuse: Reuse | None = None) -> list[sweeps.Trial]:
    """Return the trials that the flags describe."""
    root = options.out_dir or f"runs/sweep_{Path(options.dataset).stem}"
    return sweeps.plan(*options.contents(), root, reuse)


def _sweep(options: Options) -> int:
    reuse = Reuse()
    trials, executor = plan(options, reuse), options.chosen_executor()
    if options.dry_run:
        print(sweeps.describe(trials, executor))
        return 0
    with executors.stopping_cleanly():
        counts = sweeps.run(trials, executor, reuse)
    print(json.dumps({"sweep": str(trials[0].root), "trials": len(trials), **counts}))
    return executors.exit_status(counts, trials[0].root)


def _axis(text: str, base: runs.Settings) -> list[dict[str, Any]]:
    head, _, tail = text.partition("=")
    names, axis = head.split(":"), []
    is_known = tail and set(names) <= base.saved_form().keys()
    require(is_known, "--vary", text, "NAME=V1,V2, where NAME is one of train's flags")
    for alternative in parts.split(tail):
        values = parts.split(alternative, ":") if names[1:] else [alternative]
        require(len(values) == len(names), f"--vary={head}", alternative, f"{len(names)} values")
        given = {
            name: re.sub(r"^\[(.*)]$", r"\1", x) for name, x in zip(names, values, strict=True)
        }
        parsed = command.parse(runs.Settings, [f"--{name}={x}" for name, x in given.items() if x])
        axis.append({name: getattr(parsed if x else base, name) for name, x in given.items()})
    return axis
