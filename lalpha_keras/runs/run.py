"""Start a run. Everything that can be refused without TensorFlow is refused first."""

import os
import time
from typing import TYPE_CHECKING

from lalpha_keras.runs import as_begun
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import Settings, warn_of_unread
from lalpha_keras.runs.summary import Summary
from lalpha_keras.startup import load_tensorflow, thread_limits

if TYPE_CHECKING:
    from lalpha_keras.runs.training import Training


def train(settings: Settings, reuse: Reuse | None = None, spent: float = 0) -> Summary:
    """Train in the settings' run folder, resuming if it has begun, and return its summary.

    Runs that are given one `reuse` share their data and compiled steps where they can, with
    the same results. `spent` is how many seconds of `max_minutes` are gone already.
    """
    began = time.monotonic() - spent
    return prepare(settings, reuse or Reuse()).run(began)


def describe(settings: Settings) -> str:
    """Check the settings, the data and the folder, and say what `train` would do."""
    return prepare(settings, Reuse()).describe()


def prepare(settings: Settings, reuse: Reuse) -> Training:
    """Build and check everything, and write nothing."""
    os.environ.update(thread_limits(settings.threads))
    settings = as_begun.run(settings, reuse)
    folder = RunFolder(settings.out_dir)
    folder.require_compatible(settings)
    warn_of_unread(settings.without_effect())
    load_tensorflow()
    from lalpha_keras.runs.training import Training

    return Training(settings, reuse)
