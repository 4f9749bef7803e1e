"""The base of callbacks that act every few epochs."""

import keras

from lalpha_keras.errors import require


class Periodic(keras.callbacks.Callback):
    """A callback that is due every `every` epochs, and at the last."""

    def __init__(self, every: int) -> None:
        super().__init__()
        require(every >= 1, "every", every, "at least 1")
        self.every = every

    def is_due(self, epoch: int) -> bool:
        """Say whether to act after this epoch, counted from 0 as Keras does."""
        return (epoch + 1) % self.every == 0 or self.is_last(epoch)

    def is_last(self, epoch: int) -> bool:
        """Say whether this is the last epoch that `fit` was asked for."""
        return epoch + 1 == (self.params or {}).get("epochs")
