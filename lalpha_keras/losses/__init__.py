"""CPE losses, and the objectives that the two networks descend. Any Keras backend."""

import keras  # noqa: F401  (first: see `lalpha_keras._register_with_keras`)

from lalpha_keras.losses.cpe import (
    AlphaLoss,
    CPELoss,
    LeastSquaresLoss,
    ShiftedLkLoss,
    VanillaLoss,
    power_loss,
)
from lalpha_keras.losses.objectives import (
    L1,
    CPEDiscriminator,
    LkDiscriminator,
    LkGenerator,
    LSGANDiscriminator,
    LSGANGenerator,
    NonSaturating,
    Objective,
    RenyiGenerator,
    Saturating,
    objectives_for,
)

__all__ = [
    "L1",
    "AlphaLoss",
    "CPEDiscriminator",
    "CPELoss",
    "LSGANDiscriminator",
    "LSGANGenerator",
    "LeastSquaresLoss",
    "LkDiscriminator",
    "LkGenerator",
    "NonSaturating",
    "Objective",
    "RenyiGenerator",
    "Saturating",
    "ShiftedLkLoss",
    "VanillaLoss",
    "objectives_for",
    "power_loss",
]
