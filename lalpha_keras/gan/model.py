"""`LAlphaGAN`: two networks, two objectives, and the step that trains them."""

import functools
import math
import random
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras import files
from lalpha_keras.errors import InputError, require
from lalpha_keras.gan import optimizers, randomness
from lalpha_keras.gan.players import Players
from lalpha_keras.gan.sampling import Sampler
from lalpha_keras.gan.saving import SafeSaving
from lalpha_keras.gan.trainer import SampleTrainer
from lalpha_keras.losses.cpe import CPELoss, widened
from lalpha_keras.losses.objectives import Objective, objectives_for
from lalpha_keras.networks.fast import autodiff

Logs = dict[str, tf.Tensor]
MAX_SEED = 2**31 - 1
_QUIET_STEPS = 128


@keras.saving.register_keras_serializable("lalpha_keras")
class LAlphaGAN(SampleTrainer, SafeSaving):
    """A GAN whose discriminator and generator each have their own loss.

    Args:
        generator: Any Keras model from latents to samples. Its images are in [-1, 1], or in
            [0, 1] if it ends in a sigmoid.
        discriminator: Any Keras model from samples to logits. A final sigmoid is left out.
        gp_coef: The weight λ of the gradient penalty, E ‖∇ₓ logit(x)‖² on real samples.
        update: "simultaneous" takes both gradients from one forward pass. "alternating"
            updates the discriminator and then the generator, on the same latents.
        seed: Fixes the latents, dropout and the order of an array's examples.
        fast_kernels: Whether to compute stock layers and Adam in faster ways on a CPU.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        gp_coef: float = 0.0,
        update: str = "simultaneous",
        seed: int | None = None,
        fast_kernels: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        seed = random.randrange(MAX_SEED) if seed is None else seed
        require(0 <= seed <= MAX_SEED, "seed", seed, f"from 0 to {MAX_SEED}")
        require(0 <= gp_coef < math.inf, "gp_coef", gp_coef, "a finite number, at least 0")
        orders = "simultaneous", "alternating"
        require(update in orders, "update", update, " or ".join(orders))
        self.generator, self.discriminator = generator, discriminator
        self.gp_coef, self.update, self.seed = float(gp_coef), update, int(seed)
        self.fast_kernels = fast_kernels
        self.sampler = Sampler(generator, fast_kernels)
        self._players = Players(generator, discriminator, self.sampler.shape, fast_kernels)
        self.d_loss_mean = keras.metrics.Mean("d_loss", dtype="float32")
        self.g_loss_mean = keras.metrics.Mean("g_loss", dtype="float32")
        self.seed_layers(self.seed)
        self.built = True

    def compile(
        self,
        d_loss: CPELoss | Objective,
        g_loss: CPELoss | Objective,
        d_optimizer: keras.Optimizer | str | None = None,
        g_optimizer: keras.Optimizer | str | None = None,
        non_saturating: bool = False,
        l1: bool = False,
        run_eagerly: bool = False,
        steps_per_execution: int | None = None,
        jit_compile: bool | str = "auto",
        auto_scale_loss: bool = True,
    ) -> None:
        """Set what each network descends, and how.

        Args:
            d_loss: The discriminator's CPE loss or objective.
            g_loss: The generator's.
            d_optimizer: By default the paper's Adam: rate 2e-4, β₁ = 0.5.
            g_optimizer: Likewise.
            non_saturating: Let the generator descend L(1, D(g)) rather than -L(0, D(g)).
            l1: Let it descend its objective's distance from the value at D = ½.
            run_eagerly: As in Keras.
            steps_per_execution: As in Keras; by default several where a step is short.
            jit_compile: As in Keras; "auto" is on for a GPU and for small networks.
            auto_scale_loss: As in Keras, for both optimizers.
        """
        if isinstance(d_optimizer, keras.Optimizer) and d_optimizer is g_optimizer:
            raise InputError("d_optimizer and g_optimizer are one object; each needs its own.")
        self.d_objective, self.g_objective = objectives_for(d_loss, g_loss, non_saturating, l1)
        self._execution = {
            "run_eagerly": run_eagerly,
            "steps_per_execution": steps_per_execution,
            "jit_compile": jit_compile,
            "auto_scale_loss": auto_scale_loss,
        }
        is_brief = self._players.is_small or bool(tf.config.list_logical_devices("GPU"))
        self.quiet_steps = _QUIET_STEPS if is_brief and not steps_per_execution else 1
        if jit_compile == "auto" and self._players.is_small and self._players.suits_xla:
            jit_compile = not run_eagerly
        self._compile_steps(
            run_eagerly=run_eagerly,
            steps_per_execution=steps_per_execution or 1,
            jit_compile=jit_compile,
        )
        self.d_optimizer, self.g_optimizer = (
            optimizers.prepare(optimizer, network, auto_scale_loss, self.fast_kernels)
            for optimizer, network in [
                (d_optimizer, self.discriminator),
                (g_optimizer, self.generator),
            ]
        )
        self.optimizer = optimizers.OptimizerPair(self.d_optimizer, self.g_optimizer)

    def train_step(self, data: Any) -> Logs:
        """Update both networks on one batch of real samples, in the generator's range."""
        real = keras.utils.unpack_x_y_sample_weight(data)[0]
        z = self._latents(real, randomness.Stream.TRAINING, self.steps)

        with tf.GradientTape(persistent=True) as tape:
            fake = self._players.generate(z, self.steps.value)
            real_logits, penalty = self._judge_real(real, training=True)
            fake_logits = self._players.judge(fake, training=True)
            d_loss = self._d_loss(real_logits, fake_logits, penalty)
        d_gradients = _gradients(tape, d_loss, self.discriminator, self.d_optimizer)

        if self.update == "alternating":
            self.d_optimizer.apply(d_gradients, self.discriminator.trainable_weights)
            with tape:
                fake_logits = self._players.judge(fake, training=True)
        with tape:
            g_loss = self._g_loss(real_logits, fake_logits)
        g_gradients = _gradients(tape, g_loss, self.generator, self.g_optimizer)

        self.g_optimizer.apply(g_gradients, self.generator.trainable_weights)
        if self.update == "simultaneous":
            self.d_optimizer.apply(d_gradients, self.discriminator.trainable_weights)
        self.steps.assign_add(1)
        return self._log(d_loss, g_loss, real)

    def test_step(self, data: Any) -> Logs:
        """Compute both losses in inference mode, on latents that every evaluation repeats."""
        real = keras.utils.unpack_x_y_sample_weight(data)[0]
        z = self._latents(real, randomness.Stream.EVALUATION, self.d_loss_mean.count)
        real_logits, penalty = self._judge_real(real, training=False)
        fake = self._players.generator(z, training=False)
        logits = real_logits, self._players.judge(fake, training=False)
        return self._log(self._d_loss(*logits, penalty), self._g_loss(*logits), real)

    def _judge_real(self, real: tf.Tensor, training: bool) -> tuple[tf.Tensor, tf.Tensor | float]:
        """Return the logits of real samples and the gradient penalty, before its weight."""
        if not self.gp_coef:
            return self._players.judge(real, training), 0.0
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(real)
            logits = self._players.judge(real, training)
            total = tf.reduce_sum(tf.reduce_mean(logits, axis=1))
        squares = tf.square(widened(tape.gradient(total, real)))
        return logits, tf.reduce_sum(squares) / real.shape[0]

    def _d_loss(self, real: tf.Tensor, fake: tf.Tensor, penalty: tf.Tensor | float) -> tf.Tensor:
        loss = self.d_objective(real, fake) + self.gp_coef * tf.cast(penalty, real.dtype)
        return sum(self._players.discriminator.losses, loss)

    def _g_loss(self, real: tf.Tensor, fake: tf.Tensor) -> tf.Tensor:
        return sum(self._players.generator.losses, self.g_objective(real, fake))

    def _latents(self, real: tf.Tensor, stream: randomness.Stream, position: Any) -> tf.Tensor:
        shape = self.sampler.latent_shape
        draw: Any = functools.partial(randomness.latents, real.shape[0], shape, self.seed, stream)
        if self._players.is_small:
            # XLA has random numbers of its own, and usually compiles a small network's step.
            # Use them even when it does not, so that the latents depend on the seed alone.
            draw = autodiff.compiled(draw)
        return tf.cast(draw(position.value), self.sampler.dtype)

    def _log(self, d_loss: tf.Tensor, g_loss: tf.Tensor, real: tf.Tensor) -> Logs:
        self.d_loss_mean.update_state(d_loss, real.shape[0])
        self.g_loss_mean.update_state(g_loss, real.shape[0])
        return self.get_metrics_result()

    @property
    def metrics(self) -> list[keras.Metric]:
        """The means of both losses over the epoch so far, without Keras's unused `loss`."""
        return [metric for metric in super().metrics if metric.name != "loss"]

    def call(self, z: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Return the generator's output."""
        return self.generator(z, training=training)

    def sample(self, n: int, seed: int | None = None) -> np.ndarray:
        """Return `n` uint8 images, or floats for other data. A seed fixes them."""
        return self.sampler.sample(n, random.randrange(MAX_SEED) if seed is None else seed)

    def logits(self, samples: np.ndarray) -> np.ndarray:
        """Return the discriminator's logits, in inference mode, for floats like the generator's."""
        return self._players.judge(tf.cast(samples, self.sampler.dtype), training=False).numpy()

    def export(self, filepath: files.PathLike) -> None:
        """Write the generator as a SavedModel with `serve(z)` and `sample(n, seed)`."""
        self.sampler.export(filepath)

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        names = "generator", "discriminator", "gp_coef", "update", "seed", "fast_kernels", "name"
        return keras.saving.serialize_keras_object({name: getattr(self, name) for name in names})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Rebuild a GAN from `get_config`."""
        arguments = keras.saving.deserialize_keras_object(config)
        for name in "generator", "discriminator":
            if not arguments[name].built:  # Keras would do it only after the constructor.
                arguments[name].build_from_config(config[name]["build_config"])
                arguments[name].built = True
        return cls(**arguments)

    def get_compile_config(self) -> dict[str, Any] | None:
        """Return arguments for `compile` that give the same objectives and optimizers."""
        if not self.compiled:
            return None
        losses = {"d_loss": self.d_objective, "g_loss": self.g_objective}
        both = {"d_optimizer": self.d_optimizer, "g_optimizer": self.g_optimizer}
        return keras.saving.serialize_keras_object({**losses, **both, **self._execution})

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Compile as `get_compile_config` says."""
        self.compile(**keras.saving.deserialize_keras_object(config))


def _gradients(
    tape: tf.GradientTape, loss: tf.Tensor, network: keras.Model, optimizer: keras.Optimizer
) -> list[tf.Tensor]:
    """Return the loss's gradients for the network, scaled as the optimizer expects them."""
    scale = optimizer.scale_loss(tf.ones_like(loss))
    return tape.gradient(loss, network.trainable_weights, output_gradients=scale)
