"""Write a sampler as a SavedModel, or in the format that a file's name asks for."""

import functools
from pathlib import Path

import tensorflow as tf

from lalpha_keras import files
from lalpha_keras.errors import InputError, builtin_shortages, require
from lalpha_keras.kernels import lone
from lalpha_keras.sampling import converting
from lalpha_keras.sampling.drawing import Drawing

SAVED_MODEL = "tf_saved_model"
_OTHER_SUFFIXES = (
    *(".litert", ".lite", ".ort", ".keras", ".h5", ".hdf5", ".pb", ".pt", ".pth", ".pt2"),
    *(".safetensors", ".mlmodel", ".mlpackage", ".ckpt", ".pkl", ".json", ".js", ".xml", ".bin"),
    *(".zip", ".tar", ".gz", ".tgz", ".npy", ".npz", ".png", ".jpg", ".gif", ".csv"),
)


def write(sampler: Drawing, path: files.PathLike, format: str | None = None) -> None:
    """Write the format that the path names. If `format` is given, the two must agree."""
    path = files.local(path)
    converter = None if path.is_dir() else converting.FORMATS.get(path.suffix.lower())
    offer = ", ".join(f'"{x.extra}" for a {end} file' for end, x in converting.FORMATS.items())
    named = converter.extra if converter else SAVED_MODEL
    expected = f'"{named}" for {path} ({offer}, "{SAVED_MODEL}" for a folder)'
    require(format in (None, named), "format", format, expected)
    if converter:
        converter.write(sampler, path)
    else:
        _write_saved_model(sampler, path)


def _write_saved_model(sampler: Drawing, path: Path) -> None:
    """Write `serve(z)` and `sample(n, seed)`.

    With classes they are `serve(z, labels)`, `sample` and `sample_classes(n, seed, labels)`.
    """
    _require_suitable(path)
    size, classes = sampler.chunk_size, sampler.classes

    def checked(labels: tf.Tensor) -> tf.Tensor:
        message = f"labels must be from 0 to {classes - 1}"
        is_valid = tf.reduce_all((labels >= 0) & (labels < classes))
        with tf.control_dependencies([tf.debugging.Assert(is_valid, [message])]):
            return tf.identity(labels)

    def serve(z: tf.Tensor, labels: tf.Tensor | None = None) -> tf.Tensor:
        floats = functools.partial(converting.serve, sampler)
        return lone.with_company(floats, z, checked(labels) if classes else None)

    def sample(n: tf.Tensor, seed: tf.Tensor, labels: tf.Tensor | None = None) -> tf.Tensor:
        turns = tf.constant([-1]) if labels is None else checked(labels)
        seed, n = tf.cast(seed, tf.int64), tf.cast(n, tf.int64)
        first = sampler.finish(sampler.decode_first(seed, n, *sampler.inputs(seed, 0, turns)))

        def later(start: tf.Tensor) -> tf.Tensor:
            inputs = sampler.inputs(seed, index := start // size, turns)
            return sampler.finish(sampler.decode(seed, index, *inputs))

        rest = tf.map_fn(
            later,
            tf.range(size, tf.maximum(n, size), size, tf.int64),
            parallel_iterations=1,
            fn_output_signature=first.dtype,
        )
        return tf.concat([first, tf.reshape(rest, [-1, *sampler.shape])], axis=0)[:n]

    served = converting.signature(sampler)
    n, seed = (tf.TensorSpec((), tf.int32, name) for name in ("n", "seed"))
    functions = {"serve": (serve, served), "sample": (sample, [n, seed])}
    if classes:
        functions["sample_classes"] = sample, [n, seed, served[1]]
    module, signatures = tf.Module(), {}
    module.weights = [sampler.class_counts, *(x.value for x in sampler.generator.variables)]
    for name, (function, inputs) in functions.items():
        graph = tf.function(function, inputs, autograph=False)
        setattr(module, name, graph)
        signatures["serving_default" if name == "serve" else name] = graph
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with files.replacing(path) as draft, files.in_utf8(draft) as name, builtin_shortages():
        tf.saved_model.save(module, name, signatures, options)


def _require_suitable(path: Path) -> None:
    if path.suffix.lower() in _OTHER_SUFFIXES and not path.is_dir():
        raise InputError(
            f"{path} names a {path.suffix} file, but an export is a SavedModel, which is a folder, "
            f"or a file that ends in {' or '.join(converting.FORMATS)}."
        )
    found = {x.name for x in path.iterdir()} if path.is_dir() else set()
    is_model = (
        {"saved_model.pb"} <= found <= {"saved_model.pb", "fingerprint.pb", "variables", "assets"}
    )
    if path.is_file() or (found and not is_model):
        raise InputError(f"{path} holds other files; expected a new folder or a SavedModel.")
