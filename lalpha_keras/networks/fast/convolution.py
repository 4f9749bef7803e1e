"""Convolutions and transposed convolutions as matrix products.

Both relate a *fine* image to a *coarse* one through a kernel of shape (height, width,
fine channels, coarse channels), which is how Keras stores either. A convolution goes
`down` from fine to coarse. A transposed convolution goes `up`, by the transpose of each
step in reverse order. All steps are linear, so autodiff supplies every derivative.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from lalpha_keras.networks.fast import bilinear
from lalpha_keras.networks.fast.windows import Windows

# Writing a number to memory and reading it back takes about as long as this many
# multiplications. It is a constant, not a measurement, so that runs repeat exactly.
_MEMORY_COST = 30
# Stock kernels fill vector registers with channels, and waste them on fewer than this.
_THIN_CHANNELS = 4
_LARGEST_TILE = 8


@dataclasses.dataclass(frozen=True)
class Axis:
    """One axis of coarse[i] = sum over t of kernel[t] * fine[stride * i + t - padding]."""

    fine: int
    coarse: int
    kernel: int
    stride: int
    padding: int

    def mirrored(self) -> "Axis":
        """At stride 1, return the axis with its sides swapped and its kernel reversed."""
        return Axis(self.coarse, self.fine, self.kernel, 1, self.kernel - 1 - self.padding)


@dataclasses.dataclass(frozen=True)
class Tiling:
    """An axis cut into tiles of `size` coarse pixels, each a stride-1 convolution.

    Every `stride` fine pixels become the *phases* of one place, and act as further
    channels. The kernel is split likewise, after `lead` zeros.
    """

    axis: Axis
    size: int
    lead: int

    @property
    def count(self) -> int:
        """The number of tiles."""
        return -(-self.axis.coarse // self.size)

    @property
    def tile(self) -> bilinear.Tile:
        """The convolution within a tile."""
        axis, skipped = self.axis, self.axis.padding + self.lead
        taps = -(-(self.lead + axis.kernel) // axis.stride)
        window = range(self.size + taps - 1)
        if self.count == 1:  # The padding is then always in the same places.
            window = window[skipped // axis.stride : -(-(skipped + axis.fine) // axis.stride)]
        return bilinear.Tile(self.size, taps, window)

    def fine_pixels(self) -> np.ndarray:
        """Return the fine pixel of each (place, tile, phase)."""
        axis = self.axis
        place, tile, phase = np.ix_(self.tile.window, range(self.count), range(axis.stride))
        return (tile * self.size + place) * axis.stride + phase - axis.padding - self.lead

    def coarse_pixels(self) -> np.ndarray:
        """Return the coarse pixel of each (place, tile, phase); there is one phase."""
        return np.arange(self.count * self.size).reshape(self.count, self.size).T[..., None]

    def split_kernel(self) -> np.ndarray:
        """Return 1 where a (tap, phase) is an element of the kernel, else 0."""
        axis = self.axis
        tap, phase, element = np.ix_(range(self.tile.taps), range(axis.stride), range(axis.kernel))
        return (tap * axis.stride + phase - self.lead == element).astype(float)


class Bilinear:
    """Transform the tiles and the kernel, multiply, and transform back: see `bilinear`."""

    def __init__(self, rows: Tiling, columns: Tiling) -> None:
        down, across = rows.axis, columns.axis
        self._fine = Windows(rows.fine_pixels(), columns.fine_pixels(), (down.fine, across.fine))
        self._coarse = Windows(
            rows.coarse_pixels(), columns.coarse_pixels(), (down.coarse, across.coarse)
        )
        self._outputs, taps, self._window = bilinear.transforms(rows.tile, columns.tile)
        split = np.einsum("dpk,DPK->dDpPkK", rows.split_kernel(), columns.split_kernel())
        self._taps = (taps @ split.reshape(taps.shape[1], -1)).reshape(
            -1, down.kernel * across.kernel
        )

    def down(self, fine: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Convolve."""
        products = _mix(self._window, self._fine.cut(fine)) @ self._transform(kernel)
        return self._coarse.paste(_mix(self._outputs.T, products))

    def up(self, coarse: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        """Apply the transposed convolution."""
        values = _mix(self._outputs, self._coarse.cut(coarse))
        products = tf.matmul(values, self._transform(kernel), transpose_b=True)
        return self._fine.paste(_mix(self._window.T, products))

    def _transform(self, kernel: tf.Tensor) -> tf.Tensor:
        transformed = _mix(self._taps, tf.reshape(kernel, [-1, *kernel.shape[2:]]))
        return tf.reshape(transformed, [len(self._window), -1, kernel.shape[-1]])


class Patches:
    """One matrix product with the fine image's patches, for when it has few channels."""

    def __init__(self, rows: Axis, columns: Axis) -> None:
        def pixels(axis: Axis) -> np.ndarray:
            _, output, element = np.ix_(range(1), range(axis.coarse), range(axis.kernel))
            return output * axis.stride + element - axis.padding

        self._patches = Windows(pixels(rows), pixels(columns), (rows.fine, columns.fine))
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


@functools.cache
def choose(
    rows: Axis, columns: Axis, fine_channels: int, coarse_channels: int, batch: int
) -> Bilinear | Patches | None:
    """Return the cheapest way to do this convolution, or None if that is the stock kernel."""
    if fine_channels <= _THIN_CHANNELS:
        return Patches(rows, columns)
    channel_pairs, elements = fine_channels * coarse_channels, rows.kernel * columns.kernel
    phases = rows.stride * columns.stride

    def cost(tilings: tuple[Tiling, Tiling]) -> float:
        down, across = (tiling.tile for tiling in tilings)
        products, tiles = bilinear.product_count(down, across), tilings[0].count * tilings[1].count

        def transform(places: int) -> float:
            return places * products + (places + products) * _MEMORY_COST

        per_tile = (
            products * phases * channel_pairs
            + transform(len(down.window) * len(across.window)) * phases * fine_channels * 2 / 3
            + transform(down.outputs * across.outputs) * coarse_channels * 2 / 3
        )
        return batch * tiles * per_tile + products * phases * channel_pairs * (
            elements + _MEMORY_COST
        )

    best = min(itertools.product(_tilings(rows), _tilings(columns)), key=cost)
    stock_cost = batch * rows.coarse * columns.coarse * elements * channel_pairs
    return Bilinear(*best) if cost(best) < stock_cost else None


def _tilings(axis: Axis) -> Iterator[Tiling]:
    for size in range(1, min(axis.coarse, _LARGEST_TILE) + 1):
        for lead in range(axis.stride):
            yield Tiling(axis, size, lead)


def _mix(matrix: np.ndarray, stack: tf.Tensor) -> tf.Tensor:
    """Multiply a three-dimensional tensor by a constant matrix, along its first axis."""
    mixed = tf.constant(matrix, stack.dtype) @ tf.reshape(stack, [matrix.shape[1], -1])
    return tf.reshape(mixed, [len(matrix), -1, stack.shape[-1]])
