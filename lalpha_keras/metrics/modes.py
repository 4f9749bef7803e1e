"""Mode coverage on the ring and on Stacked MNIST, as the (α_D, α_G)-GAN paper counts it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special

from lalpha_keras.datasets import ring
from lalpha_keras.errors import require
from lalpha_keras.metrics.digits import are_digits
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.metrics.features import named
from lalpha_keras.metrics.sides import Side

SAMPLES = 25_000


def against(real: Side) -> Callable[[Side], dict[str, float]]:
    """Return the function that gives the scores of generated examples, on the ring or on stacks."""
    read, score = (triples, triple_modes) if real.whole.value_range else (_points, ring_modes)
    known = read(real.first(SAMPLES))
    return lambda fake: score(known, read(fake.first(SAMPLES)))


def exist(real: Examples) -> bool:
    """Say whether real examples look like the ring or like digits."""
    if real.value_range:
        return are_digits(real)
    return ring_modes(_points(real), _points(real))["in_mode"] > 0.5


def ring_modes(real: Any, fake: Any) -> dict[str, float]:
    """Score points against the ring's eight Gaussians.

    Returns:
        `modes`, how many Gaussians have a point within 3σ of their mean; `in_mode`, the share
        of points that are that near to one; `mode_fill`, the mean over the Gaussians that have
        real points of the share that each got, as a part of its real share and at most 1; and
        `mode_kl`, by nearest mean.
    """
    real_distances, distances = _distances_to_means(real), _distances_to_means(fake)
    real_near, near = (x <= 3 * ring.STDDEV for x in (real_distances, distances))
    due = real_near.mean(axis=0)
    fills = near.mean(axis=0)[due > 0] / due[due > 0]
    return {
        "modes": int(near.any(axis=0).sum()),
        "in_mode": float(near.any(axis=1).mean()),
        "mode_fill": float(fills.clip(max=1).mean()) if fills.size else math.nan,
        "mode_kl": mode_kl(real_distances.argmin(1), distances.argmin(1), len(ring.MEANS)),
    }


def triples(stacks: Examples) -> np.ndarray:
    """Return the number, from 0 to 999, that the `digits` classifier reads in each stack."""
    logits = named("digits")(stacks).logits
    return logits.argmax(axis=1).reshape(-1, 3) @ [100, 10, 1]


def triple_modes(real: np.ndarray, fake: np.ndarray) -> dict[str, float]:
    """Return `modes`, how many of the 1,000 triples were generated, and `mode_kl`."""
    return {"modes": len(np.unique(fake)), "mode_kl": mode_kl(real, fake, 1000)}


def mode_kl(real: np.ndarray, fake: np.ndarray, count: int) -> float:
    """Return KL(real ‖ generated) over `count` modes, with one added to each mode's tally."""
    p, q = (np.bincount(modes, minlength=count) + 1 for modes in (real, fake))
    return float(scipy.special.rel_entr(p / p.sum(), q / q.sum()).sum())


def _points(examples: Examples) -> np.ndarray:
    return next(examples.batches(examples.count))


def _distances_to_means(points: Any) -> np.ndarray:
    points = np.asarray(points, float)
    require(points.shape[1:] == (2,) and len(points), "The points' shape", points.shape, "(n, 2)")
    return np.linalg.norm(points[:, None] - ring.MEANS, axis=-1)
