"""Load the installed TF-GAN's scores.

`import tensorflow_gan` fails under Keras 3, because its `__init__` uses `tf.estimator`. The
module with the scores does not, so it is imported beneath empty parent packages, which are
removed again at once.
"""

import functools
import importlib
import importlib.util
import sys
import warnings
from types import ModuleType

_PARENTS = "tensorflow_gan", "tensorflow_gan.python", "tensorflow_gan.python.eval"


@functools.cache
def classifier_metrics() -> ModuleType:
    """Return `tensorflow_gan.python.eval.classifier_metrics`."""
    before = set(sys.modules)
    try:
        for name in _PARENTS:
            if name not in sys.modules and (spec := importlib.util.find_spec(name)):
                sys.modules[name] = importlib.util.module_from_spec(spec)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return importlib.import_module(f"{_PARENTS[-1]}.classifier_metrics")
    finally:
        for name in set(sys.modules) - before:
            if name.split(".")[0] == _PARENTS[0]:
                del sys.modules[name]
