"""The ring: eight narrow Gaussians on the unit circle."""

import numpy as np

POINTS, STDDEV = 50_000, 0.01
_ANGLES = 2 * np.pi * np.arange(8) / 8
MEANS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_HALVING = 2.0 ** np.arange(7, -1, -1) / 255


def sample(seed: int, uneven: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return the points, and which Gaussian each came from.

    If `uneven`, each Gaussian has half as many points as the one before it.
    """
    random = np.random.default_rng(seed)
    modes = random.choice(len(MEANS), POINTS, p=_HALVING if uneven else None)
    return random.normal(MEANS[modes], STDDEV).astype("float32"), modes
