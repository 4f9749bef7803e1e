"""`LAlphaGAN`: two networks, two objectives, and the step that trains them."""

import math
import random
import types
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from lalpha_keras.engine import optimizers, replicas
from lalpha_keras.engine.state import MAX_SEED, State
from lalpha_keras.engine.trainer import Trainer
from lalpha_keras.errors import InputError, require
from lalpha_keras.gan import augmentation, spectral
from lalpha_keras.gan.averaging import Average
from lalpha_keras.gan.batches import Batch
from lalpha_keras.gan.forward import Forward, reads_real
from lalpha_keras.gan.players import Players
from lalpha_keras.gan.readings import Readings
from lalpha_keras.losses.cpe import CPELoss, VanillaLoss
from lalpha_keras.losses.objectives import Objective, objectives_for
from lalpha_keras.penalties.gradients import R1
from lalpha_keras.penalties.penalty import Lazy, Penalty
from lalpha_keras.sampling.sampler import Sampler

type Logs = dict[str, tf.Tensor]
_QUIET_STEPS = 128


@keras.saving.register_keras_serializable("lalpha_keras")
class LAlphaGAN(Trainer, State):
    """A GAN whose discriminator and generator each have their own loss.

    Args:
        generator: Any Keras model from latents to samples. Its images are in [-1, 1], or in
            [0, 1] if it ends in a sigmoid. If it takes [latents, one-hot labels], the GAN is
            conditional, and the discriminator takes [samples, one-hot labels].
        discriminator: Any Keras model from samples to logits. A final sigmoid is left out. If it
            has several outputs, or heads, each objective is averaged over them.
        gp_coef: The weight of the paper's gradient penalty; short for `penalties=[R1(gp_coef)]`.
        update: "simultaneous" takes both gradients from one forward pass. "alternating"
            updates the discriminator and then the generator, on the same latents.
        seed: Fixes the latents, dropout and the order of an array's examples.
        fast_kernels: Whether to compute stock layers and Adam in faster ways on a CPU.
        average: If not 0, the decay of a moving average of the generator, `averaged_generator`,
            which then gives the samples, the scores and the export.
        augment: Some of "color", "translation", "cutout" and "mirror", joined by commas: random
            changes to every image that the discriminator trains on. Only "mirror" shows in samples.
        spectral_norm: Begin each step by scaling the discriminator's kernels to spectral norm 1.
        gp_every: Apply each penalty only every so many steps, at so many times its weight.
        penalties: What else adds to the discriminator's loss; see `lalpha_keras.penalties`.
        d_steps: The discriminator's updates for each of the generator's, each on a fresh batch.
        units: The mean and the spread of each coordinate of points, if penalties are to be
            taken in those units.
    """

    def __init__(
        self,
        generator: keras.Model,
        discriminator: keras.Model,
        gp_coef: float = 0.0,
        update: str = "simultaneous",
        seed: int | None = None,
        fast_kernels: bool = True,
        *,
        average: float = 0.0,
        augment: str = "",
        spectral_norm: bool = False,
        gp_every: int = 1,
        penalties: Sequence[Penalty] = (),
        d_steps: int = 1,
        units: tuple[Any, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(0 <= gp_coef < math.inf, "gp_coef", gp_coef, "a finite number, at least 0")
        orders = "simultaneous", "alternating"
        require(update in orders, "update", update, " or ".join(orders))
        require(0 <= average < 1, "average", average, "at least 0 and below 1")
        for name, count in ("gp_every", gp_every), ("d_steps", d_steps):
            require(count >= 1 and count % 1 == 0, name, count, "1, 2, 3, ...")
        are_penalties = isinstance(penalties, Sequence) and all(
            isinstance(x, Penalty) for x in penalties
        )
        require(are_penalties, "penalties", penalties, "a list of `Penalty` objects")
        self.generator, self.discriminator = generator, discriminator
        self._options = types.SimpleNamespace(
            gp_coef=float(gp_coef),
            update=update,
            fast_kernels=fast_kernels,
            average=float(average),
            augment=augment,
            spectral_norm=bool(spectral_norm),
            gp_every=int(gp_every),
            penalties=list(penalties),
            d_steps=int(d_steps),
        )
        averaging = Average(generator, average, fast_kernels) if average else None
        self.averaged_generator = averaging and averaging.copy
        self.sampler = Sampler(self.averaged_generator or generator, fast_kernels)
        self.players = Players(generator, discriminator, self.sampler, fast_kernels, units)
        self.spectral_norms = spectral.SpectralNorms(discriminator) if spectral_norm else None
        normalization = spectral.Normalization() if spectral_norm else None
        self.hooks = tuple(hook for hook in (normalization, averaging) if hook)
        if augment:
            augmentation.check(augment, self.sampler.shape)
        with replicas.unpooled_variables():
            self.d_loss_mean = keras.metrics.Mean("d_loss", dtype="float32")
            self.g_loss_mean = keras.metrics.Mean("g_loss", dtype="float32")
        self.readings = Readings()
        self.set_seed(seed)
        self.built = True

    def compile(
        self,
        d_loss: CPELoss | Objective | None = None,
        g_loss: CPELoss | Objective | None = None,
        d_optimizer: keras.Optimizer | str | None = None,
        g_optimizer: keras.Optimizer | str | None = None,
        non_saturating: bool = False,
        l1: bool = False,
        run_eagerly: bool = False,
        steps_per_execution: int | None = None,
        jit_compile: bool | str = "auto",
        auto_scale_loss: bool = True,
        *,
        relativistic: bool = False,
    ) -> None:
        """Set what each network descends, and how.

        Args:
            d_loss: The discriminator's CPE loss or objective; by default the vanilla loss.
            g_loss: The generator's; by default the vanilla loss, non-saturating.
            d_optimizer: By default the paper's Adam: rate 2e-4, β₁ = 0.5.
            g_optimizer: Likewise.
            non_saturating: Let the generator descend L(1, D(g)) rather than -L(0, D(g)).
            l1: Let it descend its objective's distance from the value at D = ½.
            run_eagerly: As in Keras.
            steps_per_execution: As in Keras; by default several where a step is short.
            jit_compile: As in Keras; "auto" is on for a GPU, and for small networks and batches.
            auto_scale_loss: As in Keras, for both optimizers.
            relativistic: Apply both CPE losses to differences of real and generated logits.
        """
        if isinstance(d_optimizer, keras.Optimizer) and d_optimizer is g_optimizer:
            raise InputError("d_optimizer and g_optimizer are one object; each needs its own.")
        pair = d_loss or VanillaLoss(), g_loss or VanillaLoss()
        forms = non_saturating or g_loss is None, l1, relativistic
        self.d_objective, self.g_objective = objectives_for(*pair, *forms)
        self._execution = {
            "run_eagerly": run_eagerly,
            "steps_per_execution": steps_per_execution,
            "jit_compile": jit_compile,
            "auto_scale_loss": auto_scale_loss,
        }
        has_gpu = bool(tf.config.list_logical_devices("GPU"))
        is_brief = self.players.is_small or has_gpu
        self.quiet_steps = _QUIET_STEPS if is_brief and not steps_per_execution else 1
        if self.distribute_strategy.num_replicas_in_sync > 1:
            require(jit_compile is not True, "jit_compile", True, "off with several replicas")
            jit_compile = False
        is_chosen = jit_compile == "auto" and self.players.largest_xla_batch > 0
        is_limited = is_chosen and not has_gpu
        self.largest_xla_batch = self.players.largest_xla_batch if is_limited else math.inf
        self._compile_steps(
            run_eagerly=run_eagerly,
            steps_per_execution=steps_per_execution or 1,
            jit_compile=not run_eagerly if is_chosen else jit_compile,
        )
        self.d_optimizer, self.g_optimizer = (
            optimizers.prepare(optimizer, network, auto_scale_loss, self._options.fast_kernels)
            for optimizer, network in [
                (d_optimizer, self.discriminator),
                (g_optimizer, self.generator),
            ]
        )
        self.optimizer = optimizers.OptimizerPair(lambda: (self.d_optimizer, self.g_optimizer))

    def train_step(self, data: Any) -> Logs:
        """Update both networks on one batch of real samples, in the generator's range."""
        with tf.GradientTape(persistent=True) as tape:
            forward = self.forward(self.draw(data))
            d_loss = self.discriminator_loss(forward)
        update_d = optimizers.descent(tape, d_loss, self.discriminator, self.d_optimizer)
        if self.update == "alternating":
            update_d()
            forward = forward.again(keep_real=not reads_real(self.g_objective, self.players))
        with tape:
            g_loss = self.generator_loss(forward)
        optimizers.descent(tape, g_loss, self.generator, self.g_optimizer)()
        if self.update == "simultaneous":
            update_d()
        return self._log(d_loss, g_loss)

    def discriminator_step(self, data: Any) -> Logs:
        """Update the discriminator alone, as all but the last of every `d_steps` batches do."""
        with tf.GradientTape() as tape:
            d_loss = self.discriminator_loss(self.forward(self.draw(data)))
        optimizers.descent(tape, d_loss, self.discriminator, self.d_optimizer)()
        self.d_loss_mean.update_state(d_loss, replicas.Share.current().total)
        return self.get_metrics_result()

    def test_step(self, data: Any) -> Logs:
        """Compute both losses in inference mode, on latents that every evaluation repeats."""
        forward = self.forward(self.draw(data, training=False))
        return self._log(self.discriminator_loss(forward), self.generator_loss(forward))

    def draw(self, data: Any, training: bool = True) -> Batch:
        """Within a step, return its real samples with their labels, and its latents."""
        return Batch(
            self, data, (self.steps if training else self.d_loss_mean.count).value, training
        )

    def forward(self, batch: Batch) -> Forward:
        """Generate a batch's samples, and return the discriminator's view of both kinds."""
        generated = self.players.generate(
            batch.z, batch.labels, batch.step if batch.training else None
        )
        return Forward(self, batch, batch.augmented(generated))

    def discriminator_loss(self, forward: Forward) -> tf.Tensor:
        """Return the discriminator's objective, plus its regularisers and the penalties."""
        penalties = [penalty(forward) for penalty in self.penalties]
        objective = forward.value(self.d_objective)
        if forward.batch.training:
            self.readings.add(forward, penalties)
        regularisers = *forward.real.losses, *forward.fake.losses, *self.players.weight_losses()
        return sum(map(forward.batch.share.mean, [*regularisers, *penalties]), objective)

    def generator_loss(self, forward: Forward) -> tf.Tensor:
        """Return the generator's objective, plus its regularisers."""
        terms = self.players.generator.losses
        return sum(map(forward.batch.share.mean, terms), forward.value(self.g_objective))

    def _log(self, d_loss: tf.Tensor, g_loss: tf.Tensor) -> Logs:
        self.d_loss_mean.update_state(d_loss, replicas.Share.current().total)
        self.g_loss_mean.update_state(g_loss, replicas.Share.current().total)
        return self.get_metrics_result()

    @property
    def penalties(self) -> list[Penalty]:
        """What adds to the discriminator's loss."""
        given = [*[R1(self.gp_coef)] * bool(self.gp_coef), *self._options.penalties]
        every = self._options.gp_every
        return [x if every == 1 or isinstance(x, Lazy) else Lazy(x, every) for x in given]

    # These are compiled into the step, and so are read-only.
    gp_coef = property(lambda self: self._options.gp_coef)
    update = property(lambda self: self._options.update)
    d_steps = property(lambda self: self._options.d_steps)
    augment = property(lambda self: self._options.augment)

    @property
    def metrics(self) -> list[keras.Metric]:
        """The means of both losses over the epoch so far, without Keras's unused `loss`."""
        return [metric for metric in super().metrics if metric.name != "loss"]

    def call(self, z: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Return the generator's output; at inference, the averaged one's if there is one."""
        return (self.generator if training else self.sampler.generator)(z, training=training)

    def sample(
        self, n: int, seed: int | None = None, labels: Any = None, truncation: float = 1.0
    ) -> np.ndarray:
        """Return `n` uint8 images, or floats for other data. A seed fixes them.

        A conditional GAN draws classes as often as it saw them, unless `labels` gives a class,
        or a sequence of classes for the samples to take in turn. `truncation` scales the latents.
        """
        seed = random.randrange(MAX_SEED) if seed is None else seed
        return self.sampler.sample(n, seed, labels, truncation=truncation)

    def logits(self, samples: np.ndarray, labels: Any = None) -> np.ndarray:
        """Return all heads' logits side by side, at inference, for floats like the generator's."""
        heads, _ = self.players.discriminate(tf.cast(samples, self.sampler.dtype), labels, False)
        return np.hstack(heads)

    def get_config(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        config = {x: getattr(self, x) for x in ("generator", "discriminator", "seed", "name")}
        config |= vars(self._options) | {"units": self.players.units}
        return keras.saving.serialize_keras_object(config)

    def get_compile_config(self) -> dict[str, Any] | None:
        """Return arguments for `compile` that give the same objectives and optimizers."""
        if not self.compiled:
            return None
        losses = {"d_loss": self.d_objective, "g_loss": self.g_objective}
        both = {"d_optimizer": self.d_optimizer, "g_optimizer": self.g_optimizer}
        return keras.saving.serialize_keras_object({**losses, **both, **self._execution})
