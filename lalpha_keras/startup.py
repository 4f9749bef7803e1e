"""Import TensorFlow quietly, and with so many threads."""

import gc
import os
from pathlib import Path
from typing import Any


def thread_limits(threads: int | None) -> dict[str, str]:
    """Return the environment under which TensorFlow and BLAS start with so many threads."""
    names = "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"
    return dict.fromkeys((*names, "OPENBLAS_NUM_THREADS"), str(threads)) if threads else {}


def load_tensorflow() -> Any:
    """Return it. It logs a few lines before it reads `TF_CPP_MIN_LOG_LEVEL`; apply that to them."""
    standard_error, was_collecting = os.dup(2), gc.isenabled()
    gc.disable()  # Searching its new objects for garbage would take a fifth of the import's time.
    try:
        if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "0") != "0":
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
        if was_collecting:
            gc.enable()
    return tf
