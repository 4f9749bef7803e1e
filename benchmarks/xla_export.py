"""Write the headline's training step as StableHLO, for a GPU that has JAX but no TensorFlow.

python -m benchmarks.xla_export step.npz
"""

import argparse
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

import lalpha_keras as lk
from lalpha_keras import pixels
from lalpha_keras.cli import command
from lalpha_keras.runs import assembly
from lalpha_keras.sampling.randomness import Stream

_FLAGS = "--flagfile=configs/mnist_vanilla_slk.flags --architecture=original_slk --nofast_kernels"


def lowered(function: Callable[..., Any], first: np.ndarray, state: list[tf.Variable]) -> list[Any]:
    """Return a program of `first` and the state, and which variables it takes again after those."""

    def pure(x: tf.Tensor, *values: tf.Tensor) -> Any:
        for variable, value in zip(state, values, strict=True):
            variable.assign(value)
        return function(x)

    graph = tf.function(pure, jit_compile=True, autograph=False)
    inputs = [tf.constant(first), *(variable.read_value() for variable in state)]
    text = graph.experimental_get_compiler_ir(*inputs)(stage="stablehlo")
    # JAX's GPU compiler refuses this operation, which changes no value.
    text = re.sub(r"mhlo\.copy (\S+) : (tensor<.*?>)", r"stablehlo.reshape \1 : (\2) -> \2", text)
    handles = [id(variable.handle) for variable in state]
    captured = graph.get_concrete_function(*inputs).captured_inputs
    return [text.encode(), [handles.index(id(handle)) for handle in captured]]


def main() -> None:
    """Write the programs, the images and the first state, which begins with the seed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--steps", type=int, default=100, help="in a call; it must divide 600")
    parser.add_argument("--data_dir")
    options = parser.parse_args()
    settings = command.parse(lk.runs.Settings, _FLAGS.split()).resolved()
    data = lk.datasets.load("mnist", options.data_dir)
    gan = assembly.build_gan(settings, data)
    batches = np.zeros((options.steps, settings.batch_size, *data.images.shape[1:]), "uint8")

    def train(batches: tf.Tensor) -> tf.Tensor:
        def advance(index: tf.Tensor) -> list[tf.Tensor]:
            levels = tf.cast(batches[index], tf.float32)
            gan.train_step(pixels.rescale(levels, pixels.BYTES, pixels.SIGNED))
            return [index + 1]

        gan.reset_metrics()
        tf.while_loop(lambda index: index < options.steps, advance, [0], parallel_iterations=1)
        return tf.stack([gan.d_loss_mean.result(), gan.g_loss_mean.result()])

    graph = tf.function(train, autograph=False).get_concrete_function(batches).graph
    # A graph lists its variables in no fixed order, and `xla_train` draws new ones in turn.
    known = [id(gan.seed_variable), *(id(x.value) for x in gan.variables)]
    state = sorted(graph.variables, key=lambda x: [*known, id(x)].index(id(x)))
    latents = np.zeros((1000, *gan.sampler.latent_shape), "float32")
    programs = {
        "train": lowered(lambda x: [train(x), *(v.read_value() for v in state)], batches, state),
        "generate": lowered(lambda z: gan.generator(z, training=False), latents, state),
    }
    places = {id(variable): place for place, variable in enumerate(state)}
    np.savez_compressed(
        options.out,
        *(variable.numpy() for variable in state),
        **{name: text for name, (text, _) in programs.items()},
        **{f"{name}_again": again for name, (_, again) in programs.items()},
        generator=[places[id(weight.value)] for weight in gan.generator.weights],
        order_stream=int(Stream.DATA_ORDER),
        batches_shape=batches.shape,
        latents_shape=latents.shape,
        images=data.images,
    )


if __name__ == "__main__":
    main()
