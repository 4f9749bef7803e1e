"""The run folder: where its files are, and who may write to it."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lalpha_keras import files
from lalpha_keras.errors import InputError
from lalpha_keras.runs.declare import as_flag
from lalpha_keras.runs.settings import Settings
from lalpha_keras.runs.startup import load_tensorflow

if TYPE_CHECKING:
    from lalpha_keras.gan.sampling import Sampler

FORMAT_VERSION = 1


class RunFolder:
    """The files of one run."""

    def __init__(self, path: files.PathLike) -> None:
        self.path = Path(path).expanduser()
        self.summary = self.path / "summary.json"
        self.config = self.path / "config.flags"
        self.metrics = self.path / "metrics.csv"
        self.scores = self.path / "scores.npy"
        self.curves = self.path / "curves.png"
        self.samples = self.path / "samples"
        self.checkpoint = self.path / "checkpoints" / "latest.keras"
        self.generator = self.path / "generator.keras"
        self.saved_model = self.path / "saved_model"

    def read_summary(self) -> dict[str, Any]:
        """Return `summary.json`."""
        if not self.summary.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.summary.name}.")
        try:
            summary = json.loads(self.summary.read_text(encoding="utf-8-sig"))
            is_newer = summary["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.summary} is damaged: {error!r}.") from error
        if is_newer:
            raise InputError(
                f"{self.path} has format {summary['format_version']}, and this version reads up "
                f"to {FORMAT_VERSION}. Upgrade lalpha-keras."
            )
        return summary

    def sampler(self) -> "Sampler":
        """Return a sampler of the best epoch's generator. This runs none of the run's own code."""
        status = self.read_summary()["status"]
        if not self.generator.is_file():
            raise InputError(f"{self.path} has no generator: it is {status}, with no scored epoch.")
        load_tensorflow()
        import keras

        from lalpha_keras.gan.sampling import Sampler

        try:
            return Sampler(keras.saving.load_model(self.generator, compile=False, safe_mode=True))
        except Exception as error:  # Keras, zipfile and h5py each have their own.
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self.generator} could not be loaded: {reason}") from error

    def require_compatible(self, settings: Settings, fingerprint: str | None = None) -> None:
        """Refuse to go on unless the folder is new, or holds this very run."""
        way_out = "Choose another --out_dir."
        if not self.summary.exists():
            if self.path.is_file() or any(self.path.glob("[!.]*")):
                raise InputError(f"{self.path} holds other files, and is not a run. {way_out}")
            return
        summary = self.read_summary()
        stored, given = summary["settings"], saved_form(settings)
        differences = [
            f"{name} is {stored.get(name)} there and {given[name]} here"
            for name in (x.name for x in dataclasses.fields(settings) if x.metadata["fixed"])
            if stored.get(name) != given[name]
        ]
        if fingerprint not in (None, summary["data"]["fingerprint"]):
            differences.append("the data has another fingerprint")
        if differences:
            raise InputError(f"{self.path} holds another run: {'; '.join(differences)}. {way_out}")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Be the folder's only writer. The system frees the lock if the process dies."""
        import filelock

        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise InputError(f"Another process is training in {self.path}.") from error
        with lock:
            yield


def saved_form(settings: Settings) -> dict[str, Any]:
    """Return the settings for JSON, which has no infinity."""
    values = dataclasses.asdict(settings)
    return {name: "inf" if value == float("inf") else value for name, value in values.items()}


def flag_file(settings: Settings) -> str:
    """Return the text of a flag file that repeats the run."""
    lines, group = [], None
    for field in dataclasses.fields(settings):
        if field.metadata["group"] != group:
            group = field.metadata["group"]
            lines += ["", f"# {group}"]
        if (value := getattr(settings, field.name)) is not None:
            lines.append(as_flag(field.name, value))
    return "\n".join(lines[1:]) + "\n"
