"""The GAN as a `keras.Model`."""

import keras  # noqa: F401  (first: see `lalpha_keras._register_with_keras`)

from lalpha_keras.gan.model import LAlphaGAN
from lalpha_keras.gan.sampling import Sampler

__all__ = ["LAlphaGAN", "Sampler"]
