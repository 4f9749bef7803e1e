"""Run pretrained networks, whose kernels never change, as constants of the graph.

oneDNN rearranges a kernel before each use, unless it is a constant and the convolution runs
forwards. So each gradient is a forward convolution too, by another constant.
"""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras import internals, machine
from lalpha_keras.kernels import autodiff, choice
from lalpha_keras.kernels.autodiff import Map
from lalpha_keras.kernels.bands import padded
from lalpha_keras.kernels.convolution import Winograd, patches_for
from lalpha_keras.kernels.geometry import Axis
from lalpha_keras.pretrained.resnet import ResNet


class FixedResNet(keras.Layer):
    """Computes what a `ResNet` does; in bfloat16, if the processor can multiply that."""

    def __init__(self, network: ResNet) -> None:
        super().__init__(autocast=False, dtype="float32")
        self.network, self.built = network, True

    def compute_output_spec(self, images: Any) -> Any:
        """Return what the stock layer would."""
        return self.network.compute_output_spec(images)

    def call(self, images: tf.Tensor) -> list[tf.Tensor]:
        """Return the features."""
        dtype = self.network.variable_dtype
        inner = "bfloat16" if dtype == "float32" and machine.has_bfloat16() else dtype
        prepared = tf.cast(self.network.prepared(tf.cast(images, dtype)), inner)
        return [tf.cast(x, dtype) for x in self.network.features(prepared, _convolve, _pool)]


def for_inference(network: Any) -> Any:
    """Return a functional model's twin that has no gradients; anything else as it is."""
    if type(network) is keras.layers.Conv2D and network.activation is keras.activations.relu:
        return _Tiled(network)
    if internals.is_functional(network):
        return keras.models.clone_model(network, clone_function=for_inference)
    return network


class _Tiled(keras.Layer):
    """A plain convolution with its bias and ReLU, by tiles where those are faster."""

    def __init__(self, layer: keras.layers.Conv2D) -> None:
        super().__init__(autocast=False, dtype="float32")
        self.layer, self.built = layer, True

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return self.layer.compute_output_shape(shape)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        layer, coarse = self.layer, self.compute_output_shape(tuple(x.shape))[1:3]
        axes = map(
            Axis.as_in_keras, x.shape[1:3], coarse, layer.kernel_size, layer.strides, strict=True
        )
        method = choice.choose(*axes, layer.kernel.shape[2:], x.shape[0], False, is_fixed=True)
        if not isinstance(method, Winograd):
            return layer(x)
        with tf.init_scope():
            factors = method.transformed(tf.convert_to_tensor(layer.kernel.value))
        return _programs(method, relu=True)[-1](factors, x, layer.bias.value)


def fingerprint(model: keras.Model) -> bytes:
    """Return what changes when the weights do that a graph of this model has as constants."""
    networks = (x for x in internals.all_layers(model) if isinstance(x, ResNet))
    return np.array(
        [tf.reduce_sum(x.value) for network in networks for x in network.weights]
    ).tobytes()


def _convolve(
    x: tf.Tensor, kernel: Any, bias: Any, stride: int, skip: Any = None, relu: bool = True
) -> tf.Tensor:
    with tf.init_scope():
        kernel, bias = kernel.numpy(), bias.numpy().astype(x.dtype.as_numpy_dtype)
    size = len(kernel)
    axes = [Axis(side, -(-side // stride), size, stride, size // 2) for side in x.shape[1:3]]
    method = choice.choose(*axes, kernel.shape[2:], x.shape[0], False, is_fixed=True)
    down: Map
    up: Map
    # At stride 2 tiles save less than their transforms cost. In bfloat16 they lose too many digits.
    if isinstance(method, Winograd) and stride == 1 and x.dtype != tf.bfloat16:
        with tf.init_scope():
            factors = method.transformed(tf.constant(kernel))
        down, up, whole = (functools.partial(f, factors) for f in _programs(method, relu))
    else:
        down, up = _direct(x, kernel, *axes)
        whole = functools.partial(_finished, down, relu)

    # The gradient encloses the sum and the ReLU, so that they merge with the convolution.
    @tf.custom_gradient
    def unit(x: tf.Tensor, *skips: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        y = whole(x, tf.constant(bias), *skips)

        def gradient(slope: tf.Tensor) -> list[tf.Tensor]:
            if relu:
                slope = tf.raw_ops.ReluGrad(gradients=slope, features=tf.stop_gradient(y))
            return [autodiff.linear(up, down)(slope), *[slope] * len(skips)]

        return y, gradient

    return unit(x) if skip is None else unit(x, skip)


def _pool(x: tf.Tensor) -> tf.Tensor:
    """Do what `resnet.pool` does. TensorFlow's own gradient of it often misses oneDNN's kernel."""
    return _pool_along(1)(_pool_along(2)(x))


@functools.cache
def _pool_along(axis: int) -> Map:
    @autodiff.fused
    def pool(x: tf.Tensor) -> tf.Tensor:
        x = padded(x, axis, 0, x.shape[axis] % 2)
        pairs = tf.reshape(x, [*x.shape[:axis], -1, 2, *x.shape[axis + 1 :]])
        even, odd = tf.unstack(pairs, axis=axis + 1)
        before = padded(odd[*[slice(None)] * axis, :-1], axis, 1, 0)
        return tf.maximum(tf.maximum(before, even), odd)  # Of equals, the first gets the gradient.

    return pool


def _finished(down: Map, relu: bool, x: tf.Tensor, bias: tf.Tensor, *skips: Any) -> tf.Tensor:
    y = sum(skips, tf.nn.bias_add(down(x), bias))
    return tf.nn.relu(y) if relu else y


@functools.cache
def _programs(method: Winograd, relu: bool) -> list[Callable[..., tf.Tensor]]:
    """Return `down`, `up` and `_finished` as one XLA call each, whose first input is the kernel."""
    functions = (
        lambda kernel, x: method.down(x, kernel),
        lambda kernel, x: method.up(x, kernel),
        lambda kernel, *rest: _finished(lambda x: method.down(x, kernel), relu, *rest),
    )
    return list(map(autodiff.compiled, functions))


def _direct(x: tf.Tensor, kernel: np.ndarray, rows: Axis, columns: Axis) -> tuple[Map, Map]:
    """Return the convolution of tensors like x, and its transpose."""
    size, stride, dtype = rows.kernel, rows.stride, x.dtype.as_numpy_dtype
    patches = patches_for(rows, columns)

    def by_patches(direction: Callable[..., tf.Tensor]) -> Map:
        return lambda y: direction(y, tf.constant(kernel.astype(dtype)))

    if size == 1:
        return by_patches(patches.down), by_patches(patches.up)

    def down(fine: tf.Tensor) -> tf.Tensor:
        padding = "SAME" if stride == 1 else [(0, 0), *[(size // 2,) * 2] * 2, (0, 0)]
        return tf.nn.conv2d(fine, tf.constant(kernel.astype(dtype)), stride, padding)

    def up(coarse: tf.Tensor) -> tf.Tensor:
        # Each coarse pixel yields a square of stride x stride fine ones, from its neighbours.
        first, last = -(size // 2 // stride), (stride - 1 + size // 2) // stride
        neighbour, phase, element = np.ix_(range(first, last + 1), range(stride), range(size))
        meets = (phase + size // 2 - stride * neighbour == element).astype(kernel.dtype)
        other = np.einsum("apk,bql,klfc->abcpqf", meets, meets, kernel, optimize=True)
        other = tf.constant(other.reshape(*other.shape[:3], -1).astype(dtype))
        squares = tf.nn.conv2d(coarse, other, 1, "SAME")
        count, rows, columns, _ = squares.shape
        lines = tf.transpose(tf.reshape(squares, [count * rows, columns, stride, -1]), [0, 2, 1, 3])
        fine = tf.reshape(lines, [count, rows * stride, columns * stride, -1])
        return fine[:, : x.shape[1], : x.shape[2]]

    # At stride 2, nearly half of the elements of `other` are zeros, which patches leave out.
    return down, by_patches(patches.up) if (size, stride) == (3, 2) else up
