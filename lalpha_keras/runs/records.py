"""Write the run folder's reports, all of which follow from the checkpoint.

The checkpoint is saved first and these are written from it, again on resuming. So a kill
between any two writes loses nothing.
"""

import csv
import functools
import importlib.metadata
import json
import math
import platform
import sys
import time
from collections.abc import Iterable
from typing import Any

import keras
import numpy as np

from lalpha_keras import __version__, files, messages
from lalpha_keras.callbacks.checkpoint import Checkpoint
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.metrics.catalog import kept_epoch
from lalpha_keras.runs import animation, curves, formats, health
from lalpha_keras.runs.course import Course
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.settings import Resolved
from lalpha_keras.runs.summary import Finding, Status, Summary

type Row = dict[str, float]
_SECONDS_BETWEEN_CURVES = 30


class Records(keras.callbacks.Callback):
    """Keeps the summary, the tables and the best generator in step with the checkpoint.

    Args:
        folder: Where to write.
        settings: The run's resolved settings.
        checkpoint: The callback before this one, which has the history.
        facts: What else the summary says, including the scores' "protocols".

    Attributes:
        health: The verdicts in the latest summary.
    """

    def __init__(
        self, folder: RunFolder, settings: Resolved, checkpoint: Checkpoint, facts: Summary
    ) -> None:
        super().__init__()
        self._folder, self._settings, self._checkpoint = folder, settings, checkpoint
        self._facts, self._drawn_at = facts, time.monotonic()
        self._names = list(facts["protocols"])
        self._chance_loss = math.nan
        self.health: list[Finding] = []

    def on_train_begin(self, logs: Any = None) -> None:
        """Claim the folder, and redo whatever a kill left undone after the last checkpoint."""
        undecided = keras.ops.full((2, 1), self.model.d_objective.undecided)
        self._chance_loss = float(self.model.d_objective(undecided, undecided))
        self.write_summary("running")
        files.write_text(self._folder.config, formats.flag_file(self._settings))
        if self._checkpoint.history:
            self._write_epoch()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Report the epoch, if it was saved."""
        if self._checkpoint.history[-1]["epoch"] <= epoch:
            return
        self._write_epoch()
        self.write_summary("running")
        if time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_CURVES:
            self._draw_curves()

    def finish(self) -> None:
        """Write what takes too long to do every epoch."""
        if self._checkpoint.history:
            self._draw_curves()
        are_points = len(self.model.sampler.shape) == 1 and self._settings.dataset not in BUILT_IN
        animation.save(self._folder, len(self._checkpoint.history), are_points)
        if self._folder.generator.exists() and not self._folder.saved_model.exists():
            # The live sampler is compiled already. Training is over, so its weights are free.
            self.model.sampler.generator.load_weights(self._folder.generator)
            with messages.waiting("Exporting"):
                self.model.export(self._folder.saved_model)

    def write_summary(self, status: Status, reason: str | None = None) -> Summary:
        """Write and return `summary.json`."""
        best, scored = self._best(), self._scored()
        packages = "tensorflow", "keras", "tensorflow-gan", "numpy", "scipy"
        summary: Summary = {
            "format_version": formats.VERSION,
            "status": status,
            "reason": reason,
            "health": [],
            "epochs": len(self._checkpoint.history),
            "best_epoch": int(best["epoch"]) if best else None,
            "best_scores": self._scores_of(best) if best else None,
            "last_scores": self._scores_of(scored[-1]) if scored else None,
            **self._facts,
            "settings": self._settings.saved_form(),
            "versions": {"lalpha-keras": __version__, "python": platform.python_version()}
            | {name: _version(name) for name in packages},
        }
        logs = self._logs(next(reversed(self._checkpoint.history), ()))
        self.health = summary["health"] = health.judge(Course(summary, logs, self._chance_loss))
        files.write_text(self._folder.summary, json.dumps(summary, indent=2) + "\n")
        return summary

    def _logs(self, names: Iterable[str]) -> dict[str, list[float]]:
        return {x: [row.get(x, math.nan) for row in self._checkpoint.history] for x in names}

    def _scores_of(self, row: Row) -> dict[str, float | None]:
        return {name: None if math.isnan(row[name]) else row[name] for name in self._names}

    def _scored(self) -> list[Row]:
        return [row for row in self._checkpoint.history if not math.isnan(row[self._names[0]])]

    def _best(self) -> Row | None:
        """Return the best row by the first metric, of those that do not copy."""
        name, history = self._names[0], self._checkpoint.history
        protocol, limit = self._facts["protocols"][name], self._settings.max_copies
        epoch = kept_epoch(self._logs(self._names), name, protocol, limit)
        return history[epoch - 1] if epoch else None

    def _write_epoch(self) -> None:
        history, folder = self._checkpoint.history, self._folder
        if (self._best() or history[-1]) is history[-1]:  # Until there is a score, the latest.
            files.remove_folder(folder.saved_model)  # It would be of an earlier epoch.
            with files.replacing(folder.generator) as draft:
                self.model.sampler.generator.save(draft)
        with files.replacing(folder.scores) as draft:
            np.save(draft, np.array([row[self._names[0]] for row in history], float))
        columns = ["epoch", "d_loss", "g_loss", *self._names, "train_seconds", "score_seconds"]
        columns += "d_real", "d_fake", "penalty"
        with files.replacing(folder.metrics) as draft, draft.open("w", newline="") as stream:
            table = csv.DictWriter(stream, columns, extrasaction="ignore", lineterminator="\n")
            table.writeheader()
            table.writerows({k: v for k, v in row.items() if not math.isnan(v)} for row in history)

    def _draw_curves(self) -> None:
        curves.save(self._checkpoint.history, self._facts["protocols"], self._folder.curves)
        self._drawn_at = time.monotonic()


class KeepGenerators(keras.callbacks.Callback):
    """Saves the generator of every so many epochs. Put it before the checkpoint."""

    def __init__(self, folder: RunFolder, every: int | None) -> None:
        super().__init__()
        self._folder, self._every = folder, every

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Save it, if it is due."""
        if self._every and (epoch + 1) % self._every == 0:
            with files.replacing(self._folder.kept_generator(epoch + 1)) as draft:
                self.model.sampler.generator.save(draft)


@functools.cache
def _version(package: str) -> str:
    # TensorFlow is also published under other names, such as tensorflow-cpu.
    return getattr(sys.modules.get(package), "__version__", "") or importlib.metadata.version(
        package
    )
