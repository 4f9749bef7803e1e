"""Which values are black and white in an array of images."""

import numpy as np

from lalpha_keras.datasets import slabs
from lalpha_keras.datasets.images import levels
from lalpha_keras.datasets.options import Options
from lalpha_keras.errors import InputError
from lalpha_keras.pixels import BYTES, SIGNED, UNIT, Range


def of_array(
    source: object, values: np.ndarray, options: Options, *, is_typeless: bool = False
) -> tuple[Range, list[str]]:
    """Return an array's range, and notes.

    Args:
        source: What to call the array.
        values: Its images.
        options: They may state the range, or that of the data which this is compared with.
        is_typeless: Let the values alone decide. In rows of pixels, as tables hold them, being
            floats does not suggest [-1, 1].
    """
    stated = options.value_range
    is_bytes = values.dtype == np.uint8 and not stated
    if is_bytes and any(slab.max() > levels.FAINT for slab in slabs.of(values)):
        return BYTES, [levels.told(BYTES)]
    extremes = np.array([(slab.min(), slab.max()) for slab in slabs.of(values)], np.float64)
    low, high = float(extremes.min()), float(extremes.max())
    if not np.isfinite([low, high]).all():
        raise InputError(f"{source} holds NaN or infinite values; expected finite ones.")
    holds = f"{source} holds {'' if is_typeless else f'{values.dtype} '}values"
    if stated and not levels.within(low, high, stated):
        raise InputError(
            f"{holds} that span [{low:g}, {high:g}]; expected them within "
            f"`value_range=({stated[0]:g}, {stated[1]:g})`."
        )
    like = options.like_range
    if like and values.itemsize != 2 and high > 1 and levels.within(low, high, BYTES):
        like = like if levels.within(low, high, like) and like[1] <= 255 else None  # Or bytes.
    stated = stated or levels.shared(holds, low, extremes[:, 1], like)
    found = stated or _evident(values, low, high, is_typeless)
    if found == BYTES and not stated and 0 < high <= levels.FAINT:
        raise levels.nearly_black(holds, high)
    if not found:
        raise levels.unknown(holds, low, high)
    return found, [levels.told(found)]


def _evident(values: np.ndarray, low: float, high: float, is_typeless: bool) -> Range | None:
    is_whole = values.dtype.kind != "f"
    if levels.within(low, high, UNIT):
        # Other floats in [0, 1] may be the bright half of [-1, 1].
        is_clear = (
            is_whole or is_typeless or all(np.isin(x, (0, 1)).all() for x in slabs.of(values))
        )
        return UNIT if is_clear else None
    if levels.within(low, high, SIGNED):
        return SIGNED
    is_whole = is_whole or (is_typeless and not any((x % 1).any() for x in slabs.of(values)))
    return BYTES if is_whole and levels.within(low, high, BYTES) else None
