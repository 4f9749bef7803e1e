"""Import TensorFlow, as late and as quietly as possible."""

import importlib
import os
from pathlib import Path


def load_tensorflow() -> None:
    """Import it. It logs a few lines before it reads `TF_CPP_MIN_LOG_LEVEL`; apply that to them."""
    standard_error = os.dup(2)
    try:
        if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "0") != "0":
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
        importlib.import_module("tensorflow")
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
