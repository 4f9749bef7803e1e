"""A generator's samples within a graph, which the sampler runs and the export stores."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from lalpha_keras import internals, pixels
from lalpha_keras.errors import require
from lalpha_keras.kernels import autodiff, lone
from lalpha_keras.kernels.twin import accelerate
from lalpha_keras.networks import inspection
from lalpha_keras.sampling import randomness

# Samples are made in whole chunks, so the i-th depends on the seed and on i alone. A chunk
# holds this many images or points, or fewer if that would be more than this many numbers.
_CHUNK_IMAGES, _CHUNK_POINTS, _CHUNK_VALUES = 128, 1024, 2**19
# So that a few samples do not cost a whole chunk, the first chunk is made in this many pieces,
# by the stock layers, which need no compiling.
_PIECES = 8


def traced(function: Callable[..., Any], *inputs: tf.TensorSpec) -> Callable[..., Any]:
    """Return a function that runs as a graph, which is traced at its first call.

    A plain `tf.function` would take one trace for each of several samplers for a fault, and warn.
    """
    graph = functools.cache(tf.function(function, inputs, autograph=False).get_concrete_function)
    return lambda *arguments: graph()(*arguments)


class Drawing:
    """Draws chunks of samples in inference mode, always with the generator's current weights.

    Attributes:
        generator: The Keras model.
        latent_shape: The shape of one latent.
        classes: How many classes the generator has, or 0 if it is not conditional.
        class_counts: A variable with how often each class occurs in the training data.
        shape: The shape of one sample.
        dtype: The type of the generator's weights.
        value_range: Black and white: [0, 1] if the generator ends in a sigmoid, else [-1, 1].
    """

    def __init__(self, generator: keras.Model, fast_kernels: bool = True) -> None:
        self.generator = generator
        self.latent_shape, self.classes = inspection.latents_and_classes(generator)
        self.class_counts = tf.Variable(tf.ones(self.classes, tf.float64), trainable=False)
        output, *more = inspection.trace(generator, self.latent_shape, self.classes)
        require(not more, "The generator's number of outputs", 1 + len(more), "1")
        self.shape, self.dtype = output.shape, inspection.float_type(generator)
        self.value_range = pixels.UNIT if output.is_sigmoid else pixels.SIGNED
        self._network = accelerate(generator) if fast_kernels else generator
        most = _CHUNK_IMAGES if pixels.is_image(self.shape) else _CHUNK_POINTS
        self.chunk_size = min(most, math.ceil(_CHUNK_VALUES / math.prod(self.shape)))
        scalar, labels = tf.TensorSpec((), tf.int64), tf.TensorSpec((self.chunk_size,), tf.int32)
        z = tf.TensorSpec((self.chunk_size, *self.latent_shape))
        self.decode, self.decode_first = (
            traced(x, scalar, scalar, z, labels) for x in (self._decode, self._decode_first)
        )

    def inputs(self, seed: Any, index: Any, turns: Any) -> tuple[tf.Tensor, tf.Tensor]:
        """Return a chunk's latents and classes. Those are `turns` in turn, and drawn for -1."""
        size = self.chunk_size
        z = randomness.latents(size, self.latent_shape, seed, randomness.Stream.SAMPLING, index)
        if not self.classes:
            return z, tf.zeros(size, tf.int32)
        places = index * size + tf.range(size, dtype=tf.int64)
        given = tf.gather(turns, places % tf.size(turns, tf.int64))
        drawn = randomness.classes(size, self.class_counts, seed, index)
        return z, tf.where(given < 0, drawn, given)

    def finish(self, floats: tf.Tensor) -> tf.Tensor:
        """Round images to uint8."""
        if not pixels.is_image(self.shape):
            return floats
        levels = tf.round(pixels.rescale(floats, self.value_range, pixels.BYTES))
        return tf.saturate_cast(levels, tf.uint8)

    def run(self, network: keras.Layer, z: tf.Tensor, labels: tf.Tensor | None) -> tf.Tensor:
        """Return the floats that the generator, or its fast twin, makes."""

        def floats(z: tf.Tensor, labels: tf.Tensor | None) -> tf.Tensor:
            inputs = inspection.with_labels(z, labels, self.classes)
            return tf.cast(network(inputs, training=False), tf.float32)

        # A graph for any batch size may be converted for another runtime, and so stays plain.
        return lone.with_company(floats, z, labels) if z.shape[0] else floats(z, labels)

    def _decode(self, seed: Any, index: Any, z: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """Return the floats of the chunk with this index, from 1."""
        with self.seeded_layers(seed, index), autodiff.without_gradients():
            return self.run(self._network, z, labels)

    def _decode_first(self, seed: Any, n: Any, z: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """Return the floats of the first chunk, but no more than `n`."""
        size = math.ceil(self.chunk_size / _PIECES)
        n = tf.cast(tf.minimum(n, self.chunk_size), tf.int32)

        def piece(start: tf.Tensor) -> tf.Tensor:
            rows = (start + tf.range(size)) % self.chunk_size
            return self.run(self.generator, tf.gather(z, rows), tf.gather(labels, rows))

        with self.seeded_layers(seed, tf.zeros_like(seed)):
            pieces = tf.map_fn(
                piece, tf.range(0, n, size), parallel_iterations=1, fn_output_signature=tf.float32
            )
        return tf.reshape(pieces, [-1, *self.shape])[:n]

    @contextlib.contextmanager
    def seeded_layers(self, seed: Any, index: Any) -> Iterator[None]:
        """Let a generator that adds noise even at inference follow this seed, not training's."""
        states = internals.seed_states(self.generator)
        before = [tf.identity(state.value) for state in states]
        for number, state in enumerate(states):
            key = randomness.key(seed, randomness.Stream.LAYERS, index * len(states) + number)
            state.assign(tf.cast(key % (2**31 - 2), state.dtype))
        yield
        for state, value in zip(states, before, strict=True):
            state.assign(value)
