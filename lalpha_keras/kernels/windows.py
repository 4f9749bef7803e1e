"""Cut images into overlapping windows and paste them back, each in one pass over memory."""

import numpy as np
import tensorflow as tf

from lalpha_keras.kernels import autodiff


class Windows:
    """A linear map from images to windows (`cut`) and its transpose (`paste`).

    Images are (batch, height, width, channels). Windows are (places, batch * tiles,
    phases * channels), so that one matrix product can mix either places or channels.
    Both are at heart a table with a row of channels for each pixel, and the map copies rows.

    Args:
        rows: The image row of each (place, tile, phase) along that axis. Rows outside
            the image are zero padding.
        columns: The same for columns.
        size: The images' height and width.
    """

    def __init__(self, rows: np.ndarray, columns: np.ndarray, size: tuple[int, int]) -> None:
        self._size = height, width = size
        row, column = rows[:, None, :, None, :, None], columns[None, :, None, :, None, :]
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        self._places, _, self._phases = np.multiply(rows.shape, columns.shape).tolist()
        self._pixels = np.where(inside, row * width + column, -1).reshape(self._places, 1, -1)
        # Merged with a reshape, these would copy number by number instead of row by row.
        self._copy, self._add = (
            autodiff.unfused(autodiff.compiled(move)) for move in (self._copy_rows, self._add_rows)
        )

    def cut(self, images: tf.Tensor) -> tf.Tensor:
        """Return the images' windows."""
        channels = images.shape[-1]
        table = autodiff.linear(self._copy, self._add)(tf.reshape(images, [-1, channels]))
        return tf.reshape(table, [self._places, -1, self._phases * channels])

    def paste(self, windows: tf.Tensor) -> tf.Tensor:
        """Return the images that are the sum of the windows, each in its place."""
        channels = windows.shape[-1] // self._phases
        table = autodiff.linear(self._add, self._copy)(tf.reshape(windows, [-1, channels]))
        return tf.reshape(table, [-1, *self._size, channels])

    def _copy_rows(self, table: tf.Tensor) -> tf.Tensor:
        area = int(np.prod(self._size))
        return _take(table, self._pixels, table.shape[0] // area, area)

    def _add_rows(self, table: tf.Tensor) -> tf.Tensor:
        # Each pixel fetches its copies and adds them, which is far faster than scattering.
        batch, slots = table.shape[0] // self._pixels.size, self._pixels.shape[-1]
        copies = self._copies()
        rows = np.where(copies >= 0, copies // slots * slots * batch + copies % slots, -1)
        return sum(_take(table, copy, batch, slots) for copy in rows)

    def _copies(self) -> np.ndarray:
        """Return where each pixel's first, second, ... copy is in one image's windows, or -1."""
        pixels = self._pixels.ravel()
        order = np.argsort(pixels, kind="stable")[np.sum(pixels < 0) :]
        rank = np.arange(len(order)) - np.searchsorted(pixels[order], pixels[order])
        copies = np.full((rank.max() + 1, np.prod(self._size)), -1)
        copies[rank, pixels[order]] = order
        return copies


class Mixed:
    """`Windows` whose places a constant matrix then turns into the factors of products."""

    def __init__(self, windows: Windows, matrix: np.ndarray) -> None:
        self._windows, self._matrix = windows, matrix

    def cut(self, images: tf.Tensor) -> tf.Tensor:
        """Return the factors, as (products, batch * tiles, phases * channels)."""
        return mix(self._matrix, self._windows.cut(images))

    def paste(self, products: tf.Tensor) -> tf.Tensor:
        """Apply the transpose of `cut`."""
        return self._windows.paste(mix(self._matrix.T, products))


def mix(matrix: np.ndarray, stack: tf.Tensor) -> tf.Tensor:
    """Multiply a three-dimensional tensor by a constant matrix, along its first axis."""
    # The gradient gets its own transposed constant, which oneDNN multiplies by faster.
    forward, backward = (tf.constant(m, stack.dtype).__matmul__ for m in (matrix, matrix.T))
    mixed = autodiff.linear(forward, backward)(tf.reshape(stack, [matrix.shape[1], -1]))
    return tf.reshape(mixed, [len(matrix), -1, stack.shape[-1]])


def _take(table: tf.Tensor, rows: np.ndarray, batch: int, step: int) -> tf.Tensor:
    """Return these rows (zeros for -1) for each image, each image's being `step` further on."""
    offsets = tf.range(batch)[:, None] * step
    indices = tf.reshape(tf.where(rows >= 0, offsets + rows.astype("int32"), -1), [-1])
    if (rows >= 0).all():
        return tf.gather(table, indices)
    return tf.where(indices[:, None] >= 0, tf.gather(table, tf.maximum(indices, 0)), 0)
