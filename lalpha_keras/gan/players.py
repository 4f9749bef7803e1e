"""The two networks as the step calls them."""

import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras.errors import InputError
from lalpha_keras.gan import warm_up
from lalpha_keras.kernels.twin import accelerate, suits_xla
from lalpha_keras.losses.cpe import widened
from lalpha_keras.networks import cost, inspection
from lalpha_keras.sampling.sampler import Sampler

type Labels = tf.Tensor | None
_SMALL = 1_500_000  # With fewer weights than this, the overhead of each operation matters.
# Once a batch's pass through both networks takes more operations, one XLA program is no faster.
_MOST_XLA_FLOPS = 1e9


class Players:
    """Runs the generator and the discriminator, by fast kernels if asked.

    It is no Keras object, so that nothing in it is saved twice.

    Attributes:
        is_small: Whether a step is so short that overhead dominates it.
        largest_xla_batch: The most samples for which a CPU gains if XLA compiles the whole step.
        head_sizes: How many logits each of the discriminator's outputs has for a sample.
        units: The mean and the spread in which penalties see points, or None.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        sampler: Sampler,
        fast_kernels: bool,
        units: tuple[Any, Any] | None,
    ) -> None:
        shape, classes = sampler.shape, sampler.classes
        given = [shape, (classes,)] if classes else [shape]
        taken = inspection.input_shapes(discriminator) or given
        fits = map(
            tf.TensorShape.is_compatible_with, map(tf.TensorShape, taken), given, strict=True
        )
        if len(taken) != len(given) or not all(fits):
            labels = f" with {classes} classes" if classes else ""
            raise InputError(
                f"The generator makes samples of shape {shape}{labels}; the discriminator takes "
                f"{' and '.join(map(str, taken))}."
            )
        self._classes = classes
        self.units = None if units is None else [np.ravel(x).tolist() for x in units]
        self._heads, self.dtype = inspection.trace(discriminator, shape, classes), sampler.dtype
        self.head_sizes = [math.prod(head.shape) for head in self._heads]
        self._stock_generator = generator
        self.is_small = generator.count_params() + discriminator.count_params() < _SMALL
        self.largest_xla_batch = 0.0
        if fast_kernels and self.is_small and suits_xla(generator) and suits_xla(discriminator):
            flops = cost.flops(generator) + cost.flops(discriminator)
            self.largest_xla_batch = _MOST_XLA_FLOPS / max(flops, 1)
        self.generator, self.discriminator = (
            accelerate(model) if fast_kernels else model for model in (generator, discriminator)
        )

    def generate(self, z: tf.Tensor, labels: Labels, step: Any = None) -> tf.Tensor:
        """Return samples in training mode at the step with this number, or else at inference."""
        inputs = inspection.with_labels(z, labels, self._classes)
        if step is None:
            return self.generator(inputs, training=False)
        with warm_up.warming_up(self._stock_generator, warm_up.early_share(step)):
            return self.generator(inputs, training=True)

    def discriminate(self, samples: tf.Tensor, labels: Labels, training: bool) -> tuple[Any, Any]:
        """Return each head's logits, as rows in at least float32, and the layers' own losses."""

        def run(samples: tf.Tensor) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
            inputs = inspection.with_labels(samples, labels, self._classes)
            outputs = keras.tree.flatten(self.discriminator(inputs, training=training))
            heads = [
                tf.reshape(widened(inspection.logits_of(x) if head.is_sigmoid else x), [-1, size])
                for x, head, size in zip(outputs, self._heads, self.head_sizes, strict=True)
            ]
            losses = self.discriminator.losses  # Keras lists those on weights last.
            return heads, losses[: len(losses) - len(self.weight_losses())]

        if tf.executing_eagerly() and any(head.is_sigmoid for head in self._heads):
            return tf.function(run, autograph=False)(samples)  # Only a graph can be looked into.
        return run(samples)

    def weight_losses(self) -> list[tf.Tensor]:
        """Return the regularisers of the discriminator's weights, which count once in a step."""
        return [x.regularizer(x) for x in self.discriminator.trainable_weights if x.regularizer]
