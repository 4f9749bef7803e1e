"""Transform tiles one axis after the other, straight from the image and back into it.

Where a tile's matrix is the product of one for its rows and one for its columns, this takes a
third of the time of cutting windows out and multiplying them by the whole matrix.
"""

import dataclasses

import numpy as np
import tensorflow as tf

from lalpha_keras.internals import optimization_barrier
from lalpha_keras.kernels import autodiff
from lalpha_keras.losses.cpe import widened


@dataclasses.dataclass(frozen=True)
class Band:
    """A matrix that slides along the pixels of a tensor (group, batch, pixels, other, channels).

    Its results are (group, products, batch, tiles, other, phases, channels). XLA makes a single
    loop of either direction, but only as long as no slice or padding is used twice.

    Attributes:
        matrix: Has a row for each product, and a column for each place of a window.
        pixels: The pixel of each (place, tile, phase). Those outside the image are zeros.
        step: The pixels from one tile to the next.
        length: The pixels that the image has.
    """

    matrix: np.ndarray
    pixels: np.ndarray
    step: int
    length: int

    def cut(self, x: tf.Tensor) -> tf.Tensor:
        """Return the products' factors."""
        count = self.pixels.shape[1]

        def of_each_tile(first: int) -> tf.Tensor:
            before = min(max(-(first // self.step), 0), count)
            start, stop = (max(first + tile * self.step, 0) for tile in (before, count))
            inside = x[:, None, :, start : stop : self.step, :, None]
            return padded(inside, 3, before, count - before - inside.shape[3])

        return sum(
            column.reshape(-1, 1, 1, 1, 1, 1) * tf.concat(list(map(of_each_tile, phases)), 5)
            for column, phases in zip(self.matrix.T, self.pixels[:, 0].tolist(), strict=True)
        )

    def paste(self, y: tf.Tensor) -> tf.Tensor:
        """Apply the transpose of `cut`."""
        places, _, phases = self.pixels.shape
        size, lead = self.step // phases, -int(self.pixels[0, 0, 0])
        # A window reaches into so many tiles, and its first place begins the first of them.
        reach = -(-places // size)
        parts = np.split(np.pad(self.matrix, [(0, 0), (0, reach * size - places)]), reach, 1)
        y = tf.transpose(y, [0, 1, 2, 3, 5, 4, 6])[:, :, :, :, None]
        x = 0
        for k, part in enumerate(parts):
            terms = (row.reshape(-1, 1, 1, 1) * y[:, p] for p, row in enumerate(part) if row.any())
            x += padded(sum(terms), 2, k, reach - 1 - k)
        x = tf.reshape(x, [*y.shape[0:3:2], -1, *y.shape[-2:]])
        x = padded(x, 2, max(-lead, 0), max(self.length + lead - x.shape[2], 0))
        return x[:, :, max(lead, 0) : max(lead, 0) + self.length]


class Bands:
    """Does what `windows.Mixed` does, with a `Band` for the rows and one for the columns."""

    def __init__(self, rows: Band, columns: Band) -> None:
        self._rows, self._columns = rows, columns
        cut, paste = (autodiff.unfused(autodiff.compiled(x)) for x in (self._cut, self._paste))
        self._pair = cut, paste

    def cut(self, images: tf.Tensor) -> tf.Tensor:
        """Return the factors, as (products, batch * tiles, phases * channels)."""
        return autodiff.linear(*self._pair)(images)

    def paste(self, products: tf.Tensor) -> tf.Tensor:
        """Apply the transpose of `cut`."""
        return autodiff.linear(*self._pair[::-1])(products)

    def _cut(self, images: tf.Tensor) -> tf.Tensor:
        batch, height, width, channels = images.shape
        x = self._columns.cut(tf.reshape(widened(images), [1, -1, width, 1, channels]))
        _, across, _, tiles, *_ = x.shape
        x = self._rows.cut(tf.reshape(optimization_barrier(x), [across, batch, height, tiles, -1]))
        shape = [across * x.shape[1], batch * x.shape[3] * tiles, -1]
        # Merged with the reshape, the innermost loop would span phases, and take thrice as long.
        return tf.reshape(optimization_barrier(tf.cast(x, images.dtype)), shape)

    def _paste(self, products: tf.Tensor) -> tf.Tensor:
        (down, rows, phases), (across, columns, more) = (
            (len(band.matrix), *band.pixels.shape[1:]) for band in (self._rows, self._columns)
        )
        channels = products.shape[-1] // phases // more
        shape = [across, down, -1, rows, columns, phases, more * channels]
        x = optimization_barrier(self._rows.paste(tf.reshape(widened(products), shape)))
        x = self._columns.paste(tf.reshape(x, [1, across, -1, columns, 1, more, channels]))
        shape = [-1, self._rows.length, self._columns.length, channels]
        return tf.cast(tf.reshape(x, shape), products.dtype)


def padded(x: tf.Tensor, axis: int, before: int, after: int) -> tf.Tensor:
    """Return a tensor with so many zeros at either end of an axis."""
    return tf.pad(x, [(before, after) if i == axis else (0, 0) for i in range(x.shape.rank)])
