"""The penalties that `--gp_type` names."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lalpha_keras import parts

penalties = parts.Later("lalpha_keras.penalties")


class PenaltyType(NamedTuple):
    """What `--gp` adds.

    Attributes:
        arguments: From `--gp_coef` to the arguments of `LAlphaGAN` that add it.
        coefficient: The default of `--gp_coef`, if it has one of its own.
    """

    arguments: Callable[[float], dict[str, Any]]
    coefficient: float | None = None


def _own(spec: parts.Spec) -> PenaltyType:
    """Without brackets of its own, a user's penalty is given `--gp_coef`."""
    first = () if spec.call else (1.0,)
    spec.instance(penalties.Penalty, first=first)  # So that a slip shows now.
    return PenaltyType(
        lambda c: {"penalties": [spec.instance(penalties.Penalty, first=(c,) * len(first))]}
    )


PENALTY_TYPES = parts.Catalog[PenaltyType](
    "gp_type",
    {
        "r1": PenaltyType(lambda c: {"gp_coef": c}),
        "r1_r2": PenaltyType(lambda c: {"penalties": [penalties.R1(c), penalties.R2(c)]}),
        "interpolates": PenaltyType(lambda c: {"penalties": [penalties.Interpolates(c)]}, 10.0),
    },
    _own,
)
