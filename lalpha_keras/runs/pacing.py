"""Let the learning rates fall towards the end of a run, and end it when its time is up."""

import logging
import time
from collections.abc import Callable
from typing import Any

import keras

from lalpha_keras.callbacks.checkpoint import Checkpoint
from lalpha_keras.callbacks.scoring import Scores

_LEAST_RATE = 1 / 20
_CLOSING_SECONDS = 8  # For the last picture, checkpoint and curves, and the export.


class Decay(keras.callbacks.Callback):
    """Lowers both rates in a straight line during the second half of a schedule.

    Args:
        rates: The discriminator's and the generator's at the start.
        share: Returns how much of the schedule has passed, from 0 to 1.
    """

    needs_every_batch = False

    def __init__(self, rates: tuple[float, float], share: Callable[[], float]) -> None:
        super().__init__()
        self._rates, self._share = rates, share

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Set the rates for the next steps."""
        factor = min(max(2 * (1 - self._share()), _LEAST_RATE), 1)
        for optimizer, rate in zip(self.model.optimizer.optimizers, self._rates, strict=True):
            optimizer.learning_rate = rate * factor


class Budget(keras.callbacks.Callback):
    """Makes an epoch the last, and cuts it short, once there is just time left to score it.

    Args:
        deadline: When everything is to be done, by `time.monotonic`.
        scores: The callback after this one.
        checkpoint: Knows for how long the run has trained before.
    """

    needs_every_batch = False

    def __init__(self, deadline: float, scores: Scores, checkpoint: Checkpoint) -> None:
        super().__init__()
        self._deadline, self._scores, self._checkpoint = deadline, scores, checkpoint
        self._epochs = 0

    def share(self) -> float:
        """Return how much of its time the run has had, or of its epochs if that is more."""
        spent = time.monotonic() - self._start
        return max(spent / (spent + max(self._left(), 0) + 1e-9), self._epoch / self._epochs)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """At the first, find out how long scoring takes."""
        self._epoch = epoch
        if not self._epochs:
            self._epochs = self.params["epochs"]
            self._scores.rehearse()
            earlier = (x["train_seconds"] + x["score_seconds"] for x in self._checkpoint.history)
            self._start = time.monotonic() - sum(earlier)
            if self._left() < 0:
                logging.getLogger(__name__).warning(
                    "`max_minutes` leaves no time to train, since starting and scoring take all "
                    "of it. Raise it, or lower `num_images`."
                )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Stop if the time is up."""
        if self._left() < 0:
            self._end()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Stop if scoring now would leave no time to go on; else foresee the number of epochs."""
        if self._scores.is_due(epoch) and self._left() < self._scores.seconds(is_last=False):
            self._end()
        if not self.model.stop_training:
            pace = (time.monotonic() - self._start) / (epoch + 1)
            self.params["epochs"] = min(epoch + 2 + int(max(self._left(), 0) / pace), self._epochs)

    def _left(self) -> float:
        """Return the seconds that are left for training."""
        return self._deadline - time.monotonic() - self._scores.seconds(True) - _CLOSING_SECONDS

    def _end(self) -> None:
        self.params["epochs"] = self._epoch + 1  # All callbacks share these.
        self.model.stop_training = True
