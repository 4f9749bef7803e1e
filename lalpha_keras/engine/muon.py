"""Muon (Jordan et al., 2024), for convolutions too: Keras's own gives their kernels to Adam."""

from typing import Any

import keras
from keras import ops

from lalpha_keras import internals

_LEAST_COLUMNS = 8
# A round of this polynomial multiplies small singular values by 3.4, and keeps large ones near 1.
_POLYNOMIAL, _ROUNDS = (3.4445, -4.7750, 2.0315), 4


@keras.saving.register_keras_serializable("lalpha_keras")
class Muon(keras.optimizers.Adam):
    """Moves each kernel about equally far in all directions, by an orthogonalised gradient.

    Under Adam a few directions outgrow the others, and a generator's samples lose variety. A
    kernel counts as a matrix whose columns are its last axis, and its elements move by about the
    learning rate, as under Adam. Vectors, and kernels with under 8 columns, are left to Adam.

    Args:
        *args: Those of Adam.
        momentum: The decay of the sum of gradients that is orthogonalised.
        **kwargs: Those of Adam.
    """

    def __init__(self, *args: Any, momentum: float = 0.5, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.momentum = momentum

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        """Update one weight."""
        if len(variable.shape) < 2 or variable.shape[-1] < _LEAST_COLUMNS:
            super().update_step(gradient, variable, learning_rate)
            return
        stored, _ = internals.adam_moments(self, variable)
        self.assign(stored, total := self.momentum * stored + ops.cast(gradient, variable.dtype))
        matrix = ops.reshape(total, (-1, variable.shape[-1]))
        size = ops.cast(learning_rate, variable.dtype) * max(matrix.shape) ** 0.5
        self.assign_sub(variable, ops.reshape(size * orthogonalised(matrix), variable.shape))

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return super().get_config() | {"momentum": self.momentum}


def orthogonalised(matrix: Any) -> Any:
    """Return the matrix with its singular values near 1, but for those below 1/200 of the largest.

    The rounds of Newton and Schulz run on its Gram matrix, which is the smaller by far.
    """
    is_tall = matrix.shape[0] > matrix.shape[1]
    matrix = matrix / (ops.norm(matrix) + 1e-12)
    gram = ops.einsum("ki,kj->ij" if is_tall else "ik,jk->ij", matrix, matrix)
    scale, identity = ops.norm(gram) + 1e-7, ops.eye(gram.shape[0], dtype=gram.dtype)
    gram, product = gram / scale, identity * ops.rsqrt(scale)
    a, b, c = _POLYNOMIAL
    for _ in range(_ROUNDS):
        factor = a * identity + b * gram + c * (gram @ gram)
        gram, product = factor @ gram @ factor, factor @ product
    return matrix @ product if is_tall else product @ matrix
