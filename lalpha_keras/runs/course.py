"""What a run has done so far, as its health is judged by it. This needs no TensorFlow."""

import dataclasses
import functools
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lalpha_keras.metrics.catalog import direction
from lalpha_keras.runs import defaults
from lalpha_keras.runs.summary import Summary

VARIED, _GROWTH = 0.5, 0.02  # Of `g_variety`.
_LEAST_FOR_NOISE = 6
_RESOLUTION_OF_POINTS = 0.05  # Their scores are shares, or in units of the data's spread.


class Trend(NamedTuple):
    """A score at the epochs that have it, negated if need be so that lower is better."""

    name: str
    epochs: list[int]
    values: list[float]
    resolution: float

    def is_worse(self, value: float, than: float, share: float) -> bool:
        """Say whether two values differ by this share, and by more than the score's own noise."""
        late = self.values[-max(_LEAST_FOR_NOISE, len(self.values) // 2) :]
        # Second differences leave a trend out. Of normal noise, their median size is 1.65 σ.
        bends = np.abs(np.diff(late, 2)) if len(late) >= _LEAST_FOR_NOISE else [0]
        noise = statistics.median_low(bends) / 1.65
        least = max(share * abs(value), share * abs(than), 3 * noise, self.resolution)
        return bool(value - than > least)

    @property
    def latest(self) -> list[float]:
        """The last fifth of the values, and at least two."""
        return self.values[-max(2, len(self.values) // 5) :]

    @property
    def level(self) -> float:
        """Where the score now is, leaving out a single bad value in a long run."""
        return min(statistics.median(self.latest), self.values[-1])

    @property
    def peak(self) -> float:
        """The best level that it has held, since the best of many noisy values flatters."""
        stretches = np.lib.stride_tricks.sliding_window_view(
            self.values, len(self.values) // 10 or 1
        )
        return float(np.median(stretches, axis=1).min())

    def improves_after(self, epoch: float) -> bool:
        """Say whether the score is now a tenth better than it had been by then, or at first."""
        before = [x for when, x in zip(self.epochs, self.values, strict=True) if when <= epoch]
        return self.is_worse(min(before or self.values[:1]), self.level, 0.1)


@dataclasses.dataclass
class Course:
    """A run's record.

    Attributes:
        summary: As in `summary.json`.
        logs: By name, a value for each epoch, which is NaN if the epoch has none.
        chance_loss: The discriminator's objective when it cannot tell real from generated.
    """

    summary: Summary
    logs: Mapping[str, Any]
    chance_loss: float = math.nan

    def __post_init__(self) -> None:
        self.settings, self.epochs = self.summary["settings"], self.summary["epochs"]
        count, *shape = self.summary["data"]["shape"]
        self.epoch_steps = defaults.epoch_steps(self.settings, count)
        self.has_images, self.is_finished = len(shape) > 1, self.summary["status"] == "finished"

    def known(self, name: str) -> dict[int, float]:
        """Return a logged value by epoch, where it is finite."""
        values: Sequence[float] = self.logs.get(name, ())
        return {epoch: float(x) for epoch, x in enumerate(values, 1) if math.isfinite(x)}

    def last(self, name: str) -> float:
        """Return the latest such value, or NaN."""
        return next(reversed(self.known(name).values()), math.nan)

    def is_long(self, epochs: int, while_running: int) -> bool:
        """Say whether so many epochs mean something. Healthy runs begin badly too."""
        return epochs * self.epoch_steps >= (100 if self.is_finished else while_running)

    @functools.cached_property
    def trend(self) -> Trend | None:
        """The first score that has a direction and has been taken twice."""
        for name, protocol in self.summary["protocols"].items():
            if (way := direction(name, protocol)) and len(known := self.known(name)) > 1:
                is_ours = "better" not in protocol  # The scale of a user's own is unknown.
                resolution = _RESOLUTION_OF_POINTS * (is_ours and not self.has_images)
                return Trend(name, list(known), [-way * x for x in known.values()], resolution)
        return None

    @property
    def improving(self) -> str | None:
        """The score, if it has clearly improved of late; or the variety, if that still grows."""
        if self.trend and self.trend.improves_after(0.85 * self.epochs):
            return self.trend.name
        *earlier, last = self.known("g_variety").values() or [math.nan]
        return "variety" if earlier and max(earlier) + _GROWTH < last < VARIED else None
