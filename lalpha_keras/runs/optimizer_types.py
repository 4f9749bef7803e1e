"""The optimizers that `--gen_optimizer` names."""

from typing import NamedTuple


class OptimizerType(NamedTuple):
    """An optimizer that takes Adam's arguments.

    Attributes:
        name: Its class, as `module:Name`.
        wants_decay: Whether the rates fall in an architecture's planned run. If not, that would
            only let the discriminator pull ahead.
    """

    name: str
    wants_decay: bool


ADAM = OptimizerType("keras.optimizers:Adam", True)
OPTIMIZER_TYPES = {"adam": ADAM, "muon": OptimizerType("lalpha_keras:Muon", False)}
