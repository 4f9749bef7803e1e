"""The run folder: where its files are, and who may write to it."""

import contextlib
import csv
import dataclasses
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lalpha_keras import files, parts, source_code
from lalpha_keras.errors import InputError, require
from lalpha_keras.runs import formats
from lalpha_keras.runs.settings import Resolved, Settings
from lalpha_keras.runs.summary import Summary
from lalpha_keras.startup import load_tensorflow

if TYPE_CHECKING:
    from lalpha_keras.sampling.sampler import Sampler

_WAY_OUT = "Choose another `out_dir`."
_NEEDED = {"status", "epochs", "settings", "data", "protocols"}


class AnotherRunError(InputError):
    """A folder holds a run that differs from the one that was asked for, as `fault` says."""

    def __init__(self, folder: RunFolder, differences: list[str]) -> None:
        self.path = folder.path
        self.fault = f"{folder.path} holds another run: {'; '.join(differences)}."
        super().__init__(f"{self.fault} {_WAY_OUT} That run's own settings are in {folder.config}.")


class RunFolder:
    """The files of one run."""

    def __init__(self, path: files.PathLike) -> None:
        self.path = files.local(path)
        self.summary = self.path / "summary.json"
        self.config = self.path / "config.flags"
        self.metrics = self.path / "metrics.csv"
        self.scores = self.path / "scores.npy"
        self.curves = self.path / "curves.png"
        self.animation = self.path / "training.gif"
        self.samples = self.path / "samples"
        self.checkpoint = self.path / "checkpoints" / "latest.keras"
        self.generator = self.path / "generator.keras"
        self.kept = self.path / "generators"
        self.saved_model = self.path / "saved_model"
        self.memorisation = self.path / "memorisation.png"
        self.tensorboard = self.path / "tensorboard"

    def own_files(self) -> list[Path]:
        """Return the files and folders that training writes."""
        return [self.checkpoint.parent, *(x for x in vars(self).values() if x != self.path)]

    def holds_a_run(self) -> bool:
        """Say whether training has begun here."""
        if not self.config.is_file():
            return False
        return self.summary.exists() or formats.is_flag_file(self._read_config())

    def stored(self) -> Summary:
        """Return the summary; if that is lost, what the other files tell; or else nothing."""
        if self.summary.exists():
            return self.read_summary()
        if not self.holds_a_run():
            return {}
        try:
            known = formats.from_flag_file(self._read_config())
        except (ValueError, KeyError) as error:
            raise InputError(f"{self.summary} is lost, and {self.config} is damaged.") from error
        rows = self.metrics.read_bytes().splitlines()[1:] if self.metrics.is_file() else []
        return known | {"epochs": max(len(rows), self.generator.exists())}

    def _read_config(self) -> str:
        return self.config.read_text("utf-8-sig", "surrogateescape")

    def continuing(self, settings: Resolved) -> Resolved:
        """Return the settings with the conventions under which the run here began, if any did."""
        began = self.stored().get("settings", {})
        unset = (name for name in formats.CONVENTIONS if getattr(settings, name) is None)
        return dataclasses.replace(settings, **{name: began.get(name, True) for name in unset})

    def read_summary(self) -> Summary:
        """Return `summary.json`."""
        if not self.summary.is_file():
            cure = f" To write it again, train with --flagfile={self.config}." * self.holds_a_run()
            raise InputError(f"{self.path} is not a run folder: it has no summary.json.{cure}")
        try:
            summary = json.loads(self.summary.read_text(encoding="utf-8-sig"))
            is_newer = summary["format_version"] > formats.VERSION
            if not is_newer and (missing := _NEEDED - summary.keys()):
                raise KeyError(*sorted(missing))
            summary = summary if is_newer else formats.upgrade(summary)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.summary} is damaged: {error!r}.") from error
        if is_newer:
            raise InputError(
                f"{self.path} has format {summary['format_version']}, and this version reads up "
                f"to {formats.VERSION}. Upgrade lalpha-keras."
            )
        return summary

    def kept_generator(self, epoch: int) -> Path:
        """Return where `keep_every` puts this epoch's generator."""
        return self.kept / f"epoch_{epoch:04}.keras"

    def generator_of(self, epoch: int | None) -> Path:
        """Return the file of an epoch's generator, by default the best; refuse one that is gone."""
        summary = self.read_summary()
        if epoch is not None and epoch != summary.get("best_epoch"):
            epochs = range(1, summary["epochs"] + 1)
            kept = {x for x in epochs if self.kept_generator(x).is_file()}
            known = [str(x) for x in sorted(kept | {summary.get("best_epoch") or 0}) if x]
            known[3:-3] = ["..."] if len(known) > 12 else known[3:-3]
            expected = f"one whose generator {self.path} has kept: {', '.join(known) or 'none'}"
            expected += "" if kept else " (train with `keep_every` to keep more)"
            require(epoch in kept, "epoch", epoch, expected)
            return self.kept_generator(epoch)
        if not self.generator.is_file():
            raise InputError(
                f"{self.generator} is missing; the run has done {summary['epochs']} epochs."
            )
        return self.generator

    def sampler(self, modules: Sequence[str] = (), epoch: int | None = None) -> Sampler:
        """Return a sampler of the best epoch's generator, or of another that was kept.

        Args:
            modules: Those that define its layers, if it has any of the user's own. Nothing that
                the run itself names is imported.
            epoch: One that the run's `keep_every` kept, counted from 1.
        """
        summary, path = self.read_summary(), self.generator_of(epoch)
        load_tensorflow()
        from lalpha_keras.runs import loading
        from lalpha_keras.sampling.sampler import Sampler

        imported = parts.import_modules(modules)
        try:
            sampler = Sampler(loading.generator(path, imported))
        except InputError as error:
            spec = parts.parse(summary["settings"]["architecture"])
            if spec and spec.module not in modules:
                raise InputError(
                    f"{path} needs layers of your own. If you trust their module, name "
                    f"it: `modules={[spec.module]}`."
                ) from error
            raise InputError(f"{path.parent}{os.sep}{error}") from error
        sampler.class_counts.assign(list(summary["data"].get("classes", {}).values()))
        return sampler

    def require_compatible(
        self, settings: Settings, facts: Summary | None = None, is_final: bool = False
    ) -> None:
        """Refuse to go on unless the folder is new, or holds this very run.

        Args:
            settings: Resolved settings.
            facts: The summary's "data" and "protocols", as far as they are known yet.
            is_final: The protocols will not be known, so go by the feature network's name.
        """
        if not (summary := self.stored()):
            is_in_a_file = any(x.is_file() for x in (self.path, *self.path.parents))
            if is_in_a_file or any(self.path.glob("[!.]*")):
                raise InputError(f"{self.path} holds other files, or is in one. {_WAY_OUT}")
            return
        stored, facts = summary["settings"], facts or {}
        if [settings.channels] == summary.get("data", {}).get("shape", [])[3:]:
            stored = stored | {"channels": settings.channels}  # It may have left them to the data.
        features = settings.features if is_final else stored["features"]
        differences = [
            f"{name} is {stored[name]} there and {value} here"
            for name, value in settings.identity().items()
            if stored[name] != value
        ]
        differences += source_code.changes(summary["code"], settings.code())
        summary = facts | summary  # If the summary was lost, the checkpoint knows the data.
        unread = {"read_as": None}  # The fingerprint tells whether that made a difference.
        if "data" in facts and facts["data"] | unread != summary["data"] | unread:
            differences.append(
                "the data has another fingerprint, since its files or the way that they are read "
                "have changed (CHANGELOG.md lists the latter)"
            )
        elif "protocols" not in facts and _file_name(stored["features"]) != _file_name(features):
            differences.append(f"features is {stored['features']} there and {features} here")
        elif "protocols" in facts and facts["protocols"] != summary["protocols"]:
            differences.append(f"it was scored as {summary['protocols']}")
        if differences:
            raise AnotherRunError(self, differences)

    def seconds(self) -> float:
        """Return how long the saved epochs took to train and to score."""
        lines = self.metrics.read_text("utf-8").splitlines() if self.metrics.is_file() else []
        rows = csv.DictReader(lines)
        return sum(float(row[x]) for row in rows for x in ("train_seconds", "score_seconds"))

    def is_done(self, settings: Resolved) -> bool:
        """Say whether the run has collapsed, or finished as many epochs or minutes as asked."""
        if not self.summary.exists():
            return False
        summary = self.read_summary()
        limits = summary["settings"]
        minutes = limits["max_minutes"] if summary["epochs"] < limits["n_epochs"] else None
        had_time = (minutes or 0) >= (settings.max_minutes or math.inf)
        is_whole = had_time or summary["epochs"] >= settings.n_epochs
        return (summary["status"] == "finished" and is_whole) or summary["status"] == "collapsed"


def _file_name(path: str | None) -> str:
    return Path(path or "").name


def lock(folder: Path) -> contextlib.AbstractContextManager[None]:
    """Be the only process that trains in a folder."""
    return files.exclusive(folder, f"Another process is training in {folder}.")
