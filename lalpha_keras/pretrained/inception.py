"""Inception v3 in Keras, with torchvision's ImageNet weights as timm publishes them."""

import re
from typing import Any

import keras
from keras import layers

from lalpha_keras.pretrained.weights import Published, Weights, folded

WEIGHTS = Published(
    "timm/inception_v3.tv_in1k",
    ("Mixed_7c.branch1x1.conv.weight", 566),
    "Name a copy of it as `features='FILE'`. Or use `features='dinov2'`, if an earlier run "
    "has fetched that, or `features='digits'`, which needs no download.",
)
INPUT, FLOPS = (299, 299, 3), 11.4e9

# Each block joins its branches. A branch is a chain of steps: a convolution, by its name in
# the weights and with "/2" for stride 2; a pooling; or two convolutions side by side.
_STEM = "1a_3x3/2 2a_3x3! 2b_3x3 max 3b_1x1 4a_3x3! max"
_A = "1x1 | 5x5_1 5x5_2 | 3x3dbl_1 3x3dbl_2 3x3dbl_3 | mean _pool"
_B = "3x3/2 | 3x3dbl_1 3x3dbl_2 3x3dbl_3/2 | max"
_C = "1x1 | 7x7_1 7x7_2 7x7_3 | 7x7dbl_1 7x7dbl_2 7x7dbl_3 7x7dbl_4 7x7dbl_5 | mean _pool"
_D = "3x3_1 3x3_2/2 | 7x7x3_1 7x7x3_2 7x7x3_3 7x7x3_4/2 | max"
_E = "1x1 | 3x3_1 3x3_2a+3x3_2b | 3x3dbl_1 3x3dbl_2 3x3dbl_3a+3x3dbl_3b | mean _pool"
_BLOCKS = {"5b": _A, "5c": _A, "5d": _A, "6a": _B, "6b": _C, "6c": _C, "6d": _C, "6e": _C}
_BLOCKS |= {"7a": _D, "7b": _E, "7c": _E}
# The network of 2015 pools in other ways.
_OF_2015 = {name: block.replace("mean", "inner") for name, block in _BLOCKS.items()}
_OF_2015["7c"] = _E.replace("mean", "peak")


def resize(images: Any, size: list[int]) -> Any:
    """Bring images to the network's size, bilinearly, with antialiasing if that shrinks them."""
    shrinks = images.shape[1] > size[0] or images.shape[2] > size[1]
    return keras.ops.image.resize(images, size, antialias=shrinks)


def build(weights: Weights, is_of_2015: bool = False) -> keras.Model:
    """Return the model from 299x299x3 in [-1, 1] to 2,048 pooled "features", and "logits"."""
    images = keras.Input(INPUT)
    x = _branch(images, _STEM, "Conv2d_", weights)
    for name, block in (_OF_2015 if is_of_2015 else _BLOCKS).items():
        x = _join([_branch(x, y, f"Mixed_{name}.branch", weights) for y in block.split("|")])
    features = layers.GlobalAveragePooling2D(dtype="float32")(x)
    head = layers.Dense(len(weights["fc.bias"]), kernel_initializer="zeros", dtype="float32")
    logits = head(features)
    head.set_weights([weights["fc.weight"].T, weights["fc.bias"]])
    return keras.Model(images, {"features": features, "logits": logits}, name="inception")


def _branch(x: Any, steps: str, prefix: str, weights: Weights) -> Any:
    for step in steps.split():
        if step == "max":
            x = layers.MaxPooling2D(3, 2, dtype="float32")(x)
        elif step in ("inner", "peak"):
            kind = layers.AveragePooling2D if step == "inner" else layers.MaxPooling2D
            x = kind(3, 1, "same", dtype="float32")(x)
        elif step == "mean":  # PyTorch counts the padding, where Keras's "same" would not.
            x = layers.ZeroPadding2D(1, dtype="float32")(x)
            x = layers.AveragePooling2D(3, 1, dtype="float32")(x)
        else:
            x = _join([_convolve(x, prefix + name, weights) for name in step.split("+")])
    return x


def _convolve(x: Any, step: str, weights: Weights) -> Any:
    """Apply a convolution, with its BatchNorm folded in, and a ReLU. "/2" and "!" do not pad."""
    name = re.sub("/2|!", "", step)
    kernel, bias = folded(weights, f"{name}.conv", f"{name}.bn", 1e-3)
    layer = layers.Conv2D(
        len(bias),
        kernel.shape[:2],
        strides=2 if step.endswith("/2") else 1,
        padding="same" if step == name else "valid",
        activation="relu",
        kernel_initializer="zeros",
        dtype="float32",
    )
    x = layer(x)
    layer.set_weights([kernel, bias])
    return x


def _join(branches: list[Any]) -> Any:
    return layers.Concatenate(dtype="float32")(branches) if branches[1:] else branches[0]
