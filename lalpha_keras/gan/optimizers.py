"""The two optimizers: their default, loss scaling, and a faster Adam."""

import functools
from typing import Any

import keras
import tensorflow as tf


def prepare(optimizer: Any, network: keras.Model, scale_loss: bool, fuse: bool) -> keras.Optimizer:
    """Return the optimizer, or by default the paper's Adam, built for the network's weights."""
    optimizer = keras.optimizers.get(optimizer or keras.optimizers.Adam(2e-4, beta_1=0.5))
    is_scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
    inner = optimizer.inner_optimizer if is_scaled else optimizer
    if fuse and type(inner) is keras.optimizers.Adam and not inner.amsgrad:
        inner.update_step = functools.partial(_fused_adam_step, inner)
    uses_float16 = any(layer.compute_dtype == "float16" for layer in network._flatten_layers())
    if scale_loss and not is_scaled and uses_float16:
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    if not optimizer.built:
        optimizer.build(network.trainable_weights)
    return optimizer


def gradients(
    tape: tf.GradientTape,
    loss: tf.Tensor,
    weights: list[keras.Variable],
    optimizer: keras.Optimizer,
) -> list[tf.Tensor]:
    """Return the loss's gradients, scaled as the optimizer expects them."""
    scale = optimizer.scale_loss(tf.ones_like(loss))
    return tape.gradient(loss, weights, output_gradients=scale)


def _fused_adam_step(adam: keras.Optimizer, gradient: Any, variable: Any, rate: Any) -> None:
    """Do `Adam.update_step` in one kernel rather than a dozen, on the same state."""
    index, cast = (
        adam._get_variable_index(variable),
        functools.partial(tf.cast, dtype=variable.dtype),
    )
    step, beta_1, beta_2 = (
        cast(adam.iterations + 1),
        tf.constant(adam.beta_1, variable.dtype),
        tf.constant(adam.beta_2, variable.dtype),
    )
    tf.raw_ops.ResourceApplyAdam(
        var=variable.handle,
        m=adam._momentums[index].value.handle,
        v=adam._velocities[index].value.handle,
        beta1_power=beta_1**step,
        beta2_power=beta_2**step,
        lr=cast(rate),
        beta1=beta_1,
        beta2=beta_2,
        epsilon=tf.constant(adam.epsilon, variable.dtype),
        grad=cast(tf.convert_to_tensor(gradient)),
    )


class OptimizerPair:
    """Stands in for `model.optimizer`, so that stock learning-rate callbacks move both rates.

    Its rate is the generator's. Setting it keeps the discriminator's in proportion.
    """

    built = True

    def __init__(self, d_optimizer: keras.Optimizer, g_optimizer: keras.Optimizer) -> None:
        self._d, self._g, self._ratio = d_optimizer, g_optimizer, 1.0

    @property
    def optimizers(self) -> list[keras.Optimizer]:
        """Both optimizers, where `SwapEMAWeights` looks for them."""
        return [getattr(x, "inner_optimizer", x) for x in (self._d, self._g)]

    @property
    def variables(self) -> list[keras.Variable]:
        """Both optimizers' state."""
        return [*self._d.variables, *self._g.variables]

    def finalize_variable_values(self) -> None:
        """End training as Keras does, which matters to an optimizer with `use_ema`."""
        for optimizer in self._d, self._g:
            optimizer.finalize_variable_values(optimizer._trainable_variables)

    @property
    def iterations(self) -> Any:
        """How many updates the generator has had."""
        return self._g.iterations

    @property
    def learning_rate(self) -> Any:
        """The generator's learning rate."""
        return self._g.learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        if previous := float(self._g.learning_rate):
            self._ratio = float(self._d.learning_rate) / previous
        self._d.learning_rate, self._g.learning_rate = rate * self._ratio, rate
