"""The Inception network of 2015, on which published FIDs are taken, with pytorch-fid's weights.

The programs that publish FIDs share it, but each resizes images in its own way, which changes the
score (Parmar et al., 2022).
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops
from PIL import Image

from lalpha_keras.pretrained import inception, resizing
from lalpha_keras.pretrained.weights import Published, Weights

WEIGHTS = Published(
    "FoundationVision/unitok_external",
    ("fc.weight", (1008, 2048)),
    "Name a copy of it, or of pytorch-fid's pt_inception-2015-12-05-6726825d.pth, as "
    "`features='FILE:PROGRAM'`, where PROGRAM is the name that you gave.",
    file="weights-inception-2015-12-05-6726825d.pth",
    digest="6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2",
)


@dataclasses.dataclass(frozen=True)
class Program:
    """The network as one program runs it.

    Attributes:
        matrix: Returns the matrix that takes a line of so many pixels to so many.
        gray: The level that becomes 0, and by which the levels are divided.
    """

    matrix: Callable[[int, int], np.ndarray]
    gray: float
    WEIGHTS, INPUT, FLOPS = WEIGHTS, inception.INPUT, inception.FLOPS

    def resize(self, images: Any, size: list[int]) -> Any:
        """Bring images to the network's size."""
        down, across = (
            self.matrix(*x).astype("float32") for x in zip(images.shape[1:3], size, strict=True)
        )
        planes = ops.matmul(down, ops.matmul(ops.transpose(images, (0, 3, 1, 2)), across.T))
        return ops.clip(ops.transpose(planes, (0, 2, 3, 1)), -1, 1)

    def build(self, weights: Weights) -> keras.Model:
        """Return the model from 299x299x3 in [-1, 1] to "features" and 1,008 "logits"."""
        unbiased = weights | {"fc.bias": 0 * weights["fc.bias"]}  # As in the first Inception Score.
        images, scale = keras.Input(self.INPUT), 127.5 / self.gray
        scaled = keras.layers.Rescaling(scale, scale - 1, dtype="float32")(images)
        return keras.Model(images, inception.build(unbiased, is_of_2015=True)(scaled))


def _pytorchs(source: int, target: int) -> np.ndarray:
    """Bilinear, without antialiasing."""
    return _bilinear((np.arange(target) + 0.5) * source / target - 0.5, source)


def _tensorflows(source: int, target: int) -> np.ndarray:
    """The same as TensorFlow 1 did it, which aligned the first pixels."""
    return _bilinear(np.arange(target) * source / target, source)


def _bilinear(places: np.ndarray, source: int) -> np.ndarray:
    return resizing.linear(abs(places.clip(0, source - 1)[:, None] - np.arange(source)))


def _pillows(source: int, target: int) -> np.ndarray:
    """Bicubic, with antialiasing: what Pillow makes of each single pixel."""
    pixels = Image.fromarray(np.eye(source, dtype="float32"))
    return np.asarray(pixels.resize((source, target), Image.Resampling.BICUBIC))


pytorch_fid = Program(_pytorchs, 127.5)
clean_fid = Program(_pillows, 128)
torch_fidelity = Program(_tensorflows, 128)
