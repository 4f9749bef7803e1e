"""What a step works on: one replica's real samples, with latents and noise to match."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from lalpha_keras.gan import augmentation, randomness, replicas
from lalpha_keras.gan.randomness import Stream
from lalpha_keras.gan.sampling import Sampler
from lalpha_keras.networks.fast import autodiff


class Batch(NamedTuple):
    """One replica's share of a step's real samples, their classes, latents, and noise.

    The noise augments the generated samples; the real ones are augmented already.
    """

    real: tf.Tensor
    labels: tf.Tensor | None
    z: tf.Tensor
    noise: tf.Tensor | None
    share: replicas.Share


class Batches:
    """Makes each `Batch`, whose random numbers follow from the seed and its position alone.

    Args:
        sampler: Says what the generator takes.
        seed: A variable, so that a compiled step serves any seed and workers get the chief's.
        augment: The augmentation's policy, or "".
        use_xla: Draw XLA's own random numbers, even in a step that XLA does not compile. It
            usually compiles a small network's, whose latents shall depend on the seed alone.
    """

    def __init__(self, sampler: Sampler, seed: tf.Variable, augment: str, use_xla: bool) -> None:
        if augment:
            augmentation.check(augment, sampler.shape)
        self._sampler, self._seed, self._augment, self._use_xla = sampler, seed, augment, use_xla

    def __call__(self, data: Any, stream: Stream, position: Any) -> Batch:
        """Return the batch for what `train_step` or `test_step` was given."""
        real, labels, _ = keras.utils.unpack_x_y_sample_weight(data)
        share, sampler = replicas.Share(real.shape[0]), self._sampler

        def draw(shape: tuple[int, ...], stream: Stream) -> tf.Tensor:
            def normal(seed: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
                return randomness.latents(share.total, shape, seed, stream, position)

            function = autodiff.compiled(normal) if self._use_xla else normal
            return tf.cast(share.of(function(self._seed, position.value)), sampler.dtype)

        real_noise = fake_noise = None
        if self._augment and stream == Stream.TRAINING:
            both = draw((2, augmentation.NOISE_SIZE), Stream.AUGMENTATION)
            real_noise, fake_noise = tf.unstack(both, axis=1)
        real = self.augmented(share.of(real), real_noise)
        labels = share.of(labels) if sampler.classes else None
        return Batch(real, labels, draw(sampler.latent_shape, stream), fake_noise, share)

    def augmented(self, samples: tf.Tensor, noise: tf.Tensor | None) -> tf.Tensor:
        """Return the samples, changed as the noise says if there is any."""
        return samples if noise is None else augmentation.apply(self._augment, samples, noise)
