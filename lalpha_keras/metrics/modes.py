"""Mode coverage on the ring and on Stacked MNIST, as the (α_D, α_G)-GAN paper counts it."""

from typing import Any

import numpy as np
import scipy.special

from lalpha_keras import pixels
from lalpha_keras.datasets import ring
from lalpha_keras.errors import require
from lalpha_keras.metrics.features import FeatureNetwork, digit_classifier
from lalpha_keras.metrics.images import Images

SAMPLES = 25_000


def ring_modes(real: Any, fake: Any) -> dict[str, float]:
    """Score points against the ring's eight Gaussians.

    Returns:
        `modes`, how many Gaussians have a point within 3σ of their mean; `in_mode`, the share
        of points that are that near to one; and `mode_kl`, by nearest mean.
    """
    real_distances, distances = _distances_to_means(real), _distances_to_means(fake)
    near = distances <= 3 * ring.STDDEV
    return {
        "modes": int(near.any(axis=0).sum()),
        "in_mode": float(near.any(axis=1).mean()),
        "mode_kl": mode_kl(real_distances.argmin(1), distances.argmin(1), len(ring.MEANS)),
    }


def stacked_modes(
    real: Any, fake: Any, value_range: pixels.Range | None = None
) -> dict[str, float]:
    """Score stacks of three digits, each array uint8 or floats in [-1, 1].

    Returns:
        `modes`, how many of the 1,000 triples the `digits` classifier finds, and `mode_kl`.
    """
    score = StackedModes(Images.of(real, value_range), FeatureNetwork("digits"))
    return score(Images.of(fake, value_range))


class StackedModes:
    """`stacked_modes` against fixed real images, which are classified once."""

    def __init__(self, real: Images, digits: FeatureNetwork) -> None:
        self._digits = digits
        self._real = self._triples(real)

    def __call__(self, fake: Images) -> dict[str, float]:
        """Return the scores of generated images."""
        triples = self._triples(fake)
        return {"modes": len(np.unique(triples)), "mode_kl": mode_kl(self._real, triples, 1000)}

    def _triples(self, images: Images) -> np.ndarray:
        shape = images.values.shape[1:]
        require(shape[-1] == 3, "A stack of digits", shape, "of shape (height, width, 3)")
        kernel, bias = digit_classifier().layers[-1].get_weights()
        features = self._digits(images).reshape(-1, len(kernel)) * 3**0.5
        return (features @ kernel + bias).argmax(axis=1).reshape(-1, 3) @ [100, 10, 1]


def mode_kl(real: np.ndarray, fake: np.ndarray, count: int) -> float:
    """Return KL(real ‖ generated) over `count` modes, with one added to each mode's tally."""
    p, q = (np.bincount(modes, minlength=count) + 1 for modes in (real, fake))
    return float(scipy.special.rel_entr(p / p.sum(), q / q.sum()).sum())


def _distances_to_means(points: Any) -> np.ndarray:
    points = np.asarray(points, float)
    require(points.shape[1:] == (2,) and len(points), "The points' shape", points.shape, "(n, 2)")
    return np.linalg.norm(points[:, None] - ring.MEANS, axis=-1)
