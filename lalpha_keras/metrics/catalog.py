"""The scores by name. This needs neither NumPy nor TensorFlow."""

import math
from typing import NamedTuple


class Metric(NamedTuple):
    """A score.

    Attributes:
        scorer: What computes it; one scorer may give several scores.
        space: What it looks at: "features", "pixels" or "modes".
        higher_is_better: Its direction.
    """

    scorer: str
    space: str
    higher_is_better: bool = False


NUM_IMAGES = 10_000
METRICS = {
    "fid": Metric("fid", "features"),
    "kid": Metric("kid", "features"),
    "inception_score": Metric("inception_score", "features", higher_is_better=True),
    "precision": Metric("precision_recall", "features", higher_is_better=True),
    "recall": Metric("precision_recall", "features", higher_is_better=True),
    "paper_fid": Metric("paper_fid", "pixels"),
    "memorisation": Metric("memorisation", "pixels"),
    "modes": Metric("modes", "modes", higher_is_better=True),
    "in_mode": Metric("modes", "modes", higher_is_better=True),
    "mode_kl": Metric("modes", "modes"),
}


def usual_metrics(shape: tuple[int, ...]) -> list[str]:
    """Return the default scores. The one on pixels is quick enough on images up to 32x32x3."""
    is_small_image = len(shape) == 3 and math.prod(shape) <= 32 * 32 * 3
    return ["fid", "paper_fid"] if is_small_image else ["fid"]
