"""Run a model's layers through the fast kernels wherever those apply and win."""

import collections
import itertools
import math
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from lalpha_keras import internals, machine
from lalpha_keras.kernels import choice, elementwise, enlarging
from lalpha_keras.kernels.convolution import mirrored
from lalpha_keras.kernels.fixed import FixedResNet
from lalpha_keras.kernels.geometry import Axis
from lalpha_keras.losses.cpe import widened
from lalpha_keras.pretrained.resnet import ResNet

_CONVOLUTIONS = layers.Conv2D, layers.Conv2DTranspose
_OTHER_KNOWN_LAYERS = (
    *(layers.Dense, layers.BatchNormalization, layers.Dropout),
    *(layers.LeakyReLU, layers.ReLU, layers.Activation, layers.Flatten, layers.Reshape),
    *(layers.Rescaling, layers.Cropping2D, layers.Concatenate, layers.Dot, layers.InputLayer),
    *(layers.Permute, layers.Embedding, layers.GaussianNoise),
)


def suits_xla(model: keras.Layer) -> bool:
    """Say whether the twin is known to run well on a CPU as one XLA program."""
    if type(model) is keras.Sequential or internals.is_functional(model):
        return all(map(suits_xla, model.layers))
    is_known = type(model) in _CONVOLUTIONS + _OTHER_KNOWN_LAYERS
    return is_known and _is_ordinary(model) and model.variable_dtype == "float32"


def accelerate(model: keras.Layer) -> keras.Layer:
    """Return a layer that computes what `model` does, with the very same weights.

    With a GPU, or for a subclassed model, whose layers' order is hidden, that is `model`.
    """
    if tf.config.list_logical_devices("GPU"):
        return model
    if type(model) in _CONVOLUTIONS:
        return Chain([model])
    if type(model) is ResNet:
        return FixedResNet(model)
    if type(model) is keras.Sequential:
        return Chain(model.layers)
    if internals.is_functional(model):
        return keras.models.clone_model(model, clone_function=accelerate)
    return model


class Chain(keras.Layer):
    """Layers applied one after another."""

    def __init__(self, stack: list[keras.Layer]) -> None:
        super().__init__(autocast=False, dtype="float32")  # Whatever the global policy is.
        self.stack = [accelerate(x) if isinstance(x, keras.Model) else x for x in stack]
        self.built = True

    def compute_output_spec(self, x: Any, training: bool = False) -> Any:
        """Return what the stock layers would."""
        for layer in self.stack:
            x = layer.compute_output_spec(x)
        return x

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Apply the layers: in blocks where that is faster, else as they are."""
        waiting = collections.deque(self.stack)
        while waiting:
            before = len(waiting)
            x = _run_block(waiting, x, training)
            if len(waiting) == before:
                x = waiting.popleft()(x)
        return x


def _run_block(waiting: collections.deque[keras.Layer], x: tf.Tensor, training: bool) -> tf.Tensor:
    """Take and run what leads of: convolution, BatchNorm, (leaky) ReLU, dropout."""

    def take(*kinds: type) -> Any:
        nonlocal x
        if not (waiting and type(waiting[0]) in kinds and _is_ordinary(waiting[0])):
            return None
        if not x.shape.is_fully_defined():
            return None
        x = tf.cast(x, _dtype(waiting[0]))
        return waiting.popleft()

    def plus(bias: Any) -> tf.Tensor:
        return x if bias is None else x + tf.cast(bias.value, x.dtype)

    bias, enlarger = None, take(layers.UpSampling2D) if _enlarges_and_convolves(waiting) else None
    is_emulated = _dtype(waiting[0]) != waiting[0].compute_dtype
    if layer := take(*_CONVOLUTIONS, *[layers.Dense] * is_emulated):
        kernel, bias = tf.cast(layer.kernel, x.dtype), layer.bias
        if type(layer) is layers.Dense:
            x = x @ kernel
        else:
            x = enlarging.convolve(x, kernel) if enlarger else _convolve(layer, x, kernel)
        if layer.activation is not keras.activations.linear:
            x, bias = layer.activation(plus(bias)), None

    norm, activation = take(layers.BatchNormalization), take(layers.LeakyReLU, layers.ReLU)
    dropout = take(layers.Dropout)
    rate = dropout.rate if dropout and training else 0.0
    seed = dropout.seed_generator.next() if rate else tf.zeros(2, tf.int64)
    slope = float(activation.negative_slope) if activation else None
    then = elementwise.tail(slope, rate)
    if norm:
        return elementwise.batch_normalize(norm, plus(bias), then, seed, training)
    if rate or (activation and bias is not None):
        bias = tf.zeros((), widened(x).dtype) if bias is None else tf.convert_to_tensor(bias.value)
        return elementwise.shift(then)(x, bias, seed)
    return activation(plus(bias)) if activation else plus(bias)


def _dtype(layer: keras.Layer) -> str:
    """Return what the layer computes in here: bfloat16 only where oneDNN gains by it."""
    gains = machine.has_bfloat16() and not internals.inside_xla()
    is_slow = layer.compute_dtype == "bfloat16" and not gains
    return "float32" if is_slow else layer.compute_dtype


def _is_ordinary(layer: keras.Layer) -> bool:
    """Say whether the layer uses no option that the fast kernels lack."""
    config = layer.get_config()
    ordinary = {
        "data_format": "channels_last",
        "dilation_rate": (1, 1),
        "groups": 1,
        "output_padding": None,
        "center": True,
        "scale": True,
        "renorm": False,
        "synchronized": False,
        "axis": -1,
        "max_value": None,
        "threshold": 0,
        "noise_shape": None,
    }
    if type(layer) is layers.Rescaling:  # Its `scale` is not BatchNorm's.
        del config["scale"]
    return (
        layer.dtype_policy.name in ("float32", "float64", "mixed_bfloat16")
        and layer.activity_regularizer is None
        and config.get("rate", 0) < 1
        and all(config.get(option, value) == value for option, value in ordinary.items())
    )


def _enlarges_and_convolves(waiting: collections.deque[keras.Layer]) -> bool:
    """Say whether the next two layers repeat each pixel 2x2 times, and convolve by 3x3."""
    match list(itertools.islice(waiting, 2)):
        case [
            layers.UpSampling2D(size=(2, 2), interpolation="nearest"),
            layers.Conv2D(kernel_size=(3, 3), strides=(1, 1), padding="same") as second,
        ]:
            return type(second) is layers.Conv2D and _is_ordinary(second)
    return False


def _convolve(layer: keras.Layer, x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """Return the layer's convolution of x, without its bias."""
    up, padding = type(layer) is layers.Conv2DTranspose, layer.padding.upper()
    sizes, strides = (x.shape[1:3], layer.compute_output_shape(tuple(x.shape))[1:3]), layer.strides
    fine, coarse = sizes[::-1] if up else sizes
    axes = list(map(Axis.as_in_keras, fine, coarse, kernel.shape[:2], strides, strict=True))
    # At stride 1 either side can be the fine one, by mirroring. Pick the thinner.
    mirrors = math.prod(strides) == 1 and kernel.shape[3] < kernel.shape[2]
    axes = [axis.mirrored() for axis in axes] if mirrors else axes
    channels = tuple(kernel.shape[2:])[:: -1 if mirrors else 1]
    context = x.shape[0], internals.inside_xla(), x.dtype == tf.bfloat16
    if method := choice.choose(*axes, channels, *context):
        kernel = mirrored(kernel) if mirrors else kernel
        return (method.up if up != mirrors else method.down)(x, kernel)
    if up:
        shape = [x.shape[0], *sizes[1], kernel.shape[2]]
        return tf.nn.conv2d_transpose(x, kernel, shape, strides, padding)
    return tf.nn.conv2d(x, kernel, strides, padding)
