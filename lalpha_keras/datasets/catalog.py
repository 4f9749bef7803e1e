"""Data sets by name."""

import dataclasses
import hashlib
from pathlib import Path

import numpy as np

from lalpha_keras.datasets import ring, sources
from lalpha_keras.errors import require
from lalpha_keras.files import PathLike

NAMES = "mnist", "mnist-5k", "cifar10", "stacked-mnist", "ring"
STACKS = 100_000


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Training data.

    Attributes:
        images: uint8 of shape (count, height, width, channels), or the ring's float32 points.
        labels: Each example's class: for a stack, the number that its three digits spell.
    """

    images: np.ndarray
    labels: np.ndarray

    def fingerprint(self) -> str:
        """Return a hash of the examples, which is the same whatever file they came from."""
        digest = hashlib.sha256(f"{self.images.dtype} {self.images.shape}".encode())
        digest.update(np.ascontiguousarray(self.images).data)
        return digest.hexdigest()


def load(
    name: str, data_dir: PathLike | None = None, image_size: int | None = None, seed: int = 0
) -> Dataset:
    """Return a data set's training examples.

    Args:
        name: One of `NAMES`.
        data_dir: Read MNIST or CIFAR-10 from the files here instead of downloading it.
        image_size: For Stacked MNIST: 32, the default, pads the digits and 28 does not.
        seed: Fixes Stacked MNIST's stacks and the ring's points.
    """
    require(name in NAMES, "dataset", name, f"one of {', '.join(NAMES)}")
    sizes = {"stacked-mnist": (28, 32), "cifar10": (32,), "ring": ()}.get(name, (28,))
    expected = f"{' or '.join(map(str, sizes)) or 'left out'} for {name}"
    require(image_size in (None, *sizes), "image_size", image_size, expected)
    folder = None if data_dir is None else Path(data_dir).expanduser()
    if name == "ring":
        return Dataset(*ring.sample(seed))
    if name == "mnist-5k":
        return Dataset(*sources.mnist_5k())
    if name == "cifar10":
        return Dataset(*sources.cifar10(folder))
    mnist = Dataset(*sources.mnist(folder))
    return mnist if name == "mnist" else _stack(mnist, image_size or 32, seed)


def _stack(digits: Dataset, size: int, seed: int) -> Dataset:
    """Return images whose three channels are random digits, centred on black."""
    picks = np.random.default_rng(seed).integers(len(digits.images), size=(STACKS, 3))
    stacks, inner = (
        np.zeros((STACKS, size, size, 3), np.uint8),
        slice(size // 2 - 14, size // 2 + 14),
    )
    for channel in range(3):
        stacks[:, inner, inner, channel] = digits.images[picks[:, channel], :, :, 0]
    return Dataset(stacks, digits.labels[picks] @ [100, 10, 1])
