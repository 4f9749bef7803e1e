"""Turn what `fit` is given into epochs of batches: floats in the generator's range."""

import concurrent.futures
import itertools
import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras import pixels
from lalpha_keras.errors import InputError, require
from lalpha_keras.gan.randomness import Stream
from lalpha_keras.gan.sampling import Sampler


class Feed:
    """Batches of an array, a `tf.data.Dataset` or a `PyDataset`, without their labels.

    Args:
        data: The examples. An array is never copied whole, so it can be memory-mapped.
        sampler: Says what the generator's samples look like.
        batch_size: For an array; a pass ends in a shorter batch if need be.
        steps: The batches in an epoch; by default one pass over the data.
        stated: The values of black and white, if the caller gave them.
        seed: Shuffles each pass over an array or a `PyDataset`, unless it is None.

    Attributes:
        steps: The batches in an epoch, or None if only the dataset knows.
    """

    def __init__(
        self,
        data: Any,
        sampler: Sampler,
        batch_size: int | None = None,
        steps: int | None = None,
        stated: pixels.Range | None = None,
        seed: int | None = None,
    ) -> None:
        self._sampler, self._stated, self._seed = sampler, stated, seed
        self._batch_size = 32 if batch_size is None else batch_size
        require(self._batch_size > 0, "batch_size", batch_size, "above 0")
        require(steps is None or steps > 0, "The number of steps", steps, "above 0")
        self._source: pixels.Range | None = None
        self._endless: Iterator[np.ndarray] | None = None
        self._data: Any = data if is_stream(data) else _examples_of(data, (tuple,))
        if isinstance(data, tf.data.Dataset):
            length = int(data.cardinality())
            self._per_pass = length if length >= 0 else None
            is_endless = length == tf.data.INFINITE_CARDINALITY
        elif isinstance(data, keras.utils.PyDataset):
            self._per_pass, is_endless = data.num_batches, data.num_batches is None
        else:
            self._check(self._data)
            self._per_pass, is_endless = math.ceil(len(self._data) / self._batch_size), False
        require(steps or not is_endless, "The number of steps", steps, "given for endless data")
        self.steps, self._is_one_pass = steps or self._per_pass, steps is None

    def epoch(self, position: int = 0) -> Iterator[np.ndarray]:
        """Yield an epoch's batches, for a model that has seen `position` batches so far.

        An array is an endless sequence of passes, and the position is a place in it. So a
        restored model needs no other record of where it was in the data.
        """
        lap, first = divmod(position, self._per_pass or position + 1)
        join = itertools.chain.from_iterable
        batches: Iterator[np.ndarray]
        if not is_stream(self._data):
            batches = join(self._array_pass(n, first * (n == lap)) for n in itertools.count(lap))
        elif self._is_one_pass:
            return map(self._convert, self._stream_pass(lap))
        else:  # Go on where the last epoch stopped, and start over as often as needed.
            self._endless = self._endless or join(map(self._stream_pass, itertools.count(lap)))
            batches = self._endless
        return map(self._convert, itertools.islice(batches, self.steps))

    def _order(self, count: int, lap: int) -> np.ndarray:
        if self._seed is None:
            return np.arange(count)
        return np.random.default_rng([self._seed, Stream.DATA_ORDER, lap]).permutation(count)

    def _array_pass(self, lap: int, first: int) -> Iterator[np.ndarray]:
        order, size = self._order(len(self._data), lap), self._batch_size
        for start in range(first * size, len(order), size):
            yield self._data[order[start : start + size]]

    def _stream_pass(self, lap: int) -> Iterator[np.ndarray]:
        examples = None
        for batch in self._data if isinstance(self._data, tf.data.Dataset) else self._read(lap):
            examples = _examples_of(batch, (tuple, list))
            self._check(examples)
            yield examples
        if examples is None:
            raise InputError("The dataset is empty; expected at least one batch.")

    def _read(self, lap: int) -> Iterator[Any]:
        """Yield a pass over a `PyDataset`, fetching with as many threads as it has workers."""
        data, count = self._data, self._per_pass
        indices = itertools.count() if count is None else iter(self._order(count, lap).tolist())
        data.on_epoch_begin()
        with concurrent.futures.ThreadPoolExecutor(max(data.workers, 1)) as pool:
            while group := list(itertools.islice(indices, max(data.max_queue_size, 1))):
                yield from pool.map(data.__getitem__, group)
        data.on_epoch_end()

    def _check(self, examples: np.ndarray) -> None:
        """Refuse unfit examples. The first that are seen settle the range of all."""
        shape, found = self._sampler.shape, examples.shape[1:]
        if shape not in (found, (*found, 1)) or examples.size == 0:
            raise InputError(
                f"The data has shape {examples.shape}; expected at least one example, in batches "
                f"of shape (n, {', '.join(map(str, shape))}) as the generator makes them."
            )
        if pixels.is_image(shape) or examples.dtype == np.uint8 or self._stated:
            unit = self._sampler.value_range == pixels.UNIT
            stated = self._source or self._stated
            self._source = pixels.find_range(examples, stated, unit_is_expected=unit)
        elif not np.isfinite([examples.min(), examples.max()]).all():
            raise InputError("The data holds NaN or infinite values; expected finite ones.")

    def _convert(self, examples: np.ndarray) -> np.ndarray:
        batch = examples.reshape(-1, *self._sampler.shape).astype(self._sampler.dtype)
        target = self._sampler.value_range
        return pixels.rescale(batch, self._source or target, target)


def is_stream(data: Any) -> bool:
    """Say whether the data comes in batches rather than as one array."""
    return isinstance(data, tf.data.Dataset | keras.utils.PyDataset)


def _examples_of(data: Any, labelled_types: tuple[type, ...]) -> np.ndarray:
    is_labelled = type(data) in labelled_types
    examples = np.asarray(data[0] if is_labelled else data)
    expected = "an array of numbers, a tf.data.Dataset or a PyDataset, with or without labels"
    require(examples.dtype.kind in "biuf", "The data", type(data), expected)
    return examples
