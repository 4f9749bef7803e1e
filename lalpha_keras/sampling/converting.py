"""Write a generator for ONNX Runtime or LiteRT, through the converters that Keras uses."""

import contextlib
import dataclasses
import functools
import importlib.util
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from keras import layers, ops

from lalpha_keras import files, internals, pixels
from lalpha_keras.errors import InputError, first_line
from lalpha_keras.kernels import lone
from lalpha_keras.sampling.drawing import Drawing

type Runtime = Callable[[dict[str, np.ndarray]], np.ndarray]
_OUTPUT = "samples"
_CHECKED_BATCHES = 1, 15


@dataclasses.dataclass(frozen=True)
class Format:
    """A kind of file that holds what `serve` computes.

    Attributes:
        extra: The name of the package's extra that it needs, and Keras's name for the format.
        modules: What that extra installs.
        convert: Returns the file's bytes, given a concrete function.
        load: Returns a function of the named inputs, given those bytes.
    """

    extra: str
    modules: tuple[str, ...]
    convert: Callable[[Any], bytes]
    load: Callable[[bytes], Runtime]

    def write(self, sampler: Drawing, path: Path) -> None:
        """Write the file, if in its own runtime it gives the generator's samples."""
        if not all(map(importlib.util.find_spec, self.modules)):
            raise InputError(
                f"{path} needs the {self.extra} extra. In a clone, pip install '.[{self.extra}]'; "
                f"elsewhere, pip install {' '.join(self.modules)}"
            )

        @tf.function(input_signature=signature(sampler), autograph=False)
        def served(z: tf.Tensor, labels: tf.Tensor | None = None) -> dict[str, tf.Tensor]:
            if labels is not None:  # The runtimes have no assertions, but refuse a wrong index.
                labels = tf.gather(tf.range(sampler.classes), labels)
            return {_OUTPUT: serve(sampler, z, labels)}

        try:
            model = self.convert(served.get_concrete_function())
            _check(self.load(model), served, sampler)
        except Exception as error:  # Each converter and runtime has its own.
            raise InputError(
                f"{path} was not written, since the generator does not convert: "
                f"{first_line(error)[:300].rstrip('.')}. A SavedModel takes any layers."
            ) from error
        with files.replacing(path) as draft:
            draft.write_bytes(model)


def signature(sampler: Drawing) -> list[tf.TensorSpec]:
    """Return the inputs of `serve`, for any batch size."""
    z = tf.TensorSpec((None, *sampler.latent_shape), tf.float32, "z")
    return [z, tf.TensorSpec((None,), tf.int32, "labels")] if sampler.classes else [z]


def serve(sampler: Drawing, z: tf.Tensor, labels: tf.Tensor | None) -> tf.Tensor:
    """Return the generator's floats, by operations that every runtime has and does alike.

    So mixed precision becomes float32, and pixels are repeated by indexing: LiteRT's converter
    loses the shape of what Keras repeats, and then cannot convolve it.
    """
    with contextlib.ExitStack() as undo:
        for layer in internals.all_layers(sampler.generator):
            if layer.compute_dtype != layer.variable_dtype:
                undo.callback(setattr, layer, "dtype_policy", layer.dtype_policy)
                layer.dtype_policy = layer.variable_dtype
            is_repeating = type(layer) is layers.UpSampling2D and layer.interpolation == "nearest"
            if is_repeating and layer.data_format == "channels_last":
                layer.call = functools.partial(_enlarged, layer.size)
                undo.callback(delattr, layer, "call")
        return sampler.run(sampler.generator, z, labels)


def _enlarged(factors: tuple[int, int], x: tf.Tensor) -> tf.Tensor:
    for axis, factor in enumerate(factors, 1):
        x = tf.gather(x, tf.range(ops.shape(x)[axis] * factor) // factor, axis=axis)
    return x


def _check(runtime: Runtime, served: Any, sampler: Drawing) -> None:
    """Raise an error unless a converted model agrees with the function that it was made from."""
    random = np.random.default_rng(0)
    for count in _CHECKED_BATCHES:
        inputs = {"z": random.standard_normal((count, *sampler.latent_shape), "float32")}
        if sampler.classes:
            inputs["labels"] = random.integers(sampler.classes, size=count, dtype="int32")
        found = runtime(inputs)
        with sampler.seeded_layers(0, 0):
            expected = lone.with_company(served, *map(tf.constant, inputs.values()))
            expected = expected[_OUTPUT].numpy()
        is_image = pixels.is_image(sampler.shape)
        level = (np.ptp(sampler.value_range) if is_image else np.abs(expected).max(0)) / 255
        is_near = (np.abs(found - expected) <= level).reshape(count, -1).all(axis=1)
        # A table's row may lie just where a column is rounded, and then fall either way.
        if np.sum(~is_near) > (0 if is_image else 1):
            raise ValueError("the converted one gives other samples")


def _to_onnx(function: Any) -> bytes:
    import tf2onnx

    # `convert.from_function` would make a layer's constants into further inputs.
    specs = tf.nest.flatten(function.structured_input_signature)
    names = {f"{x.name}:0": x.name for x in specs if x is not None}
    inputs, outputs = list(names), [function.outputs[0].name]
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)  # It only logs what `_check` finds.
    with tf.device("CPU"), internals.silence_deprecations():
        graph = tf2onnx.tf_loader.from_function(function, inputs, outputs)
        model, _ = tf2onnx.convert.from_graph_def(
            graph, "generator", inputs, outputs, tensors_to_rename=names | {outputs[0]: _OUTPUT}
        )
    return model.SerializeToString()


def _in_onnx_runtime(model: bytes) -> Runtime:
    import onnxruntime

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run([_OUTPUT], inputs)[0]


def _to_litert(function: Any) -> bytes:
    # Without TensorFlow's own operations, which Keras allows and LiteRT alone cannot run.
    (owner := tf.Module()).weights = list(function.variables)
    return tf.lite.TFLiteConverter.from_concrete_functions([function], owner).convert()


def _in_litert(model: bytes) -> Runtime:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    quiet = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=quiet)
    return lambda inputs: interpreter.get_signature_runner()(**inputs)[_OUTPUT]


FORMATS = {
    ".onnx": Format("onnx", ("tf2onnx", "onnxruntime"), _to_onnx, _in_onnx_runtime),
    ".tflite": Format("litert", ("ai_edge_litert",), _to_litert, _in_litert),
}
