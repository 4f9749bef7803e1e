"""A 3x3 convolution of images whose pixels are first repeated 2x2 times.

The four copies of a pixel have the same product with a tap. So the small images are multiplied by
the nine taps, a quarter of the products, and each result is added to the four pixels that need it.
"""

import functools

import numpy as np
import tensorflow as tf

from lalpha_keras.kernels.bands import Band, Bands
from lalpha_keras.kernels.geometry import Axis

# For each tap of pixel i, which of the large image's pixels 2i - 1 to 2i + 2 read it.
_READERS = np.array([[0, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 0]], float)


def convolve(small: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Return the large images, with the padding that Keras calls "same"."""
    inputs, outputs = kernel.shape[2:]
    taps = tf.reshape(tf.transpose(kernel, [2, 1, 0, 3]), [inputs, -1])
    products = tf.reshape(tf.reshape(small, [-1, inputs]) @ taps, [-1, 9, outputs])
    return _bands(*small.shape[:3], outputs).paste(products)


class _ByPixel(Bands):
    """Has its factors as (batch * tiles, products, channels), as one matrix product leaves them."""

    def _cut(self, images: tf.Tensor) -> tf.Tensor:
        return tf.transpose(super()._cut(images), [1, 0, 2])

    def _paste(self, products: tf.Tensor) -> tf.Tensor:
        return super()._paste(tf.transpose(products, [1, 0, 2]))


@functools.cache
def _bands(batch: int, height: int, width: int, channels: int) -> Bands:
    """Return one for each shape, since TensorFlow warns of a function that is traced for many."""
    axes = (Axis(2 * side, side, kernel=4, stride=2, padding=1) for side in (height, width))
    return _ByPixel(*(Band(_READERS, x.patch_pixels()[..., None], 2, x.fine) for x in axes))
