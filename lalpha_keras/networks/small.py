"""A small pair without BatchNorm, which learns digits in minutes on a laptop."""

from keras import layers

from lalpha_keras.errors import require
from lalpha_keras.networks.initializers import Initializers, Layers, Shape

LATENT_SIZE, WIDTH = 64, 24


def layers_for(init: Initializers, shape: Shape, width: int = WIDTH) -> tuple[int, Layers, Layers]:
    """Return the latent size and both networks' layers."""
    fits = len(shape) == 3 and shape[0] % 4 == shape[1] % 4 == 0
    expected = "(height, width, channels), with sides that are multiples of 4"
    require(fits, "The shape for the small networks", shape, expected)
    rows, columns, channels = shape[0] // 4, shape[1] // 4, shape[2]

    def dense(units: int) -> Layers:
        return [layers.Dense(units, kernel_initializer=init.glorot()), layers.LeakyReLU(0.2)]

    def convolution(kind: type, filters: int) -> layers.Layer:
        return kind(filters, 4, 2, "same", kernel_initializer=init.glorot())

    generator = [
        *dense(256),
        *dense(rows * columns * 2 * width),
        layers.Reshape((rows, columns, 2 * width)),
        convolution(layers.Conv2DTranspose, width),
        layers.LeakyReLU(0.2),
        convolution(layers.Conv2DTranspose, channels),
        layers.Activation("tanh"),
    ]
    discriminator = [
        convolution(layers.Conv2D, width),
        layers.LeakyReLU(0.2),
        convolution(layers.Conv2D, 2 * width),
        layers.LeakyReLU(0.2),
        layers.Flatten(),
        *dense(128),
        layers.Dense(1, kernel_initializer=init.glorot()),
    ]
    return LATENT_SIZE, generator, discriminator
