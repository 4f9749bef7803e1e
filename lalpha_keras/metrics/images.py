"""The one preprocessing that real and generated images both pass through."""

import dataclasses
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from lalpha_keras import pixels
from lalpha_keras.errors import InputError


@dataclasses.dataclass(frozen=True)
class Images:
    """At least two images of shape (count, height, width, channels), with their range."""

    values: np.ndarray
    value_range: pixels.Range

    @classmethod
    def of(cls, array: Any, stated: pixels.Range | None = None) -> Self:
        """Check an array of uint8, or of floats as `fit` takes them."""
        array = np.asarray(array)
        if not pixels.is_image(array.shape[1:]) or len(array) < 2:
            raise InputError(
                "A score needs at least 2 images, in an array of shape (count, height, width[, "
                f"channels]); received the shape {array.shape}."
            )
        stated = None if array.dtype == np.uint8 else stated
        return cls(array.reshape(*array.shape[:3], -1), pixels.find_range(array, stated))

    def batches(self, size: int, target: pixels.Range, dtype: str) -> Iterator[np.ndarray]:
        """Yield the images a few at a time, as floats in the target range."""
        for start in range(0, len(self.values), size):
            batch = self.values[start : start + size].astype(dtype)
            yield pixels.rescale(batch, self.value_range, target)

    def require_shape(self, shape: tuple[int, ...]) -> None:
        """Refuse generated images that are not shaped like the real ones."""
        if self.values.shape[1:] != shape:
            found = self.values.shape[1:]
            raise InputError(f"The generated images have shape {found}; the real ones {shape}.")
