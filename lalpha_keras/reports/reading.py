"""Find the runs under a folder and read their scores."""

import json
import math
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lalpha_keras import messages
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.declare import Bearing
from lalpha_keras.errors import InputError, require
from lalpha_keras.metrics.catalog import COPIES, direction, kept_epoch
from lalpha_keras.reports.names import Values
from lalpha_keras.runs import health
from lalpha_keras.runs.course import Course
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.settings import Settings, bearing_on, unread
from lalpha_keras.runs.summary import STATUSES


class Problem(NamedTuple):
    """A folder that was left out, in whole or in part, and why."""

    name: str
    reason: str


class Run:
    """What a report knows of a run folder.

    Attributes:
        settings: What it must share with another run to be averaged with it.
        sources: The settings that chose its data and its scores.
        code: A checksum of the user's own code that it ran, or "".
        scores: A value for each epoch, which is NaN if it was not scored.
        health: The verdicts on it. A run that has stored none is judged by its scores alone.
    """

    def __init__(self, name: str, folder: RunFolder) -> None:
        summary = folder.read_summary()
        stored, data, code = summary["settings"], summary["data"], summary["code"]
        given = Settings.from_saved_form(stored)
        self.name, self.folder, self.seed, self.dataset = name, folder, given.seed, given.dataset
        self.status, self.reason = summary["status"], str(summary.get("reason") or "")
        self.epochs, self.shape = int(summary["epochs"]), tuple(map(int, data["shape"]))
        self.fingerprint = str(data["fingerprint"])
        self.labels = str(data.get("labels_fingerprint", ""))
        self.code = f"{zlib.crc32(json.dumps(code).encode()):08x}" if code else ""
        self.protocols = {
            metric: protocol | {"features": str(protocol["features"])}
            for metric, protocol in summary["protocols"].items()
        }
        self.sources = {x: getattr(given, x) for x in bearing_on(Bearing.SOURCE | Bearing.SCORING)}
        # What a later version added may matter, so it too keeps runs apart.
        unknown = {name: str(value) for name, value in stored.items() if name not in vars(given)}
        self.settings: Values = shared_by_seeds(given) | unknown
        if self.shape[2:] or self.dataset in BUILT_IN or not given.gp:
            self.settings["standardise"] = None  # Then it does not change the training.

        require(self.status in STATUSES, "The status", self.status, " or ".join(STATUSES))
        counts = [self.settings[name] for name in ("batch_size", "n_epochs", "eval_every")]
        if min(*counts, self.shape[0], len(self.protocols), self.epochs + 1) < 1:
            raise InputError("summary.json is damaged: a count is out of range.")
        if self.status == "finished" and self.epochs != given.n_epochs and not given.max_minutes:
            raise InputError(f"It says finished after {self.epochs} of {given.n_epochs} epochs.")
        self.scores = _read_scores(folder.metrics, list(self.protocols), self.epochs)
        found = (
            summary["health"] if "health" in summary else health.judge(Course(summary, self.scores))
        )
        self.health = [{key: str(x[key]) for key in ("verdict", "message")} for x in found]

    def best(self, metric: str) -> tuple[float, float]:
        """Return the best score and its epoch, or NaNs."""
        logs = {x: self.scores[x].tolist() for x in self.scores.keys() & {metric, COPIES}}
        epoch = kept_epoch(logs, metric, self.protocols[metric], self.settings["max_copies"])
        return (float(self.scores[metric][epoch - 1]), epoch) if epoch else (math.nan, math.nan)

    def direction(self, metric: str) -> int:
        """Return 1 if higher is better, -1 if lower is, and 0 if neither is known to be."""
        return direction(metric, self.protocols[metric])

    def last(self, metric: str) -> float:
        """Return the score at the last epoch; of an unfinished run, its latest score."""
        values = self.scores[metric]
        if self.status != "finished":
            values = values[~np.isnan(values)]
        return float(values[-1]) if len(values) else math.nan


def shared_by_seeds(settings: Settings) -> Values:
    """Return what runs must share to be averaged. What the losses never read is None."""
    values = vars(settings) | dict.fromkeys(unread(vars(settings)))
    return {x: values[x] for x in bearing_on(Bearing.TRAINING | Bearing.LENGTH) if x != "seed"}


def read(name: str, path: Path) -> Run:
    """Return the run in a folder, or refuse one that is damaged."""
    try:
        return Run(name, RunFolder(path))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"summary.json is damaged: {error!r}.") from error


def find(root: Path) -> tuple[list[Run], list[Problem]]:
    """Return the runs at any depth under a folder, and what could not be read."""
    require(root.is_dir(), "runs", str(root), "a folder")
    runs: list[Run] = []
    problems: list[Problem] = []
    with messages.waiting("Finding runs"):
        paths = list(_run_folders(root, problems))
    for path in messages.bar("Reading", len(paths), "runs", paths):
        name = path.relative_to(root).as_posix()
        try:
            run = read(name, path.absolute())
        except (InputError, OSError) as error:
            reason = str(error).replace(f"{path.absolute()}{os.sep}", "")
            problems.append(Problem(name, messages.spell(reason)))
        else:
            runs.append(run)
            lacking = ", ".join(x for x in run.scores if math.isnan(run.last(x)))
            if lacking and run.status == "finished":
                reason = f"Its last epoch has no finite {lacking}; its other scores count."
                problems.append(Problem(name, reason))
    if not runs:
        found = f" {problems[0].name}: {problems[0].reason}" if problems else ""
        raise InputError(
            f"`runs={str(root)!r}` holds no run folder with a readable summary.json.{found}"
        )
    return runs, problems


def _run_folders(root: Path, problems: list[Problem]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        problems.append(Problem(os.path.relpath(error.filename, root), f"{error.strerror}."))

    seen = set()
    for parent, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        path, skipped = Path(parent), set()
        if (real := path.resolve()) in seen:  # Links may form a loop.
            folders.clear()
            continue
        seen.add(real)
        if "summary.json" in names:
            skipped = {"samples", "checkpoints", "saved_model", "generators"}
            yield path
        folders[:] = sorted(x for x in folders if x not in skipped and not x.startswith("."))


def _read_scores(path: Path, metrics: list[str], epochs: int) -> dict[str, np.ndarray]:
    """Return the first `epochs` rows: a live run's table can be ahead of its summary."""
    if not epochs:
        return {metric: np.empty(0) for metric in metrics}
    if not path.is_file():
        raise InputError(f"{path.name} is missing.")
    try:
        text = path.read_text(encoding="utf-8-sig").rstrip("\n") + "\n"
        # NumPy's fast reader takes no blank cells. Matches do not overlap, hence twice.
        text = text.replace(",,", ",nan,").replace(",,", ",nan,").replace(",\n", ",nan\n")
        header, *lines = text.splitlines()
        columns = [header.split(",").index(name) for name in ("epoch", *metrics)]
        if len(lines := list(filter(None, lines))) < epochs:
            raise ValueError(f"it has {len(lines)} of {epochs} epochs")
        table = np.loadtxt(lines[:epochs], delimiter=",", comments=None, usecols=columns, ndmin=2).T
        if not np.array_equal(table[0], np.arange(epochs) + 1):
            raise ValueError("its epochs are out of order")
    except ValueError as error:
        raise InputError(f"{path.name} is damaged: {str(error).rstrip('.')}.") from error
    return dict(zip(metrics, np.where(np.isfinite(table), table, np.nan)[1:], strict=True))
