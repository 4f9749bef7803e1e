"""Run several steps in one call into TensorFlow."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

_GROUP_BYTES = 2**24


class Group(NamedTuple):
    """Batches `first` to `last` of an epoch, in a stack that is padded to a fixed length."""

    first: int
    last: int
    stack: np.ndarray


def groups(batches: Iterator[np.ndarray], least: int = 1, most: int = 1) -> Iterator[Group]:
    """Group batches of one size: by `least`, or by up to `most` if that takes little memory."""
    first = 0
    for nbytes, equals in itertools.groupby(batches, lambda batch: batch.nbytes):
        length = max(least, min(most, _GROUP_BYTES // nbytes))
        while taken := list(itertools.islice(equals, length)):
            stack = np.zeros((length, *taken[0].shape), taken[0].dtype)
            np.stack(taken, out=stack[: len(taken)])
            yield Group(first, first + len(taken) - 1, stack)
            first += len(taken)


class StepRunner:
    """Takes a step on each batch of a group, and returns the model's metrics.

    Each batch size gets one graph with fixed shapes, whatever came before and however many
    batches the group has. So rounding never depends on where a run was resumed.
    """

    def __init__(self, step: Callable[[tf.Tensor], Any], model: keras.Model) -> None:
        self._step, self._model = step, model
        self._graph = tf.function(self._loop, jit_compile=model.jit_compile, autograph=False)

    def __call__(self, group: Group) -> dict[str, tf.Tensor]:
        """Run the group."""
        run = self._loop if self._model.run_eagerly else self._graph
        return run(tf.constant(group.stack), tf.constant(group.last - group.first + 1))

    def _loop(self, stack: tf.Tensor, count: tf.Tensor) -> dict[str, tf.Tensor]:
        def advance(index: tf.Tensor) -> list[tf.Tensor]:
            self._step(stack[index])
            return [index + 1]

        tf.while_loop(lambda index: index < count, advance, [0], parallel_iterations=1)
        return self._model.get_metrics_result()
