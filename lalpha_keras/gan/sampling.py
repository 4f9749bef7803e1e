"""Draw samples from a generator."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras import files, pixels
from lalpha_keras.errors import require
from lalpha_keras.gan import exporting, inspection, randomness
from lalpha_keras.networks.fast import autodiff
from lalpha_keras.networks.fast.twin import accelerate

# Samples are made in whole chunks, so the i-th depends on the seed and on i alone. A chunk
# holds this many images or points, or fewer if that would be more than this many numbers.
_CHUNK_IMAGES, _CHUNK_POINTS, _CHUNK_VALUES = 128, 1024, 2**19
# So that a few samples do not cost a whole chunk, the first chunk is made in this many pieces,
# by the stock layers, which need no compiling.
_PIECES = 8


class Chunk(NamedTuple):
    """Samples, and their classes; these are 0 if the generator has none."""

    samples: np.ndarray
    labels: np.ndarray


class Sampler:
    """Samples a generator in inference mode, always with its current weights.

    `labels` is a class, or a sequence of classes that the samples take in turn. Without it,
    each sample's class is drawn in proportion to `class_counts`.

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
        output = inspection.trace(generator, self.latent_shape, self.classes)
        self.shape, self.dtype = output.shape, inspection.float_type(generator)
        self.value_range = pixels.UNIT if output.is_sigmoid else pixels.SIGNED
        self._network = accelerate(generator) if fast_kernels else generator
        most = _CHUNK_IMAGES if pixels.is_image(self.shape) else _CHUNK_POINTS
        self.chunk_size = min(most, math.ceil(_CHUNK_VALUES / math.prod(self.shape)))

        scalar, turns = tf.TensorSpec((), tf.int64), tf.TensorSpec((None,), tf.int32)
        z, labels = (
            tf.TensorSpec((self.chunk_size, *self.latent_shape)),
            tf.TensorSpec((self.chunk_size,), tf.int32),
        )
        self._decode = tf.function(self._floats, [scalar, scalar, z, labels], autograph=False)
        self._draw = tf.function(self.draw, [scalar, scalar, turns], autograph=False)
        self._draw_first = tf.function(self.draw_first, [scalar, scalar, turns], autograph=False)
        self._finish = tf.function(self.finish, autograph=False)

    def sample(self, n: int, seed: int, labels: Any = None, quantize: bool = True) -> np.ndarray:
        """Return `n` samples: uint8 for images unless `quantize` is false, else floats."""
        return np.concatenate([chunk.samples for chunk in self.chunks(n, seed, labels, quantize)])

    def chunks(
        self, n: int, seed: int, labels: Any = None, quantize: bool = True
    ) -> Iterator[Chunk]:
        """Yield what `sample` returns, a few samples at a time."""
        require(n > 0, "n", n, "above 0")
        turns = self._turns(labels)
        for index, start in enumerate(range(0, n, self.chunk_size)):
            if index:
                floats, classes = self._draw(np.int64(seed), np.int64(index), turns)
            else:
                floats, classes = self._draw_first(np.int64(seed), np.int64(n), turns)
            samples = self._finish(floats) if quantize else floats
            yield Chunk(samples.numpy()[: n - start], classes.numpy()[: n - start])

    def interpolations(self, n: int, steps: int, seed: int, labels: Any = None) -> Iterator[Chunk]:
        """Yield `n` paths of `steps` frames; the i-th leads from sample i's latent to the next's.

        A path is cos θ · a + sin θ · b, which stays standard normal where a line would shrink.
        """
        require(n > 0 and steps > 1, "(n, steps)", (n, steps), "at least (1, 2)")
        size, turns = self.chunk_size, self._turns(labels)
        for start in range(0, n * steps, size):
            path, frame = np.divmod(start + np.arange(size), steps)
            index = path[0] // size
            pair = (self._inputs(seed, np.int64(index + k), turns) for k in (0, 1))
            z, classes = map(np.concatenate, zip(*pair, strict=True))
            row, angle = path - index * size, frame / (steps - 1) * np.pi / 2
            mixed = (np.cos(angle) * z[row].T + np.sin(angle) * z[row + 1].T).T.astype("float32")
            samples = self._finish(self._decode(np.int64(seed), index, mixed, classes[row]))
            yield Chunk(samples.numpy()[: n * steps - start], classes[row][: n * steps - start])

    def export(self, path: files.PathLike) -> None:
        """Write a SavedModel, which needs TensorFlow alone, in place of nothing but another."""
        exporting.write(self, path)

    def draw(self, seed: tf.Tensor, index: tf.Tensor, turns: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """In a graph, return the floats and the classes of the chunk with this index, from 1."""
        z, labels = self._inputs(seed, index, turns)
        return self._decode(seed, index, z, labels), labels

    def draw_first(self, seed: tf.Tensor, n: tf.Tensor, turns: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """In a graph, return the first `n` floats and classes, but no more than a chunk."""
        index, size = tf.zeros_like(seed), math.ceil(self.chunk_size / _PIECES)
        z, labels = self._inputs(seed, index, turns)
        n = tf.cast(tf.minimum(n, self.chunk_size), tf.int32)

        def piece(start: tf.Tensor) -> tf.Tensor:
            rows = (start + tf.range(size)) % self.chunk_size
            return self._run(self.generator, tf.gather(z, rows), tf.gather(labels, rows))

        with self._seeded_layers(seed, index):
            pieces = tf.map_fn(
                piece, tf.range(0, n, size), parallel_iterations=1, fn_output_signature=tf.float32
            )
        return tf.reshape(pieces, [-1, *self.shape])[:n], labels[:n]

    def finish(self, floats: tf.Tensor) -> tf.Tensor:
        """In a graph, round images to uint8."""
        if not pixels.is_image(self.shape):
            return floats
        levels = tf.round(pixels.rescale(floats, self.value_range, pixels.BYTES))
        return tf.saturate_cast(levels, tf.uint8)

    def _turns(self, labels: Any) -> np.ndarray:
        if labels is None:
            return np.array([-1], "int32")
        require(self.classes, "labels", labels, "left out, since the generator has no classes")
        turns = np.ravel(labels)
        is_valid = turns.dtype.kind in "iu" and np.isin(turns, range(self.classes)).all()
        require(is_valid, "labels", labels, f"whole numbers from 0 to {self.classes - 1}")
        return turns.astype("int32")

    def _inputs(self, seed: Any, index: Any, turns: Any) -> tuple[tf.Tensor, tf.Tensor]:
        size = self.chunk_size
        z = randomness.latents(size, self.latent_shape, seed, randomness.Stream.SAMPLING, index)
        if not self.classes:
            return z, tf.zeros(size, tf.int32)
        key = randomness.key(seed, randomness.Stream.CLASSES, index)
        odds = tf.math.log(self.class_counts)[None]
        drawn = tf.random.stateless_categorical(odds, size, key, tf.int32)[0]
        places = index * size + tf.range(size, dtype=tf.int64)
        given = tf.gather(turns, places % tf.size(turns, tf.int64))
        return z, tf.where(given < 0, drawn, given)

    def _floats(self, seed: Any, index: Any, z: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with self._seeded_layers(seed, index), autodiff.without_gradients():
            return self._run(self._network, z, labels)

    def _run(self, network: keras.Layer, z: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        inputs = inspection.with_labels(z, labels, self.classes)
        return tf.cast(network(inputs, training=False), tf.float32)

    @contextlib.contextmanager
    def _seeded_layers(self, seed: Any, index: Any) -> Iterator[None]:
        """Let a generator that adds noise even at inference follow this seed, not training's."""
        states = inspection.seed_states(self.generator)
        before = [tf.identity(state.value) for state in states]
        for number, state in enumerate(states):
            key = randomness.key(seed, randomness.Stream.LAYERS, index * len(states) + number)
            state.assign(tf.cast(key % (2**31 - 2), state.dtype))
        yield
        for state, value in zip(states, before, strict=True):
            state.assign(value)
