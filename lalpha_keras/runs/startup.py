"""Import TensorFlow, quietly and set up so that a seed fixes a run."""

import os
from pathlib import Path


def thread_limits(threads: int | None) -> dict[str, str]:
    """Return the environment under which TensorFlow and BLAS start with so many threads."""
    names = "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"
    return dict.fromkeys((*names, "OPENBLAS_NUM_THREADS"), str(threads)) if threads else {}


def load_tensorflow() -> None:
    """Import it. It logs a few lines before it reads `TF_CPP_MIN_LOG_LEVEL`; apply that to them."""
    standard_error = os.dup(2)
    try:
        if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "0") != "0":
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
    if tf.config.list_physical_devices("GPU"):
        # `enable_op_determinism` would do, but then Keras refuses to use XLA.
        os.environ.setdefault("XLA_FLAGS", "--xla_gpu_deterministic_ops=true")
        os.environ.setdefault("TF_CUDNN_DETERMINISTIC", "1")
