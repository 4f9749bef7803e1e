"""The ring: eight narrow Gaussians on the unit circle."""

import numpy as np

POINTS, STDDEV = 50_000, 0.01
_ANGLES = 2 * np.pi * np.arange(8) / 8
MEANS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def sample(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points, and which Gaussian each came from."""
    random = np.random.default_rng(seed)
    modes = random.integers(len(MEANS), size=POINTS)
    return random.normal(MEANS[modes], STDDEV).astype("float32"), modes
