"""What Keras's saving leaves out: the layers' random state, and safety against a kill."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from lalpha_keras import files
from lalpha_keras.gan.randomness import Stream


class SafeSaving(keras.Model):
    """A model that saves its layers' seed generators, and never overwrites a file in place."""

    def seed_layers(self, seed: int) -> None:
        """Give each random layer, such as dropout, a seed that follows from this one."""
        random = np.random.default_rng([seed, Stream.LAYERS])
        for state in self._seed_states():
            state.assign([random.integers(1, 2**31 - 2), 0])

    def save_own_variables(self, store: Any) -> None:
        """Store the model's own weights and every seed generator's state."""
        for index, variable in enumerate(self._own_state()):
            store[str(index)] = variable.numpy()

    def load_own_variables(self, store: Any) -> None:
        """Restore what `save_own_variables` stored."""
        for index, variable in enumerate(self._own_state()):
            variable.assign(store[str(index)])

    def save(self, filepath: files.PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Save everything to a `.keras` file, which is replaced in one step."""
        _write(super().save, filepath, overwrite, kwargs)

    def save_weights(self, filepath: files.PathLike, overwrite: bool = True, **kwargs: Any) -> None:
        """Save the whole training state to a `.weights.h5` file, which is replaced in one step."""
        _write(super().save_weights, filepath, overwrite, kwargs)

    def _seed_states(self) -> list[keras.Variable]:
        return [variable for variable in self.variables if variable.name == "seed_generator_state"]

    def _own_state(self) -> list[keras.Variable]:
        return [*self._non_trainable_variables, *self._seed_states()]


def _write(
    save: Callable[..., None], path: files.PathLike, overwrite: bool, options: dict[str, Any]
) -> None:
    if "://" in str(path) or not overwrite:  # Keras uploads to a bucket, or asks first.
        save(path, overwrite, **options)
        return
    with files.replacing(path) as draft:
        save(draft, **options)
