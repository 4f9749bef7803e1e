"""Differentiable calls to small XLA functions, inside a graph that XLA does not compile.

On a CPU, oneDNN multiplies matrices faster than XLA, and XLA does everything else in
fewer passes over memory than TensorFlow. So the step is an ordinary graph that calls
small compiled functions. TensorFlow's own gradient of such a call stores every
intermediate value, which undoes the gain; the gradients here recompute them.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from lalpha_keras.internals import inside_xla, optimization_barrier

type Map = Callable[[tf.Tensor], tf.Tensor]
_NEEDS_GRADIENTS = contextvars.ContextVar("needs_gradients", default=True)


@contextlib.contextmanager
def without_gradients() -> Iterator[None]:
    """Trace no gradients, of whose absence a SavedModel would warn whenever it is loaded."""
    token = _NEEDS_GRADIENTS.set(False)
    try:
        yield
    finally:
        _NEEDS_GRADIENTS.reset(token)


def unfused(function: Map) -> Map:
    """Keep XLA from merging a function with its neighbours, where that would slow it."""

    def call(x: tf.Tensor) -> tf.Tensor:
        if not inside_xla():
            return function(x)
        return optimization_barrier(function(optimization_barrier(x)))

    return call


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` of tensors as one XLA call, through which no gradient flows."""
    graph = tf.function(function, jit_compile=True, autograph=False)
    return lambda *inputs: graph(*map(tf.stop_gradient, inputs))


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `function` of tensors as one XLA call, and likewise each of its derivatives."""
    forward = compiled(function)

    @functools.cache
    def backward(count: int) -> Callable[..., Any]:
        def pull_back(*tensors: tf.Tensor) -> list[tf.Tensor]:
            inputs, upstream = tensors[:count], tensors[count:]
            with tf.GradientTape() as tape:
                tape.watch([x for x in inputs if x.dtype.is_floating])
                outputs = tf.nest.flatten(function(*inputs))
            floats = [x for x in inputs if x.dtype.is_floating]
            return tape.gradient(outputs, floats, list(upstream), unconnected_gradients="zero")

        return fused(pull_back)

    @tf.custom_gradient
    def call(*inputs: tf.Tensor) -> Any:
        def gradient(*upstream: tf.Tensor) -> list[tf.Tensor | None]:
            gradients = iter(backward(len(inputs))(*inputs, *upstream))
            return [next(gradients) if x.dtype.is_floating else None for x in inputs]

        return forward(*inputs), gradient

    return lambda *inputs: (call if _NEEDS_GRADIENTS.get() else forward)(*inputs)


def linear(function: Callable[..., Any], transpose: Callable[..., Any]) -> Callable[..., Any]:
    """Make a linear function differentiable to any order: its gradient is its transpose."""
    if not _NEEDS_GRADIENTS.get():
        return function
    return tf.custom_gradient(lambda x: (function(x), linear(transpose, function)))
