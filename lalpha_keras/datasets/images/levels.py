"""Which values are black and white in a user's images."""

from collections.abc import Mapping

import numpy as np

from lalpha_keras import pixels
from lalpha_keras.datasets.images.facts import Facts
from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.wording import counted
from lalpha_keras.errors import InputError
from lalpha_keras.pixels import BYTES, SIGNED, UNIT, Range

FAINT = 16  # Bytes up to this are nearly black.
_FEW_LEVELS = 7  # Files with no more are maps of classes, and not dark pictures.
_DEPTHS = [(0.0, 2.0**bits - 1) for bits in (8, 10, 12, 14, 16)]


def of_files(
    source: object, census: Mapping[Facts, int], options: Options
) -> tuple[Range | None, list[str]]:
    """Return one range for all images that need one, which keeps them comparable; and notes.

    Scanners put 10, 12 or 14 bits in a 16-bit file, so white is that of the least depth that fits.
    """
    deep = [(facts.deep, count) for facts, count in census.items() if facts.deep]
    if not deep:
        return _of_bytes(source, census, options)
    lows, highs, counts = np.array([(*x.extremes, count) for x, count in deep]).T
    low, high = float(lows.min()), float(highs.max())
    images = f"{counted(int(counts.sum()), 'image')} of more than 8 bits"
    subject = f"{source} holds {images}, with values"
    found = options.value_range or shared(subject, low, highs, options.like_range)
    if not found and any(x.is_measured for x, _ in deep):
        found = low, max(high, float(np.nextafter(np.float32(low), np.inf)))
    is_unit = any(x.is_float for x, _ in deep) or (low, high) == UNIT  # The second are masks.
    candidates = [UNIT, SIGNED] if is_unit else _DEPTHS
    found = found or next((x for x in candidates if within(low, high, x)), None)
    if found is None:
        raise unknown(subject, low, high)
    clipped = "" if within(low, high, found) else "; the rest is clipped"
    note = told(found, f" in {images}, whose values span [{low:g}, {high:g}]{clipped}")
    if options.value_range:
        return found, [note]
    notes = [f"{note} `value_range` sets other levels."]
    if dark := int(counts[highs <= found[0] + (found[1] - found[0]) / 16].sum()):
        notes.append(f"That leaves {counted(dark, 'image')} almost black. Do their depths differ?")
    return found, notes


def _of_bytes(
    source: object, census: Mapping[Facts, int], options: Options
) -> tuple[Range | None, list[str]]:
    """Return no range for 8-bit files, unless they are all nearly black, as masks are."""
    faint = [facts.second.faint for facts in census if facts.second and facts.second.faint]
    stated = options.value_range
    if len(faint) < len(census) or all(low == high for low, high in faint) or stated == BYTES:
        return None, ["`value_range` has no effect on 8-bit files."] * (stated not in (None, BYTES))
    high, like = max(high for _, high in faint), options.like_range
    found = stated or (like if like and like[0] == 0 and high <= like[1] < 255 else None)
    if not found and high > _FEW_LEVELS:
        return None, [f"No value is above {high} of 255. `value_range` brightens the images."]
    if not found and high > 1:
        raise nearly_black(f"{source} holds values", high)
    found = found or UNIT
    return found, [told(found)]


def shared(subject: str, low: float, highs: np.ndarray, like: Range | None) -> Range | None:
    """Return the range of the data that these values are compared with, if they are on its scale.

    Args:
        subject: How a refusal begins.
        low: The least value.
        highs: The greatest value of each image.
        like: The other data's range.
    """
    high = float(highs.max())
    if like is None or within(*like, SIGNED) != within(low, high, SIGNED):
        return None  # One side is scaled as networks like it, and the other holds raw values.
    if within(*like, SIGNED):
        return like if like != SIGNED and within(low, high, like) else None
    if like in _DEPTHS and np.median(highs) > 2 * like[1]:
        raise InputError(
            f"{subject} that span [{low:g}, {high:g}], but white is {like[1]:g} in the data that "
            f"it is compared with. State its black and white, as in `value_range=(0, {like[1]:g})`."
        )
    return like


def told(value_range: Range, where: str = "") -> str:
    """Return the note on what black and white are."""
    return f"Took {value_range[0]:g} as black and {value_range[1]:g} as white{where}."


def within(low: float, high: float, value_range: Range) -> bool:
    """Say whether values lie in a range, give or take rounding."""
    floor, ceiling = pixels.with_slack(value_range)
    return floor <= low and high <= ceiling


def nearly_black(subject: str, high: float) -> InputError:
    """Return the refusal of small whole numbers, which may count levels or classes."""
    return InputError(
        f"{subject} of at most {high:g}, which as bytes are nearly black. State the values of "
        f"black and white: `value_range=(0, {high:g})`, or `value_range=(0, 255)` if they are "
        "bytes."
    )


def unknown(subject: str, low: float, high: float) -> InputError:
    """Return the refusal of values whose black and white are not known."""
    usual = [UNIT, *_DEPTHS]
    guess = next((x for x in usual if within(low, high, x)), (np.floor(low), np.ceil(high)))
    return InputError(
        f"{subject} that span [{low:g}, {high:g}], so their range is unknown. State the values of "
        f"black and white, as in `value_range=({guess[0]:.10g}, {guess[1]:.10g})`."
    )
