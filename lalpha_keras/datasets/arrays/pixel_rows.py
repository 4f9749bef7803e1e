"""Images that were flattened into a row each."""

import math

import numpy as np

from lalpha_keras.datasets.arrays.axes import roughness
from lalpha_keras.datasets.options import Options
from lalpha_keras.errors import InputError

type Shape = tuple[int, int, int]
_WELL_KNOWN = (28, 28, 1), (32, 32, 3)
_SAMPLE, _CLEARLY = 100, 1.2


def refuse_as_points(source: object, rows: np.ndarray) -> None:
    """Raise an `InputError` if rows look like square images, with or without a label each."""
    width, sample = rows.shape[1], np.asarray(rows[:_SAMPLE], np.float64)
    shape = _square(width, 16) or _square(width - 1, 16)
    if not shape or not np.isfinite(sample).all():
        return
    are_bytes = np.isin(sample, range(256)).all() and sample.max() > 127
    is_well_known = shape in _WELL_KNOWN and sample.min() >= 0 and sample.max() <= 255
    if are_bytes or is_well_known or _has_lines(sample, shape):
        raise InputError(
            f"{source} has rows of {width:,} values, which look like flattened images of shape "
            f"(count, {', '.join(map(str, shape))}). Pass `image_size={shape[0]}` to read them as "
            "images, or `columns='all'` if they are points."
        )


def fold(
    source: object, rows: np.ndarray, options: Options, may_hold_labels: bool
) -> tuple[np.ndarray, np.ndarray | None, list[str]]:
    """Return rows as images, the labels that stood before or after their pixels, and notes.

    The images have the stated size if that fits, and otherwise are squares.
    """
    size, width, labels, notes = options.size, rows.shape[1], None, []
    assert size
    lengths = (width, width - 1)[: 1 + may_hold_labels]
    stated = [(*size, depth) for x in lengths for depth in (1, 3) if math.prod(size) * depth == x]
    shape = next(filter(None, (*stated, *(_square(x, 8) for x in lengths))), None)
    if not shape:
        wanted = "Images are needed" if options.is_compared else "`image_size` is for images"
        raise InputError(
            f"{wanted}, but {source} holds points: its rows of {width:,} values "
            f"are not images of {size[0]}×{size[1]}, nor square ones."
        )
    if math.prod(shape) < width:
        is_first = _labels_are_first(source, rows)
        labels, rows = (rows[:, 0], rows[:, 1:]) if is_first else (rows[:, -1], rows[:, :-1])
        notes.append(f"Read labels from the {'first' if is_first else 'last'} column.")
    images, order = rows.reshape(-1, *shape), ""
    if shape[2] == 3:
        planes = rows.reshape(-1, 3, *shape[:2]).transpose(0, 2, 3, 1)
        by_pixel, by_plane = (
            sum(roughness(x[:_SAMPLE], a) for a in (1, 2)) for x in (images, planes)
        )
        if max(by_pixel, by_plane) <= _CLEARLY * min(by_pixel, by_plane):
            raise InputError(
                f"{source} does not show whether its rows hold each pixel's three colours in turn, "
                f"or three planes. Save an array of shape (count, {shape[0]}, {shape[1]}, 3)."
            )
        images = planes if by_plane < by_pixel else images
        order = ", in three planes" if by_plane < by_pixel else ", with three colours a pixel"
    return images, labels, [f"Took each row as {shape[0]}×{shape[1]} pixels{order}.", *notes]


def _square(length: int, least_side: int) -> Shape | None:
    shapes = ((side := math.isqrt(length // depth), side, depth) for depth in (1, 3))
    return next((x for x in shapes if math.prod(x) == length and x[0] >= least_side), None)


def _has_lines(sample: np.ndarray, shape: Shape) -> bool:
    """Say whether values are closer to those a line away than half a line, as no signal's are."""
    for line in {shape[1], shape[1] * shape[2]}:
        whole, half = (np.abs(sample[:, x:] - sample[:, :-x]).mean() for x in (line, line // 2))
        if _CLEARLY * whole < half:
            return True
    return False


def _labels_are_first(source: object, rows: np.ndarray) -> bool:
    """Tell classes, which are whole numbers that vary, from a corner that is like its neighbour."""

    def unlikeness(end: int, neighbour: int) -> float:
        column, beside = (np.asarray(rows[:1000, x], np.float64) for x in (end, neighbour))
        are_classes = np.isfinite(column).all() and not (column % 1).any()
        return float(np.abs(column - beside).mean()) if are_classes else 0.0

    first, last = unlikeness(0, 1), unlikeness(-1, -2)
    if not max(first, last) > 3 * min(first, last):
        raise InputError(
            f"{source} has one value more in each row than an image has, and either end may be a "
            f"label. For a table, pass `labels='1'` or `labels='{rows.shape[1]}'`; from an array, "
            "take that column out."
        )
    return first > last
