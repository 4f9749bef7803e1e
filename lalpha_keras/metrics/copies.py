"""The memorisation check: is a sample all but a copy of a training image?"""

import math

import numpy as np

from lalpha_keras import files, pictures
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.metrics.neighbours import squared_distances

SAMPLES, COPY_RATIO = 1000, 1 / 3
_SIDE, _SHOWN, _NEAREST = 32, 10, 4


class Nearest:
    """Each sample's nearest images in the whole training set, by pixels at up to 32x32.

    A sample counts as a copy if it is three times nearer to a training image than any
    different training image is. A copy that is shifted or mirrored is not found.
    """

    def __init__(self, real: Examples, fake: Examples) -> None:
        self._real, self._fake = real, fake
        samples = np.concatenate([_thumbnails(batch) for batch in fake.levels(100)])
        distances, self._indices = _search(real, samples, min(_NEAREST, real.count))
        matches = _take(real, self._indices[:, 0], small=True)
        spacing = _search(real, matches, 1, skip_equal=True)[0]
        self._ratios = np.sqrt(distances[:, 0] / spacing[:, 0])

    def share_of_copies(self) -> float:
        """Return the score, `memorisation`."""
        return float(np.mean(self._ratios < COPY_RATIO))

    def save_picture(self, path: files.PathLike) -> None:
        """Draw the most suspect samples in the top row, each above its nearest training images."""
        shown = np.argsort(self._ratios, kind="stable")[:_SHOWN]
        rows = _take(self._fake, shown), _take(self._real, self._indices[shown].T.ravel())
        pictures.save_grid(np.concatenate(rows), path, columns=len(shown))


def _thumbnails(images: np.ndarray) -> np.ndarray:
    """Return a row of averaged pixels for each image."""
    count, height, width, channels = images.shape
    down, across = math.ceil(height / _SIDE), math.ceil(width / _SIDE)
    cells = images[:, : height - height % down, : width - width % across]
    cells = cells.reshape(count, height // down, down, -1).sum(axis=2, dtype="float32")
    cells = cells.reshape(count, -1, across, channels).sum(axis=2)
    return cells.reshape(count, -1) / (255 * down * across) - 0.5


def _search(
    real: Examples, queries: np.ndarray, count: int, skip_equal: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the squared distances and the indices of each query's nearest training images."""
    best, indices = np.empty((len(queries), 0), "float32"), np.empty((len(queries), 0), int)
    size = max(16, 2**22 // math.prod(real.shape))
    for number, batch in enumerate(real.levels(size)):
        distances = squared_distances(queries, _thumbnails(batch))
        if skip_equal:  # Within half a gray level, which is above float32's rounding here.
            distances[distances < queries.shape[1] * (0.5 / 255) ** 2] = np.inf
        places = np.broadcast_to(number * size + np.arange(len(batch)), distances.shape)
        best, indices = np.hstack([best, distances]), np.hstack([indices, places])
        kept = np.argpartition(best, range(min(count, best.shape[1])))[:, :count]
        best, indices = (np.take_along_axis(x, kept, axis=1) for x in (best, indices))
    return best, indices


def _take(images: Examples, indices: np.ndarray, small: bool = False) -> np.ndarray:
    """Return these images, or their thumbnails."""
    wanted, places = np.unique(indices, return_inverse=True)
    found = (
        batch[wanted[wanted // 100 == number] % 100]
        for number, batch in enumerate(images.first(wanted[-1] + 1).levels(100))
    )
    return np.concatenate([_thumbnails(x) if small else x for x in found if len(x)])[places]
