"""The architectures by name."""

import functools
from collections.abc import Callable, Sequence

import keras
import numpy as np

from lalpha_keras.errors import require
from lalpha_keras.networks import conditioning, dcgan, dual, paper, small
from lalpha_keras.networks.initializers import Initializers, Layers

ARCHITECTURES: dict[str, Callable[..., tuple[int, Layers, Layers]]] = {
    "paper": functools.partial(paper.layers_for, variant="paper"),
    "original": functools.partial(paper.layers_for, variant="original"),
    "original_slk": functools.partial(paper.layers_for, variant="original_slk"),
    "ring": dual.ring_layers,
    "stacked": dual.stacked_layers,
    "small": small.small_layers,
    "patch": small.patch_layers,
    "channelwise": small.channel_layers,
    "dcgan": dcgan.layers_for,
    "tuned": functools.partial(dcgan.layers_for, width=16, least_grid=3),
}
_HAVE_WIDTH = "ring", "small", "patch", "channelwise", "dcgan", "tuned"


def build(
    name: str,
    shape: Sequence[int],
    latent_size: int | None = None,
    seed: int | None = None,
    *,
    width: int | None = None,
    classes: int = 0,
    points: np.ndarray | None = None,
) -> tuple[keras.Model, keras.Model]:
    """Return a new generator and a discriminator that returns logits.

    Args:
        name: One of `ARCHITECTURES`.
        shape: The shape of one example, such as (28, 28, 1).
        latent_size: The length of the generator's input; by default the architecture's own.
        seed: Fixes the initial weights. Without it, `keras.utils.set_random_seed` does.
        width: The channels of the hidden layers next to the image, or for "ring" the units of
            the discriminator's. The papers' image networks have none.
        classes: If not 0, both networks also take one-hot labels of this length.
        points: Training points of any scale, to which the networks' ends are then fitted.
    """
    require(name in ARCHITECTURES, "architecture", name, f"one of {', '.join(ARCHITECTURES)}")
    require(latent_size is None or latent_size > 0, "latent_size", latent_size, "above 0")
    has_width = width is None or (width > 0 and name in _HAVE_WIDTH)
    require(has_width, "width", width, f"above 0, and only for {', '.join(_HAVE_WIDTH)}")
    require(classes == 0 or classes > 1, "The number of classes", classes, "at least 2")
    shape, options = tuple(shape), {"width": width} if width else {}
    usual_size, g_layers, d_layers = ARCHITECTURES[name](Initializers(seed), shape, **options)
    latent_size = latent_size or usual_size
    if points is not None:
        mean, spread = points.mean(axis=0, dtype=float), points.std(axis=0, dtype=float)
        inverse = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        g_layers.append(_affine(spread, mean))
        d_layers.insert(0, _affine(inverse, -mean * inverse))
    if classes:
        return (
            conditioning.generator(latent_size, g_layers, classes),
            conditioning.discriminator(shape, d_layers, classes),
        )
    return (
        keras.Sequential([keras.Input((latent_size,)), *g_layers], name="generator"),
        keras.Sequential([keras.Input(shape), *d_layers], name="discriminator"),
    )


def _affine(scale: np.ndarray, offset: np.ndarray) -> keras.Layer:
    return keras.layers.Rescaling(scale.tolist(), offset.tolist(), dtype="float32")
