"""Run several steps in one call into TensorFlow."""

import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

type Step = Callable[[Any], Any]
type Parts = tuple[np.ndarray, ...]  # The examples, and perhaps their labels.
_GROUP_BYTES = 2**24


class Group(NamedTuple):
    """Batches `first` to `last` of an epoch, in stacks that are padded to a fixed length."""

    first: int
    last: int
    stacks: Parts


def groups(batches: Iterator[Parts], least: int = 1, most: int = 1) -> Iterator[Group]:
    """Group batches of one size: by `least`, or by up to `most` if that takes little memory."""
    first = 0
    for nbytes, equals in itertools.groupby(batches, lambda batch: batch[0].nbytes):
        length = max(least, min(most, _GROUP_BYTES // nbytes))
        while taken := list(itertools.islice(equals, length)):
            stacks = tuple(np.zeros((length, *part.shape), part.dtype) for part in taken[0])
            for stack, parts in zip(stacks, zip(*taken, strict=True), strict=True):
                np.stack(parts, out=stack[: len(taken)])
            yield Group(first, first + len(taken) - 1, stacks)
            first += len(taken)


class StepRunner:
    """Takes a step on each batch of a group, and returns the last one's logs.

    Each batch size gets one graph with fixed shapes, whatever came before and however many
    batches the group has. So rounding never depends on where a run was resumed.

    Args:
        model: Says how steps are run.
        step: Takes a batch and returns logs.
        partial_step: What to do instead with all but the last of every `model.d_steps` batches.
    """

    def __init__(self, model: keras.Model, step: Step, partial_step: Step | None = None) -> None:
        self._model, self._step, self._partial_step = model, step, partial_step
        # TensorFlow counts traces by method, so with many GANs it would warn of retracing.
        self._graph, self._plain_graph = (
            tf.function(functools.partial(self._loop), jit_compile=x, autograph=False)
            for x in (model.jit_compile, False)
        )
        self._logs: dict[str, tf.Variable] = {}

    def __call__(self, group: Group, levels: np.ndarray | None = None) -> dict[str, tf.Tensor]:
        """Run the group. If its examples are bytes, `levels` has the value of each."""
        is_large = group.stacks[0].shape[1] > self._model.largest_xla_batch
        graph = self._plain_graph if is_large else self._graph
        run = self._loop if self._model.run_eagerly else graph
        stacks, count = tuple(map(tf.convert_to_tensor, group.stacks)), group.last - group.first + 1
        return run(stacks, tf.constant(count), levels)

    def _loop(
        self, stacks: tuple[tf.Tensor, ...], count: tf.Tensor, levels: Any
    ) -> dict[str, tf.Tensor]:
        def advance(index: tf.Tensor) -> list[tf.Tensor]:
            examples, *labels = (stack[index] for stack in stacks)
            if levels is not None:
                examples = tf.gather(levels, tf.cast(examples, tf.int32))
            run = functools.partial(self._run, (examples, *labels) if labels else examples)
            if self._partial_step and self._model.d_steps > 1:
                is_last = (self._model.steps.value + 1) % self._model.d_steps == 0
                tf.cond(is_last, lambda: run(self._step), lambda: run(self._partial_step))
            else:
                run(self._step)
            return [index + 1]

        tf.while_loop(lambda index: index < count, advance, [0], parallel_iterations=1)
        return {name: variable.read_value() for name, variable in self._logs.items()}

    def _run(self, data: Any, step: Any) -> None:
        """Take a step. Its logs leave the loop in variables, as only tracing tells their names."""
        strategy = self._model.distribute_strategy
        logs = strategy.run(tf.autograph.experimental.do_not_convert(step), [data])
        for name, value in (logs or self._model.get_metrics_result()).items():
            by_replica = [
                tf.cast(x, tf.float32) for x in strategy.experimental_local_results(value)
            ]
            if name not in self._logs:
                self._add_log(name, by_replica[0].shape)
            self._logs[name].assign(tf.add_n(by_replica) / len(by_replica))

    def _add_log(self, name: str, shape: tf.TensorShape) -> None:
        """Make its variable in another thread. A `tf.function` that notices one is traced twice."""
        device = self._model.steps.value.device

        def add() -> None:
            with tf.device(device):
                self._logs[name] = tf.Variable(tf.zeros(shape), trainable=False)

        (thread := threading.Thread(target=add)).start()
        thread.join()
