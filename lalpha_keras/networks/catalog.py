"""The architectures by name."""

import functools
from collections.abc import Callable, Sequence

import keras

from lalpha_keras.errors import require
from lalpha_keras.networks import dual, paper, small
from lalpha_keras.networks.initializers import Initializers, Layers, Shape

ARCHITECTURES: dict[str, Callable[[Initializers, Shape], tuple[int, Layers, Layers]]] = {
    "paper": functools.partial(paper.layers_for, variant="paper"),
    "original": functools.partial(paper.layers_for, variant="original"),
    "original_slk": functools.partial(paper.layers_for, variant="original_slk"),
    "ring": dual.ring_layers,
    "stacked": dual.stacked_layers,
    "small": small.layers_for,
}


def build(
    name: str, shape: Sequence[int], latent_size: int | None = None, seed: int | None = None
) -> tuple[keras.Model, keras.Model]:
    """Return a new generator and a discriminator that returns logits.

    Args:
        name: One of `ARCHITECTURES`.
        shape: The shape of one example, such as (28, 28, 1).
        latent_size: The length of the generator's input; by default the architecture's own.
        seed: Fixes the initial weights. Without it, `keras.utils.set_random_seed` does.
    """
    require(name in ARCHITECTURES, "architecture", name, f"one of {', '.join(ARCHITECTURES)}")
    require(latent_size is None or latent_size > 0, "latent_size", latent_size, "above 0")
    usual_size, g_layers, d_layers = ARCHITECTURES[name](Initializers(seed), tuple(shape))
    latents = keras.Input((latent_size or usual_size,))
    return (
        keras.Sequential([latents, *g_layers], name="generator"),
        keras.Sequential([keras.Input(tuple(shape)), *d_layers], name="discriminator"),
    )
