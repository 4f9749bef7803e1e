"""Keep a batch of one away from the stock convolution.

For that size alone, TensorFlow 2.22 asks oneDNN for a layout of the kernel that only its reference
code takes, which is some 300 times as slow.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


def with_company(function: Callable[..., Any], *batches: tf.Tensor | None) -> Any:
    """Return `function(*batches)`, where a lone example goes through beside a copy of itself."""
    count = keras.ops.shape(batches[0])[0]
    if isinstance(count, int) and count != 1:
        return function(*batches)
    copies = 2 if isinstance(count, int) else 1 + tf.cast(count == 1, tf.int32)
    outputs = function(
        *(x if x is None else tf.tile(x, [copies, *[1] * (x.shape.rank - 1)]) for x in batches)
    )
    return tf.nest.map_structure(lambda y: y[: keras.ops.shape(y)[0] // copies], outputs)
