"""The matrices that let a convolution use fewer multiplications. NumPy only.

Along one axis, a stride-1 convolution of a window x with taps w is

    y[i] = sum over d of w[d] x[i + d].

The index i + d is how powers add when two polynomials are multiplied, and a product of
polynomials is fixed by its values at a few points. So there are matrices with

    y = outputs.T @ ((window @ x) * (taps @ w)),

where `outputs` and `taps` evaluate a polynomial at those points and `window`
interpolates. Only the middle product mixes channels, and it has one term for each point
instead of one for each pair (i, d): 121 instead of 1,225 for 5x5 taps on 7x7 pixels.
"""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

# A real point costs one multiplication (Toom-Cook, Winograd), but more than these six
# lose too many digits in float32. Longer windows use roots of unity (Fourier), which
# lose none and cost three multiplications for each conjugate pair.
_REAL_POINTS = (0, np.inf, 1, -1, 0.5, -2)


@dataclasses.dataclass(frozen=True)
class Tile:
    """One axis of a tile of a stride-1 convolution.

    Attributes:
        outputs: How many outputs it has.
        taps: How many taps the kernel has.
        window: The values of i + d at which x can be other than padding.
    """

    outputs: int
    taps: int
    window: range

    @property
    def points(self) -> np.ndarray:
        """The points at which to evaluate."""
        length = self.outputs + self.taps - 1
        if length <= len(_REAL_POINTS):
            return np.array(_REAL_POINTS[:length])
        # Powers of a root of unity wrap around, which is harmless where they meet padding.
        count = max(self.window.stop, length - self.window.start)
        return np.exp(2j * np.pi * np.arange(count) / count)

    @property
    def is_real(self) -> bool:
        """Whether all points are real, so that this axis can be transformed on its own."""
        return np.isrealobj(self.points)

    def powers(self, count: int) -> np.ndarray:
        """Return the matrix that evaluates `count` coefficients at each point."""
        infinite = np.isinf(self.points)
        powers = np.vander(np.where(infinite, 0, self.points), count, increasing=True)
        # The value "at infinity" is the leading coefficient.
        return np.where(infinite[:, None], powers[:, ::-1], powers)


class Transforms(NamedTuple):
    """Three matrices with a row for each product, column by column, and pixels in reading order."""

    outputs: np.ndarray
    taps: np.ndarray
    window: np.ndarray


def product_count(rows: Tile, columns: Tile) -> int:
    """Return how many products a two-dimensional tile takes."""
    real, paired = _classify_points(rows, columns)
    return int(real.sum() + 3 * paired.sum())


_ONE_PIXEL = Tile(1, 1, range(1))


@functools.cache
def transforms(rows: Tile, columns: Tile = _ONE_PIXEL) -> Transforms:
    """Return the matrices for a two-dimensional tile, or for one axis."""
    real, paired = _classify_points(rows, columns)

    def evaluate(height: int, width: int) -> np.ndarray:
        values = np.einsum("pi,qj->qpij", rows.powers(height), columns.powers(width))
        values = values.reshape(len(real), -1)
        re, im = values[paired].real, values[paired].imag
        # Gauss's trick: a complex product follows from the products of these three parts.
        return np.concatenate([values[real].real, re, im, re + im])

    outputs, taps = evaluate(rows.outputs, columns.outputs), evaluate(rows.taps, columns.taps)
    # Interpolation is whichever matrix makes the formula hold for every i and d.
    products = np.einsum("pi,pd->idp", outputs, taps).reshape(-1, len(taps))
    wanted = np.einsum("idj,IDJ->iIdDjJ", _meets(rows), _meets(columns))
    window = np.linalg.lstsq(products, wanted.reshape(len(products), -1))[0]
    return Transforms(outputs, taps, window.round(12))


def error_growth(rows: Tile, columns: Tile) -> float:
    """Return how many times larger rounding errors are than in a direct convolution."""
    outputs, taps, window = (np.square(x).sum(axis=1) for x in transforms(rows, columns))
    return float(np.sqrt(outputs * taps @ window / _meets(rows).sum() / _meets(columns).sum()))


def _meets(tile: Tile) -> np.ndarray:
    """Return 1 where output i and tap d meet place j of the window, else 0."""
    i, d, j = np.ix_(range(tile.outputs), range(tile.taps), tile.window)
    return (i + d == j).astype(float)


def _classify_points(rows: Tile, columns: Tile) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the grid's real points, and of one point of each conjugate pair."""
    down, across = np.meshgrid(rows.points.imag.round(9), columns.points.imag.round(9))
    side = np.ravel(np.where(down == 0, across, down))
    return side == 0, side > 0
