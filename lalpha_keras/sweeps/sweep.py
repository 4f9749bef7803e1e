"""Run the trials that are missing, or say what that would take."""

import collections
import contextlib
import datetime
import functools
import logging
import math
from collections.abc import Sequence
from typing import Any

from lalpha_keras.errors import InputError
from lalpha_keras.runs import data
from lalpha_keras.runs.families import FamilyFlags
from lalpha_keras.runs.folder import lock
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.sweeps.grid import Trial
from lalpha_keras.sweeps.local import Local
from lalpha_keras.sweeps.slurm import Slurm

_logger = logging.getLogger(__name__)


def run(
    trials: Sequence[Trial], executor: Local | Slurm | None = None, reuse: Reuse | None = None
) -> dict[str, int]:
    """Train what is not done yet, and return how many trials have each status."""
    check_data(trials, reuse or Reuse())
    missing = [trial for trial in trials if not trial.is_done()]
    statuses = {trial.name: "queued" for trial in missing}
    _logger.info(f"{len(trials)} trials, {len(missing)} of them to do.")
    if missing:
        endings: Any = (executor or Local()).run(missing)
        with lock(trials[0].root), contextlib.closing(endings):
            for number, (trial, reply) in enumerate(endings, 1):
                statuses[trial.name] = reply["status"]
                _logger.info(f"[{number}/{len(missing)}] {trial.name}: {_line(reply)}")
    every = (statuses.get(x.name) or x.folder.read_summary()["status"] for x in trials)
    return dict(collections.Counter(every))


def describe(trials: Sequence[Trial], executor: Local | Slurm | None = None) -> str:
    """List the trials, and estimate the time that is left by timing steps on this machine."""
    lines, times = [f"{trial.name}  done" for trial in trials if trial.is_done()], []
    missing = [trial for trial in trials if not trial.is_done()]
    rates: dict[Any, Any] = {}
    with contextlib.closing(Local().start_worker(trials[0])) as worker:
        for trial in missing:
            if (kind := _cost_class(trial)) not in rates:
                worker.send(trial, "estimate")
                if "seconds" not in (reply := worker.receive()):
                    raise InputError(f"{trial.name}: {reply['reason']}")
                rates[kind] = reply["seconds"]
            left = max(0, trial.settings.n_epochs - trial.folder.stored().get("epochs", 0))
            per_epoch, once = rates[kind]
            times.append(
                min(per_epoch * left + once, 60 * (trial.settings.max_minutes or math.inf))
            )
            left = min(left, math.ceil(times[-1] / per_epoch))
            lines.append(f"{trial.name}  {left} epochs to do, about {_clock(times[-1])}")
    lines.append(f"{len(trials)} trials in {trials[0].root}, {len(missing)} of them to do.")
    if missing:
        width = (executor or Local()).width(missing)
        estimate = _clock(max(sum(times) / width, *times))
        lines.append(f"Estimated time: {estimate}, {width} at once at this machine's speed.")
    return "\n".join(lines)


def check_data(trials: Sequence[Trial], reuse: Reuse) -> None:
    """Load each data set here first, so that it is fetched once and a fault is reported once."""
    for trial in trials:
        examples, conditional = data.load(trial.settings, reuse), trial.settings.conditional
        key = data.source(trial.settings), conditional
        facts = reuse.latest("facts", key, functools.partial(data.facts, examples, conditional))
        trial.folder.require_compatible(trial.settings, {"data": facts})
    reuse.clear()  # The workers load their own.


def _cost_class(trial: Trial) -> tuple[Any, ...]:
    """Return the settings that decide an epoch's time."""
    free = {"seed", "out_dir", "n_epochs", "gen_lr", "dis_lr", "beta_1", "beta_2", "epsilon"}
    free |= {*vars(FamilyFlags()), "d_loss", "g_loss", "non_saturating", "l1", "gp_coef"}
    return tuple(value for name, value in vars(trial.settings).items() if name not in free)


def _line(reply: dict[str, Any]) -> str:
    if reply["status"] != "finished":
        return f"{reply['status']} ({reply['reason']})"
    best = reply["best_scores"] or {}
    scores = [f"{name} {round(value, 3)}" for name, value in best.items() if value is not None]
    return f"finished; at epoch {reply['best_epoch']}, {', '.join(scores)}"


def _clock(seconds: float) -> str:
    return str(datetime.timedelta(seconds=round(seconds)))
