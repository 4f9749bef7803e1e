"""Find a feature network: by name, in a file, or as a Keras model."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from lalpha_keras import files, parts
from lalpha_keras.errors import InputError, first_line, require
from lalpha_keras.kernels import fixed
from lalpha_keras.kernels.twin import accelerate
from lalpha_keras.metrics.catalog import FEATURES, PRETRAINED, PROGRAMS
from lalpha_keras.pretrained import weights as stored

type Source = str | Path | keras.Model
type Function = Callable[[tf.Tensor], Any]


def resized(images: tf.Tensor, size: list[Any]) -> tf.Tensor:
    """Resize bilinearly, with antialiasing if that shrinks them."""
    shrinks = images.shape[1] > size[0] or images.shape[2] > size[1]
    return images if images.shape[1:3] == size else tf.image.resize(images, size, antialias=shrinks)


class Extractor(NamedTuple):
    """A network from images in [-1, 1] to features, and perhaps logits.

    Attributes:
        name: What to record beside a score. For a user's model it has a hash of the weights.
        input_shape: Height, width and channels, each None if any will do.
        load: Returns the network as a function, which may take seconds.
        flops: What one image costs, where that can outweigh training.
        is_users: Whether it is a user's own, and so must be tried out before it is relied on.
        resize: Brings images of another size to its own.
        for_many: Turns what `load` gave into what is faster, but takes seconds to compile.
    """

    name: str
    input_shape: tuple[int | None, ...]
    load: Callable[[], Function]
    flops: float = 0.0
    is_users: bool = False
    resize: Callable[[tf.Tensor, list[Any]], tf.Tensor] = resized
    for_many: Callable[[Function], Function] = lambda network: network


def find(source: Source) -> Extractor:
    """Return the network. What needs downloading is fetched now, so that a failure shows early."""
    if isinstance(source, keras.Model):
        return _from_keras(source, source.name)
    if source in PRETRAINED:
        network = PRETRAINED[str(source)]
        return _pretrained(str(source), network, network.WEIGHTS.fetch())
    if source in FEATURES:
        return FEATURES[str(source)].extractor()
    if parts.parse(source):
        model = FEATURES.find(str(source))
        require(
            isinstance(model, keras.Model), "features", source, "a function that returns a model"
        )
        return _from_keras(model, str(source))
    path = Path(source).expanduser()
    file, _, name = str(path).rpartition(":")
    if name in PRETRAINED:
        return _from_weights(Path(file), [name])
    if path.suffix in (".safetensors", *stored.TORCH_SUFFIXES):
        return _from_weights(path, [PROGRAMS[0], *(x for x in PRETRAINED if x not in PROGRAMS)])
    is_keras = path.suffix == ".keras" and path.is_file()
    expected = (
        f"{', '.join(FEATURES)}, a .keras, .safetensors or .pth file, or a SavedModel's folder"
    )
    require(is_keras or (path / "saved_model.pb").is_file(), "features", str(source), expected)
    try:
        if is_keras:
            return _from_keras(keras.saving.load_model(path, compile=False), path.stem)
        return _from_saved_model(tf.saved_model.load(str(path)), path.resolve().name)
    except Exception as error:  # Keras, TensorFlow, zipfile and h5py each have their own.
        raise InputError(
            f"The feature network {path} could not be loaded: {first_line(error)}"
        ) from error


def _pretrained(name: str, network: Any, path: files.PathLike) -> Extractor:
    def load() -> Function:
        return network.build(network.WEIGHTS.read(path))

    return Extractor(
        name, network.INPUT, load, network.FLOPS, False, network.resize, fixed.for_inference
    )


def _from_weights(path: Path, names: list[str]) -> Extractor:
    """Return the first of these networks that the file holds."""
    tensors, digest = stored.tensors(path), stored.digest(path)
    for name in names:
        if (published := PRETRAINED[name].WEIGHTS).is_in(tensors):
            mark = f"@{digest[:8]}" * (digest != published.digest)
            return _pretrained(name + mark, PRETRAINED[name], path)
    raise InputError(f"{path} holds another network; expected that of {' or '.join(names)}.")


def _from_keras(model: keras.Model, name: str) -> Extractor:
    shape = tuple(getattr(model, "input_shape", (None,) * 4)[1:])
    return _users(name, model.weights, shape, lambda: accelerate(model))


def _from_saved_model(model: Any, name: str) -> Extractor:
    if "serving_default" not in model.signatures:
        return _users(name, getattr(model, "variables", ()), (None,) * 3, lambda: model)
    ((key, spec),) = model.signatures["serving_default"].structured_input_signature[1].items()

    def call(images: tf.Tensor) -> Any:
        return model.signatures["serving_default"](**{key: images})

    weights = model.signatures["serving_default"].variables
    return _users(name, weights, tuple(spec.shape[1:]), lambda: call)


def _users(
    name: str, weights: Iterable[Any], shape: tuple[int | None, ...], load: Callable[[], Function]
) -> Extractor:
    digest = hashlib.sha256(b"".join(weight.numpy().tobytes() for weight in weights))
    return Extractor(f"{name}@{digest.hexdigest()[:8]}", shape, load, is_users=True)
