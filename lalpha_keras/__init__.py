"""L_α-GANs and (α_D, α_G)-GANs for Keras 3.

Subpackages load on first use, so that the commands can answer `--help` or refuse a flag
without waiting for TensorFlow.
"""

import importlib
import os
import platform
from types import ModuleType
from typing import TYPE_CHECKING, Any

import wrapt

from lalpha_keras import devices, messages

if TYPE_CHECKING:
    from lalpha_keras import (
        callbacks,
        datasets,
        league,
        losses,
        metrics,
        networks,
        penalties,
        reports,
        runs,
        sweeps,
        theory,
    )
    from lalpha_keras.engine.muon import Muon
    from lalpha_keras.errors import InputError
    from lalpha_keras.gan import LAlphaGAN

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "LAlphaGAN",
    "Muon",
    "callbacks",
    "datasets",
    "league",
    "losses",
    "metrics",
    "networks",
    "penalties",
    "reports",
    "runs",
    "sweeps",
    "theory",
]
_HOME_OF_CLASS = {"InputError": "errors", "LAlphaGAN": "gan", "Muon": "engine.muon"}

# TensorFlow reads this when it is imported, and leaves oneDNN off on many x86 processors
# where it is much faster.
if platform.machine().lower() in ("x86_64", "amd64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

devices.prepare()
messages.show()


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = importlib.import_module(f"{__name__}.{_HOME_OF_CLASS.get(name, name)}")
    return getattr(module, name) if name in _HOME_OF_CLASS else module


def __dir__() -> list[str]:
    return __all__


@wrapt.when_imported("keras")
def _register_with_keras(keras: ModuleType) -> None:
    """Let `keras.saving.load_model` find our classes, whichever is imported first.

    This can run inside the `import keras` of a subpackage's `__init__`. So those begin with
    that import, and modules import names from the module that defines them.
    """
    name = "gan.model" if keras.backend.backend() == "tensorflow" else "losses.objectives"
    for module in name, "engine.muon":
        importlib.import_module(f"{__name__}.{module}")
