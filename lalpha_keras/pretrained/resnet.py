"""The first stages of ResNet-18 (He et al., 2016), with timm's ImageNet weights."""

import itertools
from collections.abc import Callable
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from lalpha_keras import files, pixels
from lalpha_keras.pretrained import resizing
from lalpha_keras.pretrained.weights import IMAGENET_MEAN, IMAGENET_SPREAD, Published, folded

WEIGHTS = Published(
    "timm/resnet18.a1_in1k",
    ("layer4.1.conv2.weight", 122),
    "Name a copy of it as `pretrained='FILE'`, or use `architecture='tuned'` with "
    "`features='digits'`, which need no download.",
)
type Tensor = Any
type Operation = Callable[..., Tensor]


def convolve(
    x: Tensor, kernel: Tensor, bias: Tensor, stride: int, skip: Tensor = None, relu: bool = True
) -> Tensor:
    """Return relu(convolution + bias + skip), with both ends padded alike as in PyTorch."""
    x = ops.conv(_padded(x, kernel.shape[0] // 2), ops.cast(kernel, x.dtype), stride)
    x += ops.cast(bias, x.dtype)
    x = x if skip is None else x + skip
    return ops.relu(x) if relu else x


def pool(x: Tensor) -> Tensor:
    """Return the greatest of the 3x3 values, none negative, around every other pixel."""
    return ops.max_pool(_padded(x, 1), 3, 2)


@keras.saving.register_keras_serializable("lalpha_keras")
class ResNet(keras.Layer):
    """Maps gray, colour or RGBA images in [-1, 1] to each stage's output. It never trains.

    The first stage has 64 channels at a quarter of the sides, and each later one has
    twice the channels at half the sides. Each BatchNorm is folded into the kernel before it.

    Args:
        stages: How many to keep, up to 4.
        size: The height and width to which it first resizes the images.
    """

    def __init__(self, stages: int, size: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False})
        self.stages, self.size, shapes = stages, tuple(size), {"conv1": (7, 7, 3, 64)}
        for at, stride, width in self._blocks():
            shapes[f"{at}conv1"] = 3, 3, width // stride, width
            shapes[f"{at}conv2"] = 3, 3, width, width
            if stride == 2:
                shapes[f"{at}downsample.0"] = 1, 1, width // 2, width
        self._names = tuple(shapes)
        for shape in shapes.values():
            for part in shape, shape[-1:]:
                self.add_weight(part, "zeros", trainable=False, autocast=False)
        self.built = True

    @classmethod
    def pretrained(
        cls, stages: int, size: tuple[int, int], path: files.PathLike | None = None
    ) -> Self:
        """Return the layer with the weights in a file, by default the hub's."""
        layer, weights = cls(stages, size), WEIGHTS.read(path)
        pairs = (
            folded(weights, x, x.replace("conv", "bn").replace("sample.0", "sample.1"), 1e-5)
            for x in layer._names
        )
        layer.set_weights(list(itertools.chain.from_iterable(pairs)))
        return layer

    def call(self, images: Tensor) -> list[Tensor]:
        """Return the features."""
        return self.features(self.prepared(images), convolve, pool)

    def prepared(self, images: Tensor) -> Tensor:
        """Return images in the network's size, colours and units."""
        images = pixels.flattened(images, pixels.SIGNED)
        colours = (np.eye(3) if images.shape[-1] == 3 else np.ones((1, 3))) / IMAGENET_SPREAD
        x = resizing.resized(images, self.size, resizing.linear, colours=colours)
        offset = np.tile(IMAGENET_MEAN / IMAGENET_SPREAD, (*self.size, 1))
        return x - ops.cast(offset, x.dtype)  # Whole images subtract faster than three numbers.

    def features(self, prepared: Tensor, convolve: Operation, pool: Operation) -> list[Tensor]:
        """Return the features, given functions that do what this module's of those names do."""
        weights = dict(
            zip(self._names, itertools.batched(self.weights, 2, strict=True), strict=True)
        )
        x, outputs = pool(convolve(prepared, *weights["conv1"], 2)), []
        for at, stride, _ in self._blocks():
            inner = convolve(x, *weights[f"{at}conv1"], stride)
            skip = x if stride == 1 else convolve(x, *weights[f"{at}downsample.0"], 2, relu=False)
            outputs.append(x := convolve(inner, *weights[f"{at}conv2"], 1, skip))
        return outputs[1::2]

    def compute_output_shape(self, shape: tuple[int, ...]) -> list[tuple[int, ...]]:
        """Return each stage's shape."""
        factors = (2**stage for stage in range(self.stages))
        return [(shape[0], *(-(-x // (4 * n)) for x in self.size), 64 * n) for n in factors]

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return super().get_config() | {"stages": self.stages, "size": self.size}

    def _blocks(self) -> list[tuple[str, int, int]]:
        """Return each residual block's name, stride and width."""
        return [
            (f"layer{stage + 1}.{block}.", 2 if stage and not block else 1, 64 * 2**stage)
            for stage, block in itertools.product(range(self.stages), (0, 1))
        ]


def _padded(x: Tensor, by: int) -> Tensor:
    return ops.pad(x, [(0, 0), (by, by), (by, by), (0, 0)])
