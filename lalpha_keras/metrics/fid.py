"""`fid`: TF-GAN's Fréchet distance between a feature network's activations."""

from typing import Any

import keras
import numpy as np

from lalpha_keras import pixels
from lalpha_keras.metrics import tfgan
from lalpha_keras.metrics.features import FeatureNetwork
from lalpha_keras.metrics.images import Images


def fid(
    real: Any,
    fake: Any,
    features: str | keras.Model = "digits",
    value_range: pixels.Range | None = None,
) -> float:
    """Return the score between two arrays of images, each uint8 or floats in [-1, 1].

    It compares only with scores from the same feature network and the same sample counts.
    """
    return FID(Images.of(real, value_range), FeatureNetwork(features))(Images.of(fake, value_range))


class FID:
    """The score against fixed real images, whose features are computed once."""

    def __init__(self, real: Images, network: FeatureNetwork) -> None:
        self._network, self._shape, self._real = network, real.values.shape[1:], network(real)

    def __call__(self, fake: Images) -> float:
        """Return the score of generated images."""
        fake.require_shape(self._shape)
        distance = tfgan.classifier_metrics().frechet_classifier_distance_from_activations
        score = distance(self._real.astype(float), self._network(fake).astype(float))
        return float(np.maximum(score, 0))  # Rounding can take equal sets just below 0.
