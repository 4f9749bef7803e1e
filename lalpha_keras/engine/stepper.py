"""What surrounds every step, a subclass's too: replicas, hooks and the count of steps."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from lalpha_keras.engine import replicas
from lalpha_keras.engine.stepping import Step, StepRunner
from lalpha_keras.errors import InputError
from lalpha_keras.kernels import fixed
from lalpha_keras.sampling.sampler import Sampler


class Hook:
    """Something to do before or after each training step, within its graph."""

    def before_step(self, model: Any) -> None:
        """Act on the weights that the step is about to use."""

    def after_step(self, model: Any, data: Any) -> None:
        """Act on the weights that the step left, given what it trained on."""


class Stepper(keras.Model):
    """A model whose `train_step` and `test_step` need only say what one device does to one batch.

    Attributes:
        sampler: Says what a batch looks like.
        hooks: What happens around each training step.
        d_steps: Of each so many batches, all but the last go to `discriminator_step`.
        steps: How many batches it has trained on, which is also its place in the data.
        quiet_steps: How many steps `fit` runs in one call if no callback wants every batch.
        largest_xla_batch: `jit_compile` does not apply to batches of more examples.
        workers: The processes that train it together.
    """

    sampler: Sampler
    hooks: Sequence[Hook] = ()
    d_steps: Any = 1
    quiet_steps = 1
    largest_xla_batch = math.inf

    def __init__(self, **kwargs: Any) -> None:
        if (backend := keras.backend.backend()) != "tensorflow":
            raise InputError(
                f"{type(self).__name__} trains on TensorFlow, but Keras's backend is {backend}. "
                "Set KERAS_BACKEND=tensorflow before Keras is imported."
            )
        super().__init__(**kwargs)
        self.steps = self.add_weight((), "zeros", "int64", trainable=False, name="steps")
        self.workers = replicas.Workers(self.distribute_strategy)
        # On the instance, so that these enclose a subclass's methods, which may call ours.
        self.train_step: Step = _on_own_rows(functools.partial(self._trained, self.train_step))
        self.discriminator_step: Step = _on_own_rows(
            functools.partial(self._trained, self.discriminator_step, is_whole=False)
        )
        self.test_step: Step = _on_own_rows(self.test_step)

    def _compile_steps(self, **options: Any) -> None:
        """Take Keras's options for how steps are run."""
        with replicas.unpooled_variables():
            super().compile(optimizer=None, **options)
        self._constants: bytes | None = None

    def _prepare_steps(self) -> None:
        """Have the steps traced anew if weights that they hold as constants have changed."""
        if (now := fixed.fingerprint(self)) != self._constants:
            self._train_steps = StepRunner(self, self.train_step, self.discriminator_step)
            self._test_steps = StepRunner(self, self.test_step)
            self._constants = now

    def _trained(self, step: Step, data: Any, is_whole: bool = True) -> Any:
        with replicas.Share.current().own_state(self):
            for hook in self.hooks:
                hook.before_step(self)
            logs = step(data)
            for hook in self.hooks if is_whole else ():
                hook.after_step(self, data)
        self.steps.assign_add(1)
        return logs


def _on_own_rows(step: Step) -> Step:
    @tf.autograph.experimental.do_not_convert  # As in `fit`, so too in a user's `tf.function`.
    def run(data: Any) -> Any:
        share = replicas.Share(keras.tree.flatten(data)[0].shape[0])
        with share.in_use():
            return step(keras.tree.map_structure(share.of, data))

    return run
