"""The two networks as the step calls them."""

from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from lalpha_keras.errors import InputError
from lalpha_keras.gan import inspection
from lalpha_keras.losses.cpe import widened
from lalpha_keras.networks.fast.twin import accelerate, suits_xla

_SMALL = 1_500_000  # With fewer weights than this, the overhead of each operation matters.


class Players:
    """Runs the generator and the discriminator, by fast kernels if asked.

    It is no Keras object, so that nothing in it is saved twice.

    Attributes:
        is_small: Whether a step is so short that overhead dominates it.
        suits_xla: Whether XLA can compile a whole step well for a CPU.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        shape: tuple[int, ...],
        fast_kernels: bool,
    ) -> None:
        expected = tuple(getattr(discriminator, "input_shape", (None, *shape))[1:])
        if len(expected) != len(shape) or not tf.TensorShape(expected).is_compatible_with(shape):
            raise InputError(
                f"The generator makes samples of shape {shape}; the discriminator takes {expected}."
            )
        self._ends_in_sigmoid = inspection.trace(discriminator, shape).is_sigmoid
        self._norms = [
            x for x in _layers_of(generator) if type(x) is keras.layers.BatchNormalization
        ]
        self.is_small = generator.count_params() + discriminator.count_params() < _SMALL
        self.suits_xla = fast_kernels and suits_xla(generator) and suits_xla(discriminator)
        self.generator, self.discriminator = (
            accelerate(model) if fast_kernels else model for model in (generator, discriminator)
        )

    def generate(self, z: tf.Tensor, step: Any) -> tf.Tensor:
        """Return samples in training mode, at the step with this number, from 0.

        BatchNorm's moving statistics start at 0 and 1 and take hundreds of steps to forget
        that, so early samples would be noise. Here the first batch replaces them, and the
        momentum then rises as step / (step + 10) to the layer's own. Training never reads them.
        """
        statistics = [
            (variable, tf.identity(variable.value), norm.momentum)
            for norm in self._norms
            if norm.trainable and norm.momentum < 1
            for variable in (norm.moving_mean, norm.moving_variance)
        ]
        samples = self.generator(z, training=True)
        for variable, before, momentum in statistics:
            haste = 10 / (tf.cast(step, before.dtype) + 10) / (1 - momentum)
            variable.assign_add((variable.value - before) * tf.maximum(haste - 1, 0))
        return samples

    def judge(self, samples: tf.Tensor, training: bool) -> tf.Tensor:
        """Return the discriminator's logits, a row for each sample, in at least float32."""

        def logits_of(samples: tf.Tensor) -> tf.Tensor:
            output = self.discriminator(samples, training=training)
            logits = inspection.before_sigmoid(output) if self._ends_in_sigmoid else output
            return tf.reshape(widened(logits), [-1, output.shape[1:].num_elements()])

        if self._ends_in_sigmoid and tf.executing_eagerly():  # Only a graph can be looked into.
            return tf.function(logits_of, autograph=False)(samples)
        return logits_of(samples)


def _layers_of(model: keras.Layer) -> Iterator[keras.Layer]:
    for layer in getattr(model, "layers", ()):
        yield layer
        yield from _layers_of(layer)
