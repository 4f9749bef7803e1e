"""Convolutions and transposed convolutions as matrix products.

Both relate a *fine* image to a *coarse* one through a kernel of shape (height, width,
fine channels, coarse channels), which is how Keras stores either. A convolution goes
`down` from fine to coarse. A transposed convolution goes `up`, by the transpose of each
step in reverse order. All steps are linear, so autodiff supplies every derivative.
"""

import functools

import numpy as np
import tensorflow as tf

from lalpha_keras.kernels import winograd
from lalpha_keras.kernels.bands import Band, Bands
from lalpha_keras.kernels.geometry import Axis, Tiling
from lalpha_keras.kernels.windows import Mixed, Windows, mix


class Winograd:
    """Transform the tiles and the kernel, multiply, and transform back: see `winograd`."""

    def __init__(self, rows: Tiling, columns: Tiling) -> None:
        down, across = rows.axis, columns.axis
        outputs, taps, window = winograd.transforms(rows.tile, columns.tile)
        self._fine: Bands | Mixed
        self._coarse: Bands | Mixed
        if rows.tile.is_real and columns.tile.is_real:
            self._fine, self._coarse = map(Bands, bands(rows), bands(columns), strict=True)
        else:
            fine = rows.fine_pixels(), columns.fine_pixels(), (down.fine, across.fine)
            coarse = rows.coarse_pixels(), columns.coarse_pixels(), (down.coarse, across.coarse)
            self._fine, self._coarse = (
                Mixed(Windows(*fine), window),
                Mixed(Windows(*coarse), outputs),
            )
        self._products = len(taps)
        split = np.einsum("dpk,DPK->dDpPkK", rows.split_kernel(), columns.split_kernel())
        self._taps = (taps @ split.reshape(taps.shape[1], -1)).reshape(
            -1, down.kernel * across.kernel
        )

    def down(self, fine: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Convolve, by a kernel as it is or `transformed`."""
        return self._coarse.paste(self._fine.cut(fine) @ self.transformed(kernel))

    def up(self, coarse: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Apply the transposed convolution."""
        factors = self._coarse.cut(coarse), self.transformed(kernel)
        return self._fine.paste(tf.matmul(*factors, transpose_b=True))

    def transformed(self, kernel: tf.Tensor) -> tf.Tensor:
        """Return the kernel's matrix for each product, unless it is that already."""
        if kernel.shape.rank == 3:
            return kernel
        matrices = mix(self._taps, tf.reshape(kernel, [-1, *kernel.shape[2:]]))
        return tf.reshape(matrices, [self._products, -1, kernel.shape[-1]])


class Patches:
    """One matrix product with the fine image's patches, for when it has few channels."""

    def __init__(self, rows: Axis, columns: Axis) -> None:
        down, across = (axis.patch_pixels().T[None] for axis in (rows, columns))
        self._patches = Windows(down, across, (rows.fine, columns.fine))
        self._coarse_size = rows.coarse, columns.coarse

    def down(self, fine: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Convolve."""
        channels = kernel.shape[-1]
        coarse = tf.squeeze(self._patches.cut(fine), 0) @ tf.reshape(kernel, [-1, channels])
        return tf.reshape(coarse, [-1, *self._coarse_size, channels])

    def up(self, coarse: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Apply the transposed convolution."""
        flat = [tf.reshape(x, [-1, kernel.shape[-1]]) for x in (coarse, kernel)]
        return self._patches.paste(tf.expand_dims(tf.matmul(*flat, transpose_b=True), 0))


patches_for = functools.cache(Patches)  # So that each is compiled once.


class BatchLast:
    """`Patches` with the batch as the innermost axis, for when both sides have few channels.

    The batch then fills the vector registers that the channels cannot.
    """

    def __init__(self, rows: Axis, columns: Axis) -> None:
        down, across = (axis.patch_pixels()[..., None] for axis in (rows, columns))
        self._patches = Windows(down, across, (rows.fine, columns.fine))
        self._coarse_size = rows.coarse, columns.coarse

    def down(self, fine: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Convolve."""
        matrix = tf.reshape(kernel, [-1, kernel.shape[-1]])
        patches = tf.reshape(self._patches.cut(_swap(fine)), [matrix.shape[0], -1])
        coarse = tf.matmul(matrix, patches, transpose_a=True)
        return _swap(tf.reshape(coarse, [-1, *self._coarse_size, fine.shape[0]]))

    def up(self, coarse: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Apply the transposed convolution."""
        height, width, _, channels = kernel.shape
        patches = tf.reshape(kernel, [-1, channels]) @ tf.reshape(_swap(coarse), [channels, -1])
        return _swap(
            self._patches.paste(tf.reshape(patches, [height * width, -1, coarse.shape[0]]))
        )


def mirrored(kernel: tf.Tensor) -> tf.Tensor:
    """Return the kernel whose transposed convolution, at stride 1, is this one's convolution."""
    return tf.transpose(tf.reverse(kernel, [0, 1]), [0, 1, 3, 2])


def _swap(images: tf.Tensor) -> tf.Tensor:
    """Exchange the batch and the channels."""
    return tf.transpose(images, [3, 1, 2, 0])


def bands(tiling: Tiling) -> tuple[Band, Band]:
    """Return an axis's transforms of the fine and of the coarse image."""
    (outputs, _, window), axis = winograd.transforms(tiling.tile), tiling.axis
    return (
        Band(window, tiling.fine_pixels(), tiling.size * axis.stride, axis.fine),
        Band(outputs, tiling.coarse_pixels(), tiling.size, axis.coarse),
    )
