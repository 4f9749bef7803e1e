"""Small pairs without BatchNorm, which learn digits in minutes on a laptop."""

from keras import layers

from lalpha_keras.errors import require
from lalpha_keras.networks.initializers import Initializers, Layers, Shape

LATENT_SIZE = 64


def small_layers(init: Initializers, shape: Shape, width: int = 24) -> tuple[int, Layers, Layers]:
    """Return the latent size and both networks' layers, with two convolutions in each."""
    generator = _generator(init, shape, width, units=256)
    body = []
    for filters in width, 2 * width:
        body += [_convolution(init, layers.Conv2D, filters), layers.LeakyReLU(0.2)]
    return LATENT_SIZE, generator, body + _head(init, units=128)


def patch_layers(init: Initializers, shape: Shape, width: int = 16) -> tuple[int, Layers, Layers]:
    """Return the same, but with one convolution over 8x8 patches in the discriminator.

    A step passes through the discriminator more than twice as often as through the generator,
    and this one takes a fraction of the arithmetic.
    """
    generator = _generator(init, shape, width, units=16 * width)
    body = [_convolution(init, layers.Conv2D, 2 * width, stride=4), layers.LeakyReLU(0.2)]
    return LATENT_SIZE, generator, body + _head(init, units=8 * width)


def _generator(init: Initializers, shape: Shape, width: int, units: int) -> Layers:
    fits = len(shape) == 3 and shape[0] % 4 == shape[1] % 4 == 0
    expected = "(height, width, channels), with sides that are multiples of 4"
    require(fits, "The shape for the small and patch networks", shape, expected)
    rows, columns, channels = shape[0] // 4, shape[1] // 4, shape[2]
    return [
        *_dense(init, units),
        *_dense(init, rows * columns * 2 * width),
        layers.Reshape((rows, columns, 2 * width)),
        _convolution(init, layers.Conv2DTranspose, width),
        layers.LeakyReLU(0.2),
        _convolution(init, layers.Conv2DTranspose, channels),
        layers.Activation("tanh"),
    ]


def _head(init: Initializers, units: int) -> Layers:
    return [
        layers.Flatten(),
        *_dense(init, units),
        layers.Dense(1, kernel_initializer=init.glorot()),
    ]


def _dense(init: Initializers, units: int) -> Layers:
    return [layers.Dense(units, kernel_initializer=init.glorot()), layers.LeakyReLU(0.2)]


def _convolution(init: Initializers, kind: type, filters: int, stride: int = 2) -> layers.Layer:
    return kind(filters, 2 * stride, stride, "same", kernel_initializer=init.glorot())
