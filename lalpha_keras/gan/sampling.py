"""Draw samples from a generator, in Python or from a SavedModel."""

import math
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras import files, pixels
from lalpha_keras.errors import InputError, require
from lalpha_keras.gan import inspection, randomness
from lalpha_keras.networks.fast.twin import accelerate

# Samples are made in whole chunks, so the i-th depends on the seed and on i alone. A chunk
# holds this many images or points, or fewer if that would be more than this many numbers.
_CHUNK_IMAGES, _CHUNK_POINTS, _CHUNK_VALUES = 128, 1024, 2**19


class Sampler:
    """Samples a generator in inference mode, always with its current weights.

    Attributes:
        latent_shape: The shape of one latent.
        shape: The shape of one sample.
        dtype: The type of the generator's weights.
        value_range: Black and white: [0, 1] if the generator ends in a sigmoid, else [-1, 1].
    """

    def __init__(self, generator: keras.Model, fast_kernels: bool = True) -> None:
        self._generator = generator
        self.latent_shape = inspection.latent_shape(generator)
        output = inspection.trace(generator, self.latent_shape)
        self.shape, self.dtype = output.shape, inspection.float_type(generator)
        self.value_range = pixels.UNIT if output.is_sigmoid else pixels.SIGNED
        self._network = accelerate(generator) if fast_kernels else generator
        most = _CHUNK_IMAGES if pixels.is_image(self.shape) else _CHUNK_POINTS
        self._chunk_size = min(most, math.ceil(_CHUNK_VALUES / math.prod(self.shape)))
        scalar = tf.TensorSpec((), tf.int64)
        self._floats = tf.function(self._float_chunk, [scalar, scalar], autograph=False)
        self._finished = tf.function(self._finished_chunk, [scalar, scalar], autograph=False)

    def sample(self, n: int, seed: int, quantize: bool = True) -> np.ndarray:
        """Return `n` samples: uint8 for images unless `quantize` is false, else floats."""
        return np.concatenate(list(self.chunks(n, seed, quantize)))

    def chunks(self, n: int, seed: int, quantize: bool = True) -> Iterator[np.ndarray]:
        """Yield what `sample` returns, a few samples at a time."""
        require(n > 0, "n", n, "above 0")
        draw = self._finished if quantize else self._floats
        for index, start in enumerate(range(0, n, self._chunk_size)):
            yield draw(np.int64(seed), np.int64(index)).numpy()[: n - start]

    def export(self, path: files.PathLike) -> None:
        """Write a SavedModel with `serve(z)` and `sample(n, seed)`, which needs TensorFlow alone.

        It replaces an earlier SavedModel at that path, but nothing else.
        """
        _refuse_to_replace_other_files(Path(path))
        size = self._chunk_size

        def serve(z: tf.Tensor) -> tf.Tensor:
            return tf.cast(self._generator(z, training=False), tf.float32)

        def sample(n: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
            chunks = tf.map_fn(
                lambda index: self._finished(seed, index),
                tf.range(tf.cast((n + size - 1) // size, tf.int64)),
                parallel_iterations=1,
                fn_output_signature=tf.uint8 if pixels.is_image(self.shape) else tf.float32,
            )
            return tf.reshape(chunks, [-1, *self.shape])[:n]

        module = tf.Module()
        module.weights = [variable.value for variable in self._generator.variables]
        z = tf.TensorSpec((None, *self.latent_shape), tf.float32, "z")
        module.serve = tf.function(serve, [z], autograph=False)
        scalars = [tf.TensorSpec((), tf.int32, "n"), tf.TensorSpec((), tf.int32, "seed")]
        module.sample = tf.function(
            lambda n, seed: sample(n, tf.cast(seed, tf.int64)), scalars, autograph=False
        )
        signatures = {"serving_default": module.serve, "sample": module.sample}
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        with files.replacing(path) as draft:
            tf.saved_model.save(module, str(draft), signatures, options)

    def _float_chunk(self, seed: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
        stream = randomness.Stream.SAMPLING
        z = randomness.latents(self._chunk_size, self.latent_shape, seed, stream, index)
        return tf.cast(self._network(z, training=False), tf.float32)

    def _finished_chunk(self, seed: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
        samples = self._floats(seed, index)
        if not pixels.is_image(self.shape):
            return samples
        levels = tf.round(pixels.rescale(samples, self.value_range, pixels.BYTES))
        return tf.saturate_cast(levels, tf.uint8)


def _refuse_to_replace_other_files(path: Path) -> None:
    parts = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}
    if path.is_file() or (path.is_dir() and not {x.name for x in path.iterdir()} <= parts):
        raise InputError(f"{path} holds other files; expected a new folder or a SavedModel.")
