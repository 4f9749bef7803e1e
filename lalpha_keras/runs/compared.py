"""Read the two sides that `evaluate` compares."""

import contextlib
import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lalpha_keras import parts
from lalpha_keras.errors import InputError, renaming
from lalpha_keras.metrics.catalog import METRICS
from lalpha_keras.runs import as_begun, data
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import Settings
from lalpha_keras.runs.summary import Summary

if TYPE_CHECKING:
    from lalpha_keras.datasets.dataset import Dataset


def real_data(
    settings: Settings, summary: Summary | None, given: dict[str, Any]
) -> tuple[Dataset, Dataset | None]:
    """Return the real data, and any that `usefulness` is tested on."""
    from lalpha_keras.datasets import splits

    if not summary:
        real = data.load(settings, Reuse())
        return real, data.for_testing(dataclasses.replace(settings, conditional=True), real)
    if "dataset" not in given and not splits.is_held_out(given.get("split")):
        return (real := _own(settings, summary)), data.for_testing(settings, real)
    # Which split or array the run took from its data says nothing of other data.
    chosen: Any = {x: given.get(x) for x in ("split", "labels", "array", "groups", "holdout")}
    other = data.read(dataclasses.replace(settings, **chosen), _training_data(summary))
    whole = summary["data"].get("held_out", {}).get("taken_from", summary["data"]["fingerprint"])
    if other.fingerprint() == whole:
        real = _own(settings, summary) if settings.holdout else other  # The data has moved.
        return real, data.for_testing(settings, real)
    scores = map(METRICS.find, parts.split(settings.metrics or "fid"))
    if not any(score.needs_test or score.needs_training for score in scores):
        return other, None
    began = Settings.from_saved_form(summary["settings"] | {"out_dir": settings.out_dir})
    try:
        real = dataclasses.replace(_own(began, summary), held_out=other)
    except InputError as error:
        raise InputError(
            f"memorisation and usefulness need the data that {settings.out_dir} was trained on, "
            f"which is no longer at {began.dataset}. Put it back, or choose other `metrics`. To "
            "search other data for copies, give samples as `fake` in place of `run`."
        ) from error
    return real, data.for_testing(settings, real)


def samples(
    settings: Settings, source: str, value_range: str | None, real: Dataset | None
) -> Dataset:
    """Return generated data, read as the real data was."""
    return _with_labels(_read_samples(settings, source, value_range, real), source, real)


def _own(settings: Settings, summary: Summary) -> Dataset:
    """Return a run's training data."""
    plain = dataclasses.replace(settings, conditional=False)
    real = data.load(as_begun.channels(plain, reuse := Reuse(), summary), reuse)
    if real.fingerprint() != summary["data"]["fingerprint"]:
        raise InputError(
            f"{settings.dataset} is not the data that {settings.out_dir} was trained on. Name it "
            "as `dataset` to score against it all the same."
        )
    return real


def _training_data(summary: Summary) -> Dataset:
    """Return data that was read as a run's was. If the summary does not say how, the data does."""
    settings = Settings.from_saved_form(summary["settings"])
    if "read_as" not in summary["data"] and Path(settings.dataset).is_absolute():
        with contextlib.suppress(InputError):
            return data.read(as_begun.channels(settings, Reuse(), summary))
    return data.example_of(summary["data"])


def _read_samples(
    settings: Settings, source: str, value_range: str | None, real: Dataset | None
) -> Dataset:
    settings = dataclasses.replace(settings, dataset=source, value_range=value_range, groups=None)
    unsplit = dataclasses.replace(settings, split=None, labels=None, array=None)
    plain = dataclasses.replace(unsplit, columns=None, header=None)
    with renaming(dataset="fake", value_range="fake_range"):
        for attempt, fallback in (settings, unsplit), (unsplit, plain):
            if attempt != fallback:
                with contextlib.suppress(InputError):  # The real data's split may be its alone.
                    return data.read(attempt, real)
        return data.read(plain, real)


def _with_labels(samples: Dataset, source: str, real: Dataset | None) -> Dataset:
    """Give an array the classes that `sample` wrote beside it, which number the real ones."""
    import numpy as np

    from lalpha_keras.datasets import wording

    beside = Path(source.removesuffix(".npy") + ".labels.npy").expanduser()
    if not (real and real.classes and samples.labels is None and beside.is_file()):
        return samples
    with wording.reading(beside, "a NumPy array"):
        labels, count = np.load(beside), len(real.classes)
    if labels.shape != samples.images.shape[:1] or not np.isin(labels, range(count)).all():
        return samples  # They are of other classes.
    logging.getLogger(__name__).info(f"  Took its classes from {beside}.")
    return dataclasses.replace(samples, labels=labels.astype(int), classes=real.classes)
