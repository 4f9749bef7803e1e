"""What is timed."""

from typing import NamedTuple

SCORED = 10_000


class Network(NamedTuple):
    """A pair of networks, and the flags that choose it."""

    architecture: str
    shape: tuple[int, ...]
    update: str
    flags: str


class Training(NamedTuple):
    """Training steps; `steps` of them make one timing."""

    network: str
    batch: int
    gp: bool
    steps: int


NETWORKS = {
    "mnist": Network("paper", (28, 28, 1), "simultaneous", "--dataset=mnist"),
    "rgb": Network("paper", (32, 32, 3), "simultaneous", "--dataset=stacked-mnist"),
    "ring": Network("ring", (2,), "alternating", "--dataset=ring"),
    "stacked": Network(
        "stacked", (28, 28, 3), "alternating", "--dataset=stacked-mnist --image_size=28"
    ),
}
TRAINING = [
    Training("mnist", 100, False, 6),
    Training("mnist", 100, True, 6),
    Training("mnist", 16, False, 12),
    Training("mnist", 512, False, 1),
    Training("rgb", 100, False, 3),
    Training("rgb", 100, True, 3),
    Training("rgb", 16, False, 8),
    Training("rgb", 512, False, 1),
    Training("ring", 128, False, 128),
    Training("stacked", 64, False, 128),
]
