"""Find the real images that an image is most like, however it was shifted, mirrored or blurred.

The search narrows in three steps. A rough correlation goes through all the real images, a fine
one aligns the best of them, and a least-squares fit measures what the alignment leaves.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lalpha_keras import machine
from lalpha_keras.metrics import thumbnails
from lalpha_keras.metrics.examples import Examples

_SHORTLIST, _NEAR, _FAR, _DECOYS = 64, 12, 24, 4
_MIRROR_COST = 1.2  # Mirroring doubles the chance of a likeness, and few copies are mirrored.
_ITSELF = 0.3  # Of the far neighbour's distance.
_ROUGH_SIDE, _BLOCK = 6, 2048


class Matches(NamedTuple):
    """For each image, a row of real images from the nearest on.

    Attributes:
        ratios: Their distances, over how near the image comes to unrelated ones. That is the
            geometric mean of two distances that twins hardly shorten: to a far neighbour, and
            to the nearest once the image is upside down, and so a copy of none.
        indices: Their places among the real images.
    """

    ratios: np.ndarray
    indices: np.ndarray


@machine.on_one_thread
def search(real: Examples, images: Examples, are_real: bool = False) -> Matches:
    """Return each image's nearest real images, in flat memory and linear time.

    If the images `are_real`, each is kept from matching itself or a twin when upside down, as a
    fresh image could not.
    """
    upright = thumbnails.of(images)
    upside_down = upright[..., ::-1, :]
    views = [_rough(_windows(x)) for x in upright]
    views += [_rough(_windows(x)[:, ::2, ::2]) for x in upside_down]
    shortlists, decoys = np.split(_shortlists(real, views, _SHORTLIST), 2)
    ranks = np.union1d(range(min(_NEAR, real.count)), min(_FAR, real.count * 3 // 4))
    distances, indices = _nearest(real, upright, shortlists, ranks, _MIRROR_COST)
    decoys = decoys[:, :_FAR]
    if are_real:
        own = np.where(distances < _ITSELF * distances[:, -1:], indices, -1)
        decoys = np.where((decoys[..., None] == own[:, None]).any(axis=2), indices[:, -1:], decoys)
    by_chance = _nearest(real, upside_down, decoys, ranks[ranks < _DECOYS])[0]
    return Matches(distances / np.sqrt(distances[:, -1:] * by_chance[:, :1]), indices)


def _shortlists(real: Examples, views: list[np.ndarray], count: int) -> np.ndarray:
    """Return for each image the real ones that correlate best with any of its views, in order."""
    best, indices = np.empty((len(views), 0), "float32"), np.empty((len(views), 0), int)
    for block in np.array_split(np.arange(real.count), math.ceil(real.count / _BLOCK)):
        middles = _rough(_middles(thumbnails.of(real.take(block)))).T.copy()
        best = np.hstack([best, [(x @ middles).max(axis=0) for x in views]])
        indices = np.hstack([indices, np.broadcast_to(block, (len(views), len(block)))])
        kept = np.argpartition(-best, min(count, best.shape[1] - 1))[:, :count]
        best, indices = (np.take_along_axis(x, kept, axis=1) for x in (best, indices))
    return np.take_along_axis(indices, np.argsort(-best, kind="stable"), axis=1)


def _nearest(
    real: Examples,
    queries: np.ndarray,
    shortlists: np.ndarray,
    ranks: np.ndarray,
    mirror_cost: float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and the indices of those with these ranks on each shortlist."""
    wanted, places = np.unique(shortlists, return_inverse=True)
    candidates, distances, indices = thumbnails.of(real.take(wanted)), [], []
    for query, row in zip(queries, places, strict=True):
        windows = _windows(query)
        correlations = _unit_rows(_middles(candidates[row])) @ _unit_rows(windows).T
        chosen = np.argsort(-correlations.max(axis=1), kind="stable")[ranks]
        poses = np.unravel_index(correlations[chosen].argmax(axis=1), windows.shape[:3])
        (posed, masks), matches = _posed(query, *poses), candidates[row[chosen]].astype("float32")
        errors = _unexplained(posed, matches, masks) * np.where(poses[0], mirror_cost, 1)
        distances.append(np.sort(errors))
        indices.append(wanted[row[chosen[np.argsort(errors, kind="stable")]]])
    return np.array(distances), np.array(indices)


def _posed(
    query: np.ndarray, mirrored: np.ndarray, *corners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the query with each mirroring and shift undone, and masks of what is left of it."""
    size, masks = query.shape[1:], []
    for side, corner in zip(size, corners, strict=True):
        shifts = corner[:, None] - _reach(side)
        places = np.where(shifts < 0, np.arange(side)[::-1], np.arange(side))
        # Smoothing has spread whatever filled the gap, and has lacked what left the frame.
        rim = (side + 4) // 16
        masks.append((places >= rim) & (places < side - abs(shifts) - rim))
    padding = [(0, 0), (0, 0), *((_reach(side),) * 2 for side in size)]
    both = np.pad(np.stack([query, query[..., ::-1]]).astype("float32"), padding, "edge")
    posed = sliding_window_view(both, size, axis=(2, 3))[mirrored, :, corners[0], corners[1]]
    return posed, (masks[0][:, :, None] & masks[1][:, None, :]).astype("float32")


def _unexplained(images: np.ndarray, matches: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return the relative error of each image's least-squares fit by its match.

    The fit may change the brightness and the contrast, blur, and shift by part of a pixel.
    """
    count, channels, *size = matches.shape
    terms = np.stack([images, matches, *thumbnails.derivatives(matches)], axis=1)
    terms, weights = terms.reshape(count, -1, math.prod(size)), masks.reshape(count, 1, -1)
    terms -= terms @ weights.mT / weights.sum(axis=2, keepdims=True)
    terms *= weights
    terms = terms.reshape(count, -1, channels * math.prod(size))
    products = (terms @ terms.mT).astype(float)
    # A trace of error that nothing explains outweighs rounding, and lets no blank image match.
    trace = terms.shape[2] * (thumbnails.LEVEL / 16) ** 2 + 1e-5 * products
    products += np.eye(terms.shape[1]) * trace
    return (np.linalg.inv(products)[:, 0, 0] * products[:, 0, 0]) ** -0.5


def _reach(side: int) -> int:
    """Return the largest shift that is tried: an eighth of the side."""
    return (side + 5) // 8


def _middles(images: np.ndarray) -> np.ndarray:
    """Return in gray the part of each image that no shift moves out of the frame."""
    rows, columns = (slice(_reach(side), side - _reach(side)) for side in images.shape[-2:])
    return thumbnails.gray(images[..., rows, columns])


def _windows(image: np.ndarray) -> np.ndarray:
    """Return each place where an original's middle may be, by mirroring, row and column."""
    gray = thumbnails.gray(image)
    size = [side - 2 * _reach(side) for side in gray.shape]
    return sliding_window_view(np.stack([gray, gray[:, ::-1]]), size, axis=(1, 2))


def _rough(planes: np.ndarray) -> np.ndarray:
    size = thumbnails.fitted(planes.shape[-2:], _ROUGH_SIDE)
    return _unit_rows(thumbnails.resampled(planes, size, 0.5))


def _unit_rows(planes: np.ndarray) -> np.ndarray:
    """Return a row for each plane, such that the product of two is their correlation."""
    rows = planes.reshape(-1, math.prod(planes.shape[-2:]))
    rows = rows - rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows) + rows.shape[1])[:, None]
    return rows
