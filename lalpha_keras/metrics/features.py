"""The one preprocessing that real and generated images pass through, into a feature network."""

import contextlib
import functools
import hashlib
import re
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from lalpha_keras import devices, files, messages, pixels
from lalpha_keras.errors import InputError, require
from lalpha_keras.kernels import lone
from lalpha_keras.metrics import extractors
from lalpha_keras.metrics.catalog import FEATURES
from lalpha_keras.metrics.digits import are_digits
from lalpha_keras.metrics.examples import Examples

MAX_FEATURES = 8192
_CACHED_SETS = 32
_FLOPS_WORTH_COMPILING = 4e12  # About 350 images for Inception.
# The pixels in a batch: what stays in a processor's cache, or else what keeps a GPU busy.
_CPU_PIXELS, _GPU_PIXELS, _LARGEST_BATCH = 256_000, 2**23, 1024


class Activations(NamedTuple):
    """A row of features for each image, and of logits for each image or each of its channels."""

    features: np.ndarray
    logits: np.ndarray


class FeatureNetwork:
    """Maps images to activations.

    The model gets images rounded to 8 bits, in [-1, 1], and resized bilinearly if its input has
    a size. Gray is repeated for a model of three channels. For a model of one, colour channels
    go through one at a time, and their features are joined and divided by √channels, so gray
    scores the same as tiled RGB. RGBA is put on mid-gray, unless the model takes four channels.

    Args:
        model: "digits", "dinov2", "inception", "pytorch-fid", "clean-fid", "torch-fidelity",
            "tfgan", a Keras model, or the path of a `.keras` file, a SavedModel, or a
            `.safetensors` or `.pth` file of DINOv2 or Inception. A model returns its features,
            (features, logits), or a dictionary with "features" or "pool_3", and perhaps "logits".
        batch_size: How many images go through at once; it does not change the result.

    Attributes:
        name: What to record beside a score. For a user's model it has a hash of the weights.
        flops: What one image costs, where that can outweigh training, as it cannot on a GPU.
    """

    def __init__(self, model: extractors.Source, batch_size: int | None = None) -> None:
        self._found = found = extractors.find(model)
        self.name, self.is_users, self._batch_size = found.name, found.is_users, batch_size
        self.flops = 0.0 if devices.has_gpu() else found.flops
        shape = found.input_shape
        require(len(shape) == 3, "The feature network's input", shape, "an image")
        self._load, self._graphs = functools.cache(found.load), functools.cache(self._graph)

    def __call__(self, images: Examples) -> Activations:
        """Return the images' float32 activations."""
        with messages.waiting(f"Loading {self.name}"):
            self._load()
        side = max(*images.shape[:2], self._found.input_shape[0] or 0)
        suited = min(_GPU_PIXELS // side**2, _LARGEST_BATCH) if devices.has_gpu() else 0
        size = self._batch_size or max(4, _CPU_PIXELS // side**2, suited)
        rows, are_many = [], images.count * self.flops >= _FLOPS_WORTH_COMPILING
        with messages.bar(f"Features of {self.name}", images.count, "images") as bar:
            for batch in images.levels(size):
                graph = self._graphs(are_many and len(batch) == size)
                rows.append([output.numpy() for output in graph(batch)])
                bar.update(len(batch))
        return Activations(*map(np.concatenate, zip(*rows, strict=True)))

    def try_out(self, images: Examples) -> Activations:
        """Return two images' activations, or say why the network cannot take them."""
        try:
            return self(images.first(2))
        except InputError:
            raise
        except (ValueError, TypeError, tf.errors.OpError) as error:
            cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())[:300]
            raise InputError(
                f"The feature network {self.name} fails on float32 images of shape "
                f"{images.shape}: {cause}"
            ) from error

    def cached(self, images: Examples) -> np.ndarray:
        """Return the images' features, from the disk if they have been computed before."""
        # Equal weights need not mean an equal network, so its output is part of the key.
        probe = self(images.first(2)).features.tobytes()
        key = hashlib.sha256(f"{self.name} {images.digest()}".encode() + probe).hexdigest()
        path = files.cache_folder("features") / f"{key}.npz"
        with files.locked(path):
            damage = OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile
            with contextlib.suppress(*damage), path.open("rb") as file:
                path.touch()
                return np.load(file)["features"]
            features = self(images).features
            with files.replacing(path) as draft:
                np.savez(draft, features=features)
                draft.chmod(0o600)  # Features say much about the images that they came from.
        with contextlib.suppress(FileNotFoundError):  # Another process is tidying up too.
            by_age = sorted(path.parent.glob("*.npz"), key=lambda entry: entry.stat().st_mtime)
            for stale in by_age[:-_CACHED_SETS]:
                stale.unlink()
        return features

    def _graph(self, is_for_many: bool) -> Callable[[np.ndarray], Any]:
        network = self._found.for_many(self._load()) if is_for_many else self._load()
        activations = functools.partial(self._activations, network)
        return tf.function(functools.partial(lone.with_company, activations), autograph=False)

    def _activations(
        self, network: extractors.Function, levels: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        images = pixels.rescale(tf.cast(levels, tf.float32), pixels.BYTES, pixels.SIGNED)
        *wanted_size, wanted_channels = self._found.input_shape
        images = images if wanted_channels == 4 else pixels.flattened(images, pixels.SIGNED)
        count, *size, channels = images.shape
        if None not in wanted_size and size != wanted_size:
            images = self._found.resize(images, wanted_size)

        if wanted_channels == 1:
            planes = tf.reshape(tf.transpose(images, [0, 3, 1, 2]), [-1, *images.shape[1:3], 1])
            features, logits = _named_outputs(network(planes))
            return tf.reshape(features, [count, -1]) / channels**0.5, logits
        wanted = wanted_channels or channels
        require(channels in (1, wanted), "The images' channels", channels, f"1 or {wanted}")
        return _named_outputs(network(tf.tile(images, [1, 1, 1, wanted // channels])))


@functools.cache
def named(name: str) -> FeatureNetwork:
    """Return a built-in network, which is loaded and compiled once in a process."""
    return FeatureNetwork(name)


def for_images(images: Examples, choice: extractors.Source | None) -> FeatureNetwork:
    """Return the chosen network; by default `digits` for digits and `inception` for the rest."""
    if choice is None:
        choice = "digits" if are_digits(images) else "inception"
    return named(choice) if choice in FEATURES else FeatureNetwork(choice)


def _named_outputs(outputs: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the features and the logits as matrices; without logits, one of no columns."""
    if isinstance(outputs, dict) and len(outputs) > 1:
        keys = [key for key in ("features", "pool_3", "logits") if key in outputs]
        expected = 'one tensor, or named "features" and "logits"'
        require(set(keys) - {"logits"}, "The feature network's outputs", list(outputs), expected)
        outputs = [outputs[key] for key in keys]
    features, *more = (
        tf.reshape(tf.cast(x, tf.float32), [tf.shape(x)[0], -1]) for x in tf.nest.flatten(outputs)
    )
    count, expected = features.shape[1] or 0, f"at most {MAX_FEATURES:,}; pool them"
    require(count <= MAX_FEATURES, "The feature network's number of features", count, expected)
    return features, more[-1] if more else features[:, :0]
