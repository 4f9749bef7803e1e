"""How a user's data is to be read, and the limits on it."""

import contextlib
import dataclasses
import math
import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from lalpha_keras.errors import InputError, require
from lalpha_keras.pixels import Range

type Size = tuple[int, int]  # Height, width.
DEFAULT_SIZE: Size = (64, 64)
LARGEST_KEPT_SIDE, LARGEST_SIDE = 256, 1024
MOST_FILES, MOST_FILE_BYTES = 20_000_000, 2**30


@dataclasses.dataclass(frozen=True)
class Options:
    """What decides the pixels. None leaves the choice to the data."""

    size: Size | None = None
    channels: int | None = None
    value_range: Range | None = None
    split: str | None = None
    labels: str | None = None
    array: str | None = None
    columns: str | None = None
    header: bool | None = None
    groups: str | None = None
    like_range: Range | None = None  # That of the data which this is compared with.
    is_compared: bool = dataclasses.field(default=False, repr=False)  # With images.

    @classmethod
    def checked(cls, image_size: Any, channels: Any, value_range: Any, **choices: Any) -> Options:
        """Return the arguments of `load`, which may be spelt as flags are, or refuse them."""
        size = None if image_size is None else size_of(image_size)
        require(channels in (None, 1, 3, 4), "channels", channels, "1, 3 or 4")
        if value_range is not None:
            ends = _numbers(value_range, ",", float)
            fits = len(ends) == 2 and all(isinstance(x, Real) and math.isfinite(x) for x in ends)
            expected = "the values of black and white, the lower first"
            require(fits and ends[0] < ends[1], "value_range", value_range, expected)
            value_range = float(ends[0]), float(ends[1])
        for name in "split", "labels", "array", "columns", "groups":
            value = choices.get(name)
            require(value is None or (isinstance(value, str) and value), name, value, "a name")
        return cls(size, channels and int(channels), value_range, **choices)

    def size_for(self, sizes: set[Size]) -> Size:
        """Return the size to train at, given those that the images have."""
        if self.size is None and len(sizes) == 1 and max(*min(sizes)) <= LARGEST_KEPT_SIDE:
            return min(sizes)
        return self.size or DEFAULT_SIZE

    def refuse(self, source: object, kind: str, *names: str) -> None:
        """Raise an `InputError` if one of these options is set, which this kind of data lacks."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"`{name}` does not apply to {source}, {kind}. Leave it out.")

    def refuse_for_points(self, source: object) -> None:
        """Raise an `InputError` if any option is set, since all are about images."""
        names = ("image_size", "channels", "value_range")
        for name, value in zip(names, (self.size, self.channels, self.value_range), strict=True):
            if value is not None:
                raise InputError(
                    f"`{name}` is for images, but {source} holds points. Leave it out."
                )


def size_of(image_size: Any) -> Size:
    """Return the size that a side, a pair or text such as "64x48" gives, or refuse it."""
    sides = _numbers(image_size, "[xX×]", int)
    sides *= 2 if len(sides) == 1 else 1
    fits = all(isinstance(x, Integral) and 1 <= int(x) <= LARGEST_SIDE for x in sides)
    expected = f"a side, or a height and a width, from 1 to {LARGEST_SIDE}"
    require(fits and len(sides) == 2, "image_size", image_size, expected)
    return int(sides[0]), int(sides[1])


def _numbers(given: Any, separator: str, kind: Callable[[str], float]) -> list[Any]:
    """Return the items of a sequence or of a flag's text, or else the one value."""
    if isinstance(given, str):
        with contextlib.suppress(ValueError):
            return list(map(kind, re.split(separator, given)))
    return list(given) if isinstance(given, tuple | list) else [given]
