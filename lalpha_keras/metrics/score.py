"""What a score is, and which epoch is best by one. This needs neither NumPy nor TensorFlow."""

import abc
import math
import re
from collections.abc import Sequence
from typing import Any

type Side = Any  # A `lalpha_keras.metrics.sides.Side`.


class Score(abc.ABC):
    """A number that compares generated examples with real ones. A subclass defines `compute`.

    Attributes:
        higher_is_better: Its direction.
        perfect: The value of a perfect generator, if that is known and above 0.
        picks_best: Whether the best epoch may be chosen by it.
        uses_features: Whether it reads `features` or `logits`, and so needs a feature network.
        draws: Whether it draws a picture, at `fake.picture`.
        needs_test: Whether it reads the classes, and `real.training.test`.
        needs_training: Whether it reads `real.training`, which must then be a run's own.
    """

    higher_is_better = uses_features = draws = needs_test = needs_training = False
    picks_best = True
    perfect: float | None = None

    @property
    def name(self) -> str:
        """Its name in logs and tables: the class's, in lower case with underscores."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()

    @abc.abstractmethod
    def compute(self, real: Side, fake: Side) -> float:
        """Return the score.

        Each side has `array`, its uint8 images or standardised points, and `features`, a row
        for each of those. `side.once(function)` keeps what `function(side)` returns, which for
        the real side spares the work at every later epoch.
        """

    def by_class(self, real: Side, fake: Side) -> dict[str, float]:
        """Return the score of each class: by default, of its samples against its real examples."""
        return {
            name: self.compute(side, fake.classes[name])
            for name, side in real.classes.items()
            if name in fake.classes and min(side.num_images, fake.classes[name].num_images) >= 4
        }

    def details(self, real: Side, fake: Side) -> dict[str, Any]:
        """Return what else `evaluate` should tell, in a form that JSON holds."""
        return {}

    def explain(self, details: dict[str, Any]) -> str:
        """Return the `details` of a built-in score as text for people."""
        return ""

    def suits(self, shape: tuple[int, ...]) -> bool:
        """Say whether it means something for examples of this shape."""
        return True

    def check(self, real: Side) -> None:  # noqa: B027
        """Refuse, or warn of, real data that it cannot score, before any training."""

    def samples(self, num_images: int) -> int:
        """Return how many generated examples it reads."""
        return num_images

    def protocol(self, real: Side) -> dict[str, Any]:
        """Return what must be equal for two of its values to compare."""
        count = self.samples(real.num_images)
        space = real.network.name if real.network and self.uses_features else real.space
        counts = {"real": min(count, real.whole.count), "generated": count}
        return {"features": space} | counts | ({"held_out": True} if real.trained_on else {})


def best_epoch(values: Sequence[float], direction: int) -> int | None:
    """Return the epoch, from 1, with the best value that is not NaN. Of equals, the latest wins.

    >>> best_epoch([3, 1, math.nan, 1, 2], direction=-1)
    4
    """
    scored = [(direction * x, epoch) for epoch, x in enumerate(values, 1) if not math.isnan(x)]
    return max(scored)[1] if scored and direction else None


def without_copiers(
    values: Sequence[float], copies: Sequence[float], limit: float | None
) -> Sequence[float]:
    """Return a score's values, with NaN for the epochs whose share of copies is above a limit.

    If that is all of them, those with the fewest copies stay.

    >>> without_copiers([3, 2, 1], copies=[0, 0.01, 0.2], limit=0.03)
    [3, 2, nan]
    """
    if limit is None:
        return values
    shares = (y for x, y in zip(values, copies, strict=True) if not math.isnan(x + y))
    limit = max(limit, min(shares, default=0))
    return [math.nan if y > limit else x for x, y in zip(values, copies, strict=True)]
