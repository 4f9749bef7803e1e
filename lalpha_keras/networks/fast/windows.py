"""Cut images into overlapping windows and paste them back, each in one pass over memory."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from lalpha_keras.networks.fast import xla


class Windows:
    """A linear map from images to windows (`cut`) and its transpose (`paste`).

    Images are (batch, height, width, channels). Windows are (places, batch * tiles,
    phases * channels), so that one matrix product can mix either places or channels.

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
        self._places, self._tiles, self._phases = np.multiply(rows.shape, columns.shape).tolist()
        self._pixels = np.where(inside, row * width + column, -1).reshape(self._places, -1)
        cut, paste = xla.compiled(self._cut), xla.compiled(self._paste)
        self.cut = _linear(cut, transpose=paste)
        self.paste = _linear(paste, transpose=cut)

    def _cut(self, images: tf.Tensor) -> tf.Tensor:
        channels, pixels = images.shape[-1], self._pixels[:, None].astype("int32")
        starts = tf.range(images.shape[0])[:, None] * int(np.prod(self._size))
        windows = _take(tf.reshape(images, [-1, channels]), starts + pixels, pixels >= 0)
        return tf.reshape(windows, [self._places, -1, self._phases * channels])

    def _paste(self, windows: tf.Tensor) -> tf.Tensor:
        # Each pixel fetches its copies and adds them, which is far faster than scattering.
        channels, slots = windows.shape[-1] // self._phases, self._pixels.shape[1]
        batch = windows.shape[1] // self._tiles
        flat, starts = tf.reshape(windows, [-1, channels]), tf.range(batch)[:, None] * slots
        images = sum(
            _take(flat, starts + (copy // slots * slots * batch + copy % slots), copy >= 0)
            for copy in self._copies()
        )
        return tf.reshape(images, [-1, *self._size, channels])

    def _copies(self) -> np.ndarray:
        """Return where each pixel's first, second, ... copy is among the windows, or -1."""
        pixels = self._pixels.ravel()
        order = np.argsort(pixels, kind="stable")[np.sum(pixels < 0) :]
        rank = np.arange(len(order)) - np.searchsorted(pixels[order], pixels[order])
        copies = np.full((rank.max() + 1, np.prod(self._size)), -1, "int32")
        copies[rank, pixels[order]] = order
        return copies


def _take(table: tf.Tensor, rows: tf.Tensor, valid: np.ndarray) -> tf.Tensor:
    """Return those rows of the table, with zeros where they are not valid."""
    if valid.all():
        return tf.gather(table, rows)
    return tf.where(valid[..., None], tf.gather(table, tf.maximum(rows, 0)), 0)


def _linear(
    function: Callable[[tf.Tensor], tf.Tensor], transpose: Callable[[tf.Tensor], tf.Tensor]
) -> Callable[[tf.Tensor], tf.Tensor]:
    """Make a linear function differentiable to any order: its gradient is its transpose."""
    return tf.custom_gradient(lambda x: (function(x), _linear(transpose, function)))
