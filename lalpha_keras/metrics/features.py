"""Feature networks: the shipped `digits` classifier, or any Keras model."""

import functools
import hashlib
import importlib.resources

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras import pixels
from lalpha_keras.errors import require
from lalpha_keras.metrics.images import Images
from lalpha_keras.networks.fast.twin import accelerate

NAMES = ("digits",)


@functools.cache
def digit_classifier() -> keras.Model:
    """Return the classifier that `train_digits.py` made: 32x32x1 in [-1, 1] to 10 logits."""
    return keras.saving.load_model(str(importlib.resources.files(__package__) / "digits.keras"))


class FeatureNetwork:
    """Maps images to a row of features each.

    The model gets images in [-1, 1], resized if its input has a size. Gray is repeated for a
    model of three channels. For a model of one, colour channels go through one at a time, and
    their features are joined and divided by √channels, so gray scores the same as tiled RGB.

    Args:
        model: "digits", the 128 features before that classifier's last layer, or a Keras model.
        batch_size: How many images go through at once; it does not change the result.

    Attributes:
        name: What to record beside a score. For a Keras model it has a hash of the weights.
    """

    def __init__(self, model: str | keras.Model, batch_size: int = 250) -> None:
        if isinstance(model, keras.Model):
            digest = hashlib.sha256(b"".join(weight.tobytes() for weight in model.get_weights()))
            self.name = f"{model.name}@{digest.hexdigest()[:8]}"
        else:
            require(model in NAMES, "features", model, f"a Keras model or {', '.join(NAMES)}")
            self.name = model
            model = keras.Sequential([keras.Input((32, 32, 1)), *digit_classifier().layers[:-2]])
        self._input_shape = getattr(model, "input_shape", (None,) * 4)[1:]
        is_for_images = len(self._input_shape) == 3
        require(is_for_images, "The feature network's input", self._input_shape, "an image")
        self._model, self._batch_size = accelerate(model), batch_size
        self._graph = tf.function(self._features, autograph=False)

    def __call__(self, images: Images) -> np.ndarray:
        """Return float32 features of shape (count, features)."""
        batches = images.batches(self._batch_size, pixels.SIGNED, "float32")
        return np.concatenate([self._graph(batch).numpy() for batch in batches])

    def _features(self, images: tf.Tensor) -> tf.Tensor:
        (count, *size, channels), (*wanted_size, wanted_channels) = images.shape, self._input_shape
        if self.name == "digits" and size != wanted_size:
            images = (
                tf.image.resize(images, (28, 28), antialias=True) if size != [28, 28] else images
            )
            images = tf.pad(images, [(0, 0), (2, 2), (2, 2), (0, 0)], constant_values=-1)
        elif None not in wanted_size and size != wanted_size:
            images = tf.image.resize(images, wanted_size, antialias=True)

        if wanted_channels == 1:
            planes = tf.reshape(tf.transpose(images, [0, 3, 1, 2]), [-1, *images.shape[1:3], 1])
            features = self._model(planes, training=False) / channels**0.5
        else:
            wanted = wanted_channels or channels
            require(channels in (1, wanted), "The images' channels", channels, f"1 or {wanted}")
            features = self._model(tf.tile(images, [1, 1, 1, wanted // channels]), training=False)
        return tf.reshape(tf.cast(features, tf.float32), [count, -1])
