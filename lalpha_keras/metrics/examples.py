"""A set of images or points to score, which need not fit in memory."""

import dataclasses
import hashlib
import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from lalpha_keras import pixels
from lalpha_keras.datasets.dataset import Dataset, number_classes
from lalpha_keras.datasets.duplicates import hashes
from lalpha_keras.errors import InputError, require

_CHUNK_VALUES, _HELD_VALUES = 2**22, 2**27


@dataclasses.dataclass(frozen=True)
class Examples:
    """Examples that can be read any number of times, a chunk at a time.

    Attributes:
        chunks: Starts a pass over them.
        count: How many there are.
        shape: (height, width, channels) for images, or (coordinates,) for points.
        value_range: The values of black and white; None for points.
        stored: If they are in an array: that, and their rows in it.
        labels: The name of each one's class, if they have classes.
        groups: That of each one's group, or "", if they have groups.
    """

    chunks: Callable[[], Iterator[np.ndarray]]
    count: int
    shape: tuple[int, ...]
    value_range: pixels.Range | None
    stored: tuple[np.ndarray, np.ndarray] | None = None
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None

    @classmethod
    def of(cls, array: Any, stated: pixels.Range | None = None) -> Self:
        """Check an array of points, or of images as `fit` takes them, or a `Dataset`."""
        if isinstance(array, cls):
            return array
        if isinstance(data := array, Dataset):
            labels = None if data.labels is None else np.array(data.classes, str)[data.labels]
            groups = None if data.groups is None else np.asarray(data.groups, str)
            return dataclasses.replace(cls.of(data.images, stated), labels=labels, groups=groups)
        is_array = isinstance(array, np.ndarray | list) or hasattr(array, "__array__")
        require(is_array, "The examples to score", type(array), "an array")
        array = np.asarray(array)
        if array.ndim not in (2, 3, 4) or len(array) < 2:
            raise InputError(
                "A score needs at least 2 images, in an array of shape (count, height, width[, "
                f"channels]), or 2 points; received the shape {array.shape}."
            )
        value_range = None
        if pixels.is_image(array.shape[1:]):
            value_range = pixels.find_range(array, None if array.dtype == np.uint8 else stated)
        return cls._in(array, np.arange(len(array)), value_range)

    @classmethod
    def _in(cls, array: np.ndarray, rows: np.ndarray, value_range: pixels.Range | None) -> Self:
        size = math.ceil(_CHUNK_VALUES / array[0].size)

        def chunks() -> Iterator[np.ndarray]:
            return (array[rows[start : start + size]] for start in range(0, len(rows), size))

        return cls(chunks, len(rows), array.shape[1:], value_range, (array, rows))

    def __post_init__(self) -> None:
        if len(self.shape) == 2:
            object.__setattr__(self, "shape", (*self.shape, 1))

    def classes(self) -> tuple[str, ...]:
        """Return the names of the classes that occur, in order."""
        return () if self.labels is None else number_classes(np.unique(self.labels).tolist())[1]

    def labelled(self) -> np.ndarray:
        """Return `labels`, or refuse examples that have none."""
        if self.labels is None:
            raise InputError(
                "usefulness needs classes, in the real data and in the samples: a run must be "
                "`conditional`."
            )
        return self.labels

    def first(self, count: int) -> Self:
        """Return the first so many."""
        return dataclasses.replace(self, count=min(count, self.count), **self._tags(slice(count)))

    def take(self, indices: np.ndarray) -> Self:
        """Return these of the examples in an array."""
        array, rows = self._stored()
        taken = self._in(array, rows[indices], self.value_range)
        return dataclasses.replace(taken, **self._tags(indices))

    def only(self, is_kept: np.ndarray) -> Self:
        """Return those for which something is true."""
        if self.stored:
            return self.take(np.flatnonzero(is_kept))
        size = math.ceil(_CHUNK_VALUES / math.prod(self.shape))

        def chunks() -> Iterator[np.ndarray]:
            return (x[is_kept[i * size :][:size]] for i, x in enumerate(self.batches(size)))

        count = int(is_kept.sum())
        return dataclasses.replace(self, chunks=chunks, count=count, **self._tags(is_kept))

    def distinct(self) -> Self:
        """Return the first of each group of equal images in an array, and at least two images.

        An image that several classes hold gets the smallest, which says most about it. Points
        are all kept: a table repeats a row to say how frequent it is.
        """
        if not self.value_range:
            return self
        array, rows = self._stored()
        # One line of pixels tells most images apart, and only the rest are read in full.
        lines = hashes(self._visible(array[:, self.shape[0] // 2]))[rows]
        _, groups, sizes = np.unique(lines, return_inverse=True, return_counts=True)
        own, firsts = np.arange(self.count), np.arange(self.count)
        if len(alike := np.flatnonzero(sizes[groups] > 1)):
            whole = np.concatenate([hashes(self._visible(x)) for x in self.take(alike).chunks()])
            _, heads, which = np.unique(whole, return_index=True, return_inverse=True)
            firsts[alike] = alike[heads[which]]
        labels = None if self.labels is None else self.labels.copy()
        if labels is not None:
            _, numbers, counts = np.unique(labels, return_inverse=True, return_counts=True)
            order = np.argsort(-counts[numbers], kind="stable")  # The last one written stays.
            labels[firsts[order]] = labels[order]
        kept = np.flatnonzero(firsts == own)
        return dataclasses.replace(self, labels=labels).take(kept if kept[1:].size else own[:2])

    def shuffled(self, seed: int) -> Self:
        """Return the examples in an array in a random order."""
        return self.take(np.random.default_rng(seed).permutation(self.count))

    def held(self) -> Self:
        """Return the same examples, kept in memory if they take at most half a gigabyte."""
        if self.count * math.prod(self.shape) > _HELD_VALUES:
            return self
        return dataclasses.replace(self, chunks=list(self.chunks()).__iter__)

    def batches(self, size: int) -> Iterator[np.ndarray]:
        """Yield them as they are stored, in batches of this size but for the last."""
        waiting, left = [], self.count
        for chunk in self.chunks():
            waiting.append(chunk[:left].reshape(-1, *self.shape))
            left -= len(waiting[-1])
            if not left or sum(map(len, waiting)) >= size:
                joined = np.concatenate(waiting)
                end = len(joined) - (len(joined) % size if left else 0)
                yield from (joined[start : start + size] for start in range(0, end, size))
                waiting = [joined[end:]]
            if not left:
                return

    def levels(self, size: int) -> Iterator[np.ndarray]:
        """Yield batches of images as the uint8 that a file would hold, with no hidden colour."""
        for batch in self.batches(size):
            if batch.dtype != np.uint8 and self.value_range:
                scaled = pixels.rescale(batch.astype("float32"), self.value_range, pixels.BYTES)
                batch = np.rint(scaled).clip(0, 255).astype(np.uint8)
            yield pixels.without_hidden_colour(batch)

    def digest(self) -> str:
        """Return a hash of what `levels` yields."""
        digest = hashlib.sha256(str(self.shape).encode())
        for batch in self.levels(100):
            digest.update(np.ascontiguousarray(batch).data)
        return digest.hexdigest()

    def hashes(self) -> np.ndarray:
        """Return 64 bits for each example, which are equal for those that `levels` yields alike."""
        return np.concatenate([hashes(x) for x in self.levels(1000)])

    def _tags(self, rows: Any) -> dict[str, Any]:
        """Return the labels and the groups of some."""
        tags = {"labels": self.labels, "groups": self.groups}
        return {name: x[rows] for name, x in tags.items() if x is not None}

    def _visible(self, values: np.ndarray) -> np.ndarray:
        """Return pixels in a form that is equal for those that look the same."""
        if not (self.value_range and pixels.has_alpha(self.shape)):
            return values
        return pixels.without_hidden_colour(pixels.to_bytes(values, self.value_range))

    def _stored(self) -> tuple[np.ndarray, np.ndarray]:
        if self.stored is None:
            raise InputError("The real examples must be in an array.")
        array, rows = self.stored
        return array, rows[: self.count]
