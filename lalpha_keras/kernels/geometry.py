"""Which pixels and kernel elements meet in a convolution, one axis at a time. NumPy only."""

import dataclasses

import numpy as np

from lalpha_keras.kernels import winograd


@dataclasses.dataclass(frozen=True)
class Axis:
    """One axis of coarse[i] = sum over t of kernel[t] * fine[stride * i + t - padding]."""

    fine: int
    coarse: int
    kernel: int
    stride: int
    padding: int

    @classmethod
    def as_in_keras(cls, fine: int, coarse: int, kernel: int, stride: int) -> Axis:
        """Return the axis with half of the padding that it needs in front, rounded down."""
        overhang = max((coarse - 1) * stride + kernel - fine, 0)
        return cls(fine, coarse, kernel, stride, overhang // 2)

    def patch_pixels(self) -> np.ndarray:
        """Return the fine pixel that each (kernel element, coarse pixel) meets."""
        element, output = np.ix_(range(self.kernel), range(self.coarse))
        return output * self.stride + element - self.padding

    def mirrored(self) -> Axis:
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
    def tile(self) -> winograd.Tile:
        """The convolution within a tile."""
        axis, skipped = self.axis, self.axis.padding + self.lead
        taps = -(-(self.lead + axis.kernel) // axis.stride)
        window = range(self.size + taps - 1)
        if self.count == 1:  # The padding is then always in the same places.
            window = window[skipped // axis.stride : -(-(skipped + axis.fine) // axis.stride)]
        return winograd.Tile(self.size, taps, window)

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
