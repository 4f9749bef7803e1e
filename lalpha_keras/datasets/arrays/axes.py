"""Find an array's axes: which counts the examples, and which the channels."""

import numpy as np

from lalpha_keras.datasets.options import Size
from lalpha_keras.errors import InputError

EXPECTED = (
    "(count, height, width) or (count, height, width, 1, 3 or 4) images, or (count, d) points"
)
_CHANNELS = 1, 3, 4
_LAST, _FIRST, _COUNT_LAST = (0, 1, 2, 3), (0, 2, 3, 1), (3, 0, 1, 2)
_CLEARLY, _SAMPLE, _FEW_ROWS = 1.5, 32, 4


def arrange(
    source: object,
    values: np.ndarray,
    labels: np.ndarray | None,
    size: Size | None,
    *,
    by_column: bool = False,
) -> tuple[np.ndarray, list[str]]:
    """Return a view as (count, height, width, channels) or (count, d), and notes.

    Args:
        source: What to call the array.
        values: The array, as its user sees it.
        labels: Their number may tell which axis counts the examples.
        size: The size that the user stated, which may tell which axes are the picture's.
        by_column: Whether it is usual in the file's format for the last axis to count.
    """
    if values.dtype.kind not in "biuf" or not values.size or not 1 <= values.ndim <= 4:
        raise InputError(
            f"{source} holds {values.dtype} values of shape {values.shape}; expected numbers: "
            f"{EXPECTED}."
        )
    # None if the labels do not tell.
    counts = () if labels is None else set(labels.shape) - {1}
    first, last = values.shape[0] in counts, values.shape[-1] in counts
    counts_last = last if first != last else None
    if values.ndim == 4:
        order = _four_axes(source, values.shape, counts_last, size, by_column)
    else:
        if values.ndim == 3 and counts_last is None:
            counts_last = _gray_counts_last(source, values, size, by_column)
        elif values.ndim == 2 and counts_last is None and by_column:
            counts_last = _columns_are_examples(values.shape, size)
        order = tuple(np.roll(range(values.ndim), bool(counts_last)).tolist())
    arranged = values.transpose(order)
    if values.ndim == 3 and arranged.shape[2] in _CHANNELS and not counts_last:
        raise InputError(
            f"{source} has shape {values.shape}, which looks like a single image; expected "
            f"{EXPECTED}."
        )
    notes = [f"Took the last axis of {values.shape} to count the examples."] * bool(order[0])
    notes += [f"Took {values.shape} to have its channels first."] * (order == _FIRST)
    return (arranged[..., None] if values.ndim % 2 else arranged), notes


def _four_axes(
    source: object,
    shape: tuple[int, ...],
    counts_last: bool | None,
    size: Size | None,
    by_column: bool,
) -> tuple[int, ...]:
    sizes = {
        order: (shape[order[1]], shape[order[2]])
        for order in (_LAST, _FIRST, _COUNT_LAST)
        if shape[order[3]] in _CHANNELS and counts_last in (None, order == _COUNT_LAST)
    }
    if not sizes:
        raise InputError(f"{source} has shape {shape}; expected {EXPECTED}.")
    pictures = [order for order, sides in sizes.items() if min(sides) > max(_CHANNELS)]
    if pictures and (by_column or _LAST not in sizes):
        return pictures[0]
    if _LAST in sizes and shape[1] in (1, 3) and sizes[_LAST] != sizes[_FIRST]:
        for order in _LAST, _FIRST:
            if sizes[order] == size:
                return order
        raise _doubt(source, shape, "its channels last or first", sizes[_LAST], sizes[_FIRST])
    return next(iter(sizes))


def _gray_counts_last(
    source: object, values: np.ndarray, size: Size | None, by_column: bool
) -> bool:
    first, middle, last = shape = values.shape
    if last in _CHANNELS or (middle == last != first):
        return False
    if not by_column and not (first == middle and last > 2 * middle):
        return False
    if by_column and first == middle != last:
        return True
    # Neighbouring pixels are more alike than neighbouring examples.
    middles = tuple(slice(max(0, x // 2 - _SAMPLE // 2), x // 2 + _SAMPLE // 2) for x in shape)
    along_first, along_last = (roughness(values[middles], axis) for axis in (0, 2))
    if max(along_first, along_last) > _CLEARLY * min(along_first, along_last):
        return along_last > along_first
    if not by_column or first == last:
        return by_column
    if size in (shape[:2], shape[1:]):
        return size == shape[:2]
    raise _doubt(source, shape, "its count first or last", shape[1:], shape[:2])


def _columns_are_examples(shape: tuple[int, ...], size: Size | None) -> bool:
    """Say whether a matrix has too few rows to be points, or has an image in each column."""
    lengths = (size[0] * size[1], 3 * size[0] * size[1]) if size else ()
    is_wide = shape[0] <= _FEW_ROWS and shape[1] >= 10 * shape[0]
    return is_wide or (shape[0] in lengths and shape[1] not in lengths)


def roughness(values: np.ndarray, axis: int) -> float:
    """Return the mean difference between neighbours along an axis."""
    with np.errstate(all="ignore"):
        steps = np.abs(np.diff(values.astype(np.float32), axis=axis))
        return float(steps.mean()) if steps.size else 0.0


def _doubt(
    source: object, shape: tuple[int, ...], doubt: str, *sizes: tuple[int, ...]
) -> InputError:
    choices = " or ".join(f"`image_size='{height}x{width}'`" for height, width in sizes)
    return InputError(
        f"{source} has shape {shape}, which may have {doubt}. State its images' size: {choices}."
    )
