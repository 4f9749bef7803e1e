"""Find out what any Keras model takes and gives, be it sequential, functional or subclassed."""

import dataclasses

import keras
import tensorflow as tf

from lalpha_keras.errors import InputError

_RESHAPING_OPS = {"Identity", "Reshape", "Squeeze", "ExpandDims", "Cast", "StridedSlice"}


@dataclasses.dataclass(frozen=True)
class Output:
    """The shape of one example of a model's output, and whether a sigmoid made it."""

    shape: tuple[int, ...]
    is_sigmoid: bool


def latent_shape(generator: keras.Model) -> tuple[int, ...]:
    """Return the shape of one of the generator's inputs."""
    shape = getattr(generator, "input_shape", None)
    shape = shape or (generator.get_build_config() or {}).get("input_shape")
    if not shape or not all(isinstance(size, int) for size in shape[1:]):
        raise InputError(
            f"The generator must have one input of a known shape; found {shape}. Start it with "
            "keras.Input, or call it once on a batch of latents."
        )
    return tuple(shape[1:])


def float_type(model: keras.Model) -> str:
    """Return the type of what the model takes: float32, unless its weights are float64."""
    return "float64" if any(weight.dtype == "float64" for weight in model.weights) else "float32"


def trace(model: keras.Model, input_shape: tuple[int, ...]) -> Output:
    """Build the model if need be, and describe its output without computing it."""
    outputs = []

    @tf.function(autograph=False)
    def call(inputs: tf.Tensor) -> None:
        output = model(inputs, training=False)
        if not tf.is_tensor(output):
            raise InputError(f"The model {model.name} must have one output; found {output}.")
        outputs.append(Output(tuple(output.shape[1:]), before_sigmoid(output) is not None))

    call.get_concrete_function(tf.TensorSpec((2, *input_shape), float_type(model)))
    return outputs[-1]


def before_sigmoid(output: tf.Tensor) -> tf.Tensor | None:
    """Return the logits whose sigmoid this graph tensor is, if it is one."""
    source = output
    while source.op.type in _RESHAPING_OPS:
        source = source.op.inputs[0]
    is_whole = source.shape.num_elements() == output.shape.num_elements()
    return source.op.inputs[0] if source.op.type == "Sigmoid" and is_whole else None
