"""Build an architecture's networks by its name."""

from collections.abc import Sequence
from typing import Any

import keras

from lalpha_keras import files, parts
from lalpha_keras.architectures import ARCHITECTURES
from lalpha_keras.architectures.architecture import Request, Units
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.errors import require
from lalpha_keras.networks import inspection


def build(
    name: str,
    shape: Sequence[int],
    latent_size: int | None = None,
    seed: int | None = None,
    width: int | None = None,
    classes: int = 0,
    units: Units | None = None,
    data: Dataset | None = None,
    pretrained: files.PathLike | None = None,
) -> tuple[keras.Model, keras.Model]:
    """Return a new generator and a discriminator that returns logits.

    Args:
        name: One of `ARCHITECTURES`, or `module:function(arguments)`.
        shape: The shape of one example, such as (28, 28, 1).
        latent_size: The length of the generator's input; by default the architecture's own.
        seed: Fixes the initial weights. Without it, `keras.utils.set_random_seed` does.
        width: The channels of the hidden layers next to the image, or for "ring" the units of
            the discriminator's. The papers' image networks have none.
        classes: If not 0, both networks also take one-hot labels of this length.
        units: For points of any scale, arrays of each coordinate's mean and spread, to which
            the networks' ends are then fitted.
        data: The training data, from `datasets.load`, which the "table" networks start from.
        pretrained: For "projected", ResNet-18's `.safetensors` file; by default it is downloaded.
    """
    architecture = ARCHITECTURES.find(name)
    require(latent_size is None or latent_size > 0, "latent_size", latent_size, "above 0")
    have_width = ", ".join(name for name, x in ARCHITECTURES.items() if x.width)
    has_width = width is None or (width > 0 and architecture.width)
    require(has_width, "width", width, f"above 0, and only for {have_width}")
    require(classes == 0 or classes > 1, "The number of classes", classes, "at least 2")
    is_read = pretrained is None or architecture.is_pretrained
    require(is_read, "pretrained", pretrained, "left out for networks without a pretrained part")
    request = Request(tuple(shape), classes, latent_size, width, seed, units, data, pretrained)
    if name in ARCHITECTURES:
        return architecture.build(request)
    if seed is not None:
        keras.utils.set_random_seed(seed)
    with parts.blaming("architecture", name):
        return _fitted(architecture.build(request), request, architecture.applies_units)


def _fitted(pair: Any, request: Request, has_units: bool) -> tuple[keras.Model, keras.Model]:
    """Check a user's networks, and let them work on points without their units."""
    are_models = (
        isinstance(pair, Sequence) and [isinstance(x, keras.Model) for x in pair] == [True] * 2
    )
    require(are_models, "Its result", pair, "two Keras models, the generator and the discriminator")
    generator, discriminator = pair
    latent, classes = inspection.latents_and_classes(generator)
    require(classes == request.classes, "The generator's classes", classes, str(request.classes))
    made = inspection.trace(generator, latent, classes)[0].shape
    require(made == request.shape, "The shape of a sample", made, str(request.shape))
    inspection.trace(discriminator, made, classes)
    if request.units is None or has_units:
        return generator, discriminator

    def around(network: keras.Model, shape: Any, before: Any, after: Any) -> keras.Model:
        x, labels = keras.Input(shape), [keras.Input((classes,))] if classes else []
        y = network([before(x), *labels] if labels else before(x))
        return keras.Model([x, *labels] if labels else x, after(y))

    ((on,), (off,)), same = request.scalings(), lambda x: x
    return around(generator, latent, same, on), around(discriminator, made, off, same)
