"""The (α_D, α_G) pairs for which the generator's only optimum is known to be q = p."""

from typing import Any

import numpy as np

from lalpha_keras.errors import require

_MARGIN = 1 + 1e-12  # Keeps rounding from carrying a pair across a boundary that is left out.


def in_region(alpha_d: Any, alpha_g: Any, non_saturating: bool = False) -> Any:
    """Return whether the (α_D, α_G)-GAN has the guarantee, for numbers or arrays in (0, ∞].

    These are the sufficient conditions of the (α_D, α_G)-GAN paper, and two of their limits.
    Saturating, (∞, ∞) gives the total variation. Non-saturating, on 1/α_D + 1/α_G = 1 with
    finite α_D, f is a constant minus α_D·(1 + u^-α_D)^(-1/α_D), which is strictly convex.

    >>> bool(in_region(0.3, 1)), bool(in_region(1, 0.5)), bool(in_region(2, 2, True))
    (True, False, True)
    """
    d, g = np.asarray(alpha_d, np.float64), np.asarray(alpha_g, np.float64)
    require(np.all(d > 0), "alpha_d", alpha_d, "above 0")
    require(np.all(g > 0), "alpha_g", alpha_g, "above 0")
    if non_saturating:
        return np.isfinite(d) & (1 / d + 1 / g >= 1)
    lowest = np.where(d <= 1, 1 / (1 + 1 / d), d / 2)
    return (d == g) | ((g > lowest * _MARGIN) & ((d <= 1) | (g <= d)))
