"""Several scores from one set of generated samples, each with its protocol."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from lalpha_keras import files, messages, pixels
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.errors import InputError, require
from lalpha_keras.metrics import extractors
from lalpha_keras.metrics import features as networks
from lalpha_keras.metrics.catalog import METRICS, NUM_IMAGES
from lalpha_keras.metrics.columns import Columns
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.metrics.score import Score
from lalpha_keras.metrics.sides import Side

_TAKEN = {*METRICS, "epoch", "d_loss", "g_loss", "protocols", "floor", "by_class", "details"}
_TAKEN |= {"d_real", "d_fake", "d_accuracy", "penalty", "g_variety"}
MOST_CLASSES = 100


class Scoreboard:
    """Scores generated samples against real data, whose share of the work is done once.

    Args:
        real: Images as `fit` takes them, or points; or a `Dataset`. If that has examples
            `held_out`, the samples are compared with those, and only searched for in the rest.
        names: Names from `METRICS`, or `Score` objects.
        num_images: How many real and generated examples are compared. The real ones are the
            same draw in every run, or all of them if there are fewer.
        features: What `FeatureNetwork` takes; by default "digits" for digits, else "inception".
            A point's features are its standardised coordinates.
        value_range: The values of black and white in `real`, if they need stating.
        distinct: Whether equal real images count once. Runs of 0.2.0 and before have this and
            `standardise` off, and keep their protocols.
        standardise: Whether points are scored in standard units: those of `real`, or of these
            `Columns`.
        held_out: In place of the `Dataset`'s own.
        test: Labelled real data on which `usefulness` tests; by default what is held out.

    Attributes:
        scores: Each `Score`, by its name.
        protocols: For each metric, what must be equal for two of its values to compare.
        network: The feature network, if a score needs one.
        available: How many real examples there are, with any duplicates.
        classes: Their classes, in the order of a `Dataset`'s labels, if it has any.
    """

    def __init__(
        self,
        real: Any,
        names: Sequence[str | Score],
        num_images: int = NUM_IMAGES,
        features: extractors.Source | None = None,
        value_range: pixels.Range | None = None,
        *,
        distinct: bool = True,
        standardise: bool | Columns = True,
        held_out: Any = None,
        test: Any = None,
    ) -> None:
        require(num_images >= 2, "num_images", num_images, "at least 2")
        given = Examples.of(real, value_range)
        self.available, self.classes = (
            given.count,
            real.classes if isinstance(real, Dataset) else (),
        )
        if held_out is None and isinstance(real, Dataset):
            held_out = real.held_out
        columns = Columns(given) if standardise is True and not given.value_range else standardise
        real = Side(given.distinct() if distinct else given, num_images, distinct)
        real.columns = columns if isinstance(columns, Columns) else None
        if (test := held_out if test is None else test) is not None:
            real.test = self._like(given, Examples.of(test, value_range), "held-out")
        chosen = [x if isinstance(x, Score) else METRICS.find(x) for x in names]
        self.scores = {score.name: score for score in chosen}
        suited = ", ".join(name for name, x in METRICS.items() if x.suits(given.shape))
        is_suited = chosen and all(score.suits(given.shape) for score in chosen)
        require(is_suited, "metrics", list(self.scores), f"among {suited}")
        if given.value_range and any(score.uses_features for score in chosen):
            real.network = networks.for_images(real.first(given.count), features)
        if real.network and real.network.is_users:
            real.network.try_out(real.whole)
        if held_out is not None:
            whole = self._like(given, Examples.of(held_out, value_range), "held-out").distinct()
            real = dataclasses.replace(real, whole=whole, trained_on=real)
        self._real = real
        for score in chosen:
            score.check(real)
        self.network = real.network
        self.protocols = {name: score.protocol(real) for name, score in self.scores.items()}
        for name, score in self.scores.items():  # A report knows a user's score by this alone.
            is_ours = type(score) is type(METRICS.get(name))
            require(is_ours or name not in _TAKEN, "The name of your score", name, "a new one")
            if not is_ours and score.picks_best:
                self.protocols[name]["better"] = "higher" if score.higher_is_better else "lower"

    def __call__(
        self, fake: Examples, names: Sequence[str] = (), picture: files.PathLike | None = None
    ) -> dict[str, float]:
        """Return these scores, by default all, and draw the memorisation check in `picture`."""
        return self._values(self._side(fake, picture), names)

    def report(self, fake: Examples, picture: files.PathLike | None = None) -> dict[str, Any]:
        """Return every score, with "protocols", and any "by_class" and "details"."""
        real, side = self._real, self._side(fake.first(self.count()), picture)
        with messages.waiting("Scoring"):
            found: dict[str, Any] = self._values(side, ())
        found["protocols"] = {
            name: protocol | {"generated": min(protocol["generated"], fake.count)}
            for name, protocol in self.protocols.items()
        }
        details = {name: score.details(real, side) for name, score in self.scores.items()}
        for key, entries in ("by_class", self._by_class(side)), ("details", details):
            if filled := {name: x for name, x in entries.items() if x}:
                found[key] = filled
        return found

    def count(self, names: Sequence[str] = ()) -> int:
        """Return how many generated samples these scores need, by default all."""
        return max(self.protocols[name]["generated"] for name in names or self.protocols)

    def _side(self, fake: Examples, picture: files.PathLike | None) -> Side:
        whole = self._like(self._real.whole, fake, "generated")
        return dataclasses.replace(self._real, whole=whole, is_real=False, picture=picture)

    def _values(self, fake: Side, names: Sequence[str]) -> dict[str, float]:
        found = {x: self.scores[x].compute(self._real, fake) for x in names or self.scores}
        return {name: np.asarray(value).item() for name, value in found.items()}

    def _by_class(self, fake: Side) -> dict[str, dict[str, float | None]]:
        """Return each score of each real class; None where a side has too few examples of it."""
        classes = self._real.training.whole.classes()
        if not set(classes) & set(fake.whole.classes()):
            return {}
        if len(classes) > MOST_CLASSES:
            logging.getLogger(__name__).info(
                f"Scores by class are for up to {MOST_CLASSES} classes; `classes` chooses some."
            )
            return {}
        with messages.waiting("Scoring each class"):
            found = {name: x.by_class(self._real, fake) for name, x in self.scores.items()}
        return {
            name: {x: np.asarray(values.get(x)).item() for x in classes}
            for name, values in found.items()
            if values
        }

    @staticmethod
    def _like(real: Examples, other: Examples, kind: str) -> Examples:
        if other.shape != real.shape:
            raise InputError(
                f"The {kind} examples have shape {other.shape}; the real ones {real.shape}."
            )
        return other
