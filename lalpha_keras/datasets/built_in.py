"""The built-in data sets, and how the papers train on each and score it."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lalpha_keras import parts

_sources = parts.Later("lalpha_keras.datasets.sources")
_SMALL = "28", "28x28"


@dataclasses.dataclass(frozen=True)
class BuiltIn:
    """A data set.

    Attributes:
        shape: The number of examples, and the shape of one.
        read: Returns it, given `data_dir`, the side that was asked for if any, and a seed.
        usual: The defaults of a run on it.
        downloads: Whether Keras fetches it when there is no `data_dir`.
        other_sides: The other values that `image_size` may have.
        test: Returns its test split, given `data_dir`, if it has one.
    """

    shape: tuple[int, ...]
    read: Callable[[Path | None, int | None, int], Any]
    usual: dict[str, Any]
    downloads: bool = False
    other_sides: tuple[int, ...] = ()
    test: Callable[[Path | None], Any] | None = None

    def defaults(self, given: Any) -> dict[str, Any]:
        """Return the defaults of a run, given the settings that were chosen."""
        suited = "dcgan" if given.width else "paper"  # The papers' networks have no width.
        return {"architecture": suited, "eval_every": 1, "average": 0.0} | self.usual

    def shape_with(self, given: Any) -> tuple[int, ...]:
        """Return `shape`, at the size that these settings ask for."""
        return self.shape


class _Cifar(BuiltIn):
    def defaults(self, given: Any) -> dict[str, Any]:
        is_original = given.architecture in ("original", "original_slk")
        return super().defaults(given) | ({"latent_size": 100} if is_original else {})


class _Stacks(BuiltIn):
    def defaults(self, given: Any) -> dict[str, Any]:
        usual = super().defaults(given) | {"image_size": "32"}
        if given.image_size in _SMALL:
            usual["architecture"] = "stacked"
        if (given.architecture or usual["architecture"]) == "stacked":
            usual |= {"image_size": "28", "n_epochs": 50, "metrics": "modes,mode_kl,fid"}
        return usual

    def shape_with(self, given: Any) -> tuple[int, ...]:
        is_small = (given.image_size or self.defaults(given)["image_size"]) in _SMALL
        return (self.shape[0], 28, 28, 3) if is_small else self.shape


def _as_in_the_paper(n_epochs: int, features: str) -> dict[str, Any]:
    return {"n_epochs": n_epochs, "metrics": "paper_fid,fid", "features": features}


BUILT_IN = {
    "mnist": BuiltIn(
        (60_000, 28, 28, 1),
        lambda folder, side, seed: _sources.mnist(folder),
        _as_in_the_paper(250, "digits"),
        downloads=True,
        test=lambda folder: _sources.mnist(folder, "test"),
    ),
    "mnist-5k": BuiltIn(
        (5_000, 28, 28, 1), lambda *_: _sources.mnist_5k(), _as_in_the_paper(250, "digits")
    ),
    "cifar10": _Cifar(
        (50_000, 32, 32, 3),
        lambda folder, side, seed: _sources.cifar10(folder),
        _as_in_the_paper(500, "inception"),
        downloads=True,
        test=lambda folder: _sources.cifar10(folder, "test"),
    ),
    "stacked-mnist": _Stacks(
        (100_000, 32, 32, 3),
        lambda folder, side, seed: _sources.stacks(_sources.mnist(folder), side or 32, seed),
        _as_in_the_paper(500, "digits"),
        downloads=True,
        other_sides=(28,),
    ),
    "ring": BuiltIn(
        (50_000, 2),
        lambda folder, side, seed: _sources.ring_points(seed),
        {"architecture": "ring", "n_epochs": 400, "metrics": "modes,in_mode,mode_kl"},
    ),
    "ring-uneven": BuiltIn(
        (50_000, 2),
        lambda folder, side, seed: _sources.ring_points(seed, uneven=True),
        {"architecture": "ring", "n_epochs": 400, "metrics": "mode_fill,modes,in_mode"},
    ),
}
NAMES = tuple(BUILT_IN)
