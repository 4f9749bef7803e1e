"""Precision and recall (Kynkäänniemi et al., 2019), from nearest neighbours among features."""

from collections.abc import Iterator

import numpy as np

NEIGHBOURS = 3
_BLOCK_VALUES = 2**23


def squared_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distance between each row and each column."""
    distances = (-2 * rows) @ columns.T
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", columns, columns)
    return np.maximum(distances, 0, out=distances)


class PrecisionRecall:
    """The scores against fixed real features.

    Each example has a ball that reaches its third nearest neighbour in its own set. Precision
    is the share of generated examples in a real ball, and recall of real ones in a generated ball.
    """

    def __init__(self, real: np.ndarray) -> None:
        # Tight clusters of points need float64's digits; many features need float32's speed.
        self._dtype = "float64" if real.shape[1] < 64 else "float32"
        self._centre = real.mean(axis=0)
        self._real = (real - self._centre).astype(self._dtype)
        self._radii = _squared_radii(self._real)

    def __call__(self, fake: np.ndarray) -> dict[str, float]:
        """Return both scores of generated features."""
        fake = (fake - self._centre).astype(self._dtype)
        radii, precise, recalled = _squared_radii(fake), 0, np.zeros(len(self._real), bool)
        for rows, distances in _blocks(fake, self._real):
            precise += int((distances <= self._radii).any(axis=1).sum())
            recalled |= (distances <= radii[rows, None]).any(axis=0)
        return {"precision": precise / len(fake), "recall": float(recalled.mean())}


def _squared_radii(points: np.ndarray) -> np.ndarray:
    k = min(NEIGHBOURS, len(points) - 1)  # The nearest of all is the point itself.
    return np.concatenate([np.partition(x, k)[:, k].copy() for _, x in _blocks(points, points)])


def _blocks(rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    size = max(1, _BLOCK_VALUES // len(columns))
    for start in range(0, len(rows), size):
        yield slice(start, start + size), squared_distances(rows[start : start + size], columns)
