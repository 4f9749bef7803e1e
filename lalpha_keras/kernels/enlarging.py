"""A 3x3 convolution of images whose pixels are first repeated 2x2 times.

To repeat pixels is to put zeros between them, and then to sum each square of 2x2. The sums may as
well come after the convolution, which can then leave out the zeros, three products in four.
"""

import functools

import tensorflow as tf

from lalpha_keras.kernels import autodiff
from lalpha_keras.kernels.autodiff import Map
from lalpha_keras.kernels.convolution import mirrored, patches_for
from lalpha_keras.kernels.geometry import Axis
from lalpha_keras.losses.cpe import widened


def convolve(small: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Return the large images, with the padding that Keras calls "same"."""
    (batch, height, width, _), channels = small.shape, kernel.shape[-1]
    axes = (Axis(2 * side + 1, side, kernel=3, stride=2, padding=0) for side in (height, width))
    spread = patches_for(*axes).up(small, mirrored(kernel))
    lines = autodiff.linear(*_sums(channels))(tf.reshape(spread, [batch, 2 * height + 1, -1]))
    return tf.reshape(lines, [batch, 2 * height, -1, channels])


@functools.cache
def _sums(channels: int) -> tuple[Map, Map]:
    """Return the sums and their transpose, on lines of pixels."""
    ends = slice(1, None), slice(-1)
    sides = slice(channels, None), slice(-channels)

    def sums(lines: tf.Tensor) -> tf.Tensor:
        corners = (widened(lines[:, rows, columns]) for rows in ends for columns in sides)
        return tf.cast(sum(corners), lines.dtype)

    def transpose(lines: tf.Tensor) -> tf.Tensor:
        margins = ([(0, 0), (i, 1 - i), (j, channels - j)] for i in (0, 1) for j in (0, channels))
        return tf.cast(sum(widened(tf.pad(lines, x)) for x in margins), lines.dtype)

    return autodiff.compiled(sums), autodiff.compiled(transpose)
