"""Start a run. Everything that can be refused without TensorFlow is refused first."""

import sys
from typing import TYPE_CHECKING, Any

from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.settings import Settings
from lalpha_keras.runs.startup import load_tensorflow

if TYPE_CHECKING:
    from lalpha_keras.runs.training import Training


def train(settings: Settings) -> dict[str, Any]:
    """Train in the settings' run folder, resuming if it has begun, and return its summary."""
    return _prepare(settings).run()


def describe(settings: Settings) -> str:
    """Check the settings, the data and the folder, and say what `train` would do."""
    return _prepare(settings).describe()


def _prepare(settings: Settings) -> "Training":
    settings = settings.resolved()
    RunFolder(str(settings.out_dir)).require_compatible(settings)
    for flag in settings.without_effect():
        print(f"Warning: {flag} has no effect with these losses; see --help.", file=sys.stderr)
    load_tensorflow()
    from lalpha_keras.runs.training import Training

    return Training(settings)
