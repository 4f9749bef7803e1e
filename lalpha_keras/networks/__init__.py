"""Generators and discriminators, made of stock Keras layers. Any Keras backend."""

import keras  # noqa: F401  (first: see `lalpha_keras._register_with_keras`)

from lalpha_keras.networks.catalog import ARCHITECTURES, build

__all__ = ["ARCHITECTURES", "build"]
