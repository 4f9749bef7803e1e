"""Do the samples help a classifier? Train one without them, on them alone, and with them."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from lalpha_keras import messages
from lalpha_keras.errors import InputError
from lalpha_keras.metrics import intervals, unseen
from lalpha_keras.metrics.classifier import BATCH, ROUND, Classifier, Pool
from lalpha_keras.metrics.columns import Columns
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.metrics.extractors import resized
from lalpha_keras.metrics.thumbnails import fitted

REPEATS = 5
_SIDE, _MOST_ROUNDS, _EXAMPLES_A_ROUND = 64, 20, 16


class Benefit:
    """Measures it against fixed real data, on which the classifier is trained only once.

    Args:
        training: The labelled examples that the generator learnt from.
        test: Labelled ones that it did not.
    """

    def __init__(self, training: Examples, test: Examples) -> None:
        self.test = test = unseen.among(test, training)
        self._classes = np.unique(training.labelled())
        self._columns = None if training.value_range else Columns(training)
        self._shares = np.bincount(self._numbers(training)) / training.count
        rounds = min(math.ceil(training.count / _EXAMPLES_A_ROUND), _MOST_ROUNDS)
        self._real = self._pool(training.shuffled(0).first(rounds * ROUND * BATCH))
        self._test, self._steps = self._pool(test), rounds * ROUND
        self._classifier = Classifier(self._real.inputs.shape[1:], len(self._classes), rounds)
        self._known: dict[str, np.ndarray] = {}
        self._groups = np.arange(test.count)
        if test.groups is not None:
            named = np.unique(test.groups, return_inverse=True)[1]
            self._groups = np.where(test.groups == "", self._groups, -1 - named)

    def __call__(self, samples: Examples) -> dict[str, Any]:
        """Return the three accuracies and the gain, in all and by class, and a verdict."""
        if not (is_known := np.isin(samples.labelled(), self._classes)).any():
            raise InputError(
                f"usefulness needs samples of the real classes, such as {self._classes[0]}; "
                f"found {samples.labelled()[0]}."
            )
        fake = self._pool(samples.only(is_known))
        diets = {"real": [self._real], "samples": [fake], "both": [self._real, fake]}
        total = (len(diets) - len(self._known)) * REPEATS * self._steps
        with messages.bar("Training classifiers", total, "steps") as bar:
            are_right = {
                name: self._known[name] if name in self._known else self._try(pools, bar)
                for name, pools in diets.items()
            }
        self._known = {"real": are_right["real"]}
        labels = self.test.labelled()
        found = self._summary(are_right, np.ones(len(labels), bool))
        return found | {
            "verdict": _verdict(found["gain"]),
            "steps": self._steps,
            "by_class": {x: self._summary(are_right, labels == x) for x in self.test.classes()},
        }

    def _try(self, pools: list[Pool], bar: Any) -> np.ndarray:
        """Return 1 for each test example that is classified rightly, in a row for each seed."""
        rows = []
        for seed in range(REPEATS):
            self._classifier.train(pools, seed, bar.update)
            rows.append(self._classifier.predict(self._test.inputs) == self._test.labels)
        return np.array(rows, float)

    def _summary(self, are_right: dict[str, np.ndarray], is_in: np.ndarray) -> dict[str, Any]:
        def estimate(outcomes: np.ndarray, lowest: int) -> dict[str, Any]:
            mean = float(outcomes[:, is_in].mean())
            margin = intervals.margin(outcomes[:, is_in], self._groups[is_in])
            return {"mean": mean, "interval": [max(mean - margin, lowest), min(mean + margin, 1)]}

        found = {name: estimate(x, 0) for name, x in are_right.items()}
        gain = estimate(are_right["both"] - are_right["real"], -1)
        return found | {"gain": gain, "held_out": int(is_in.sum())}

    def _numbers(self, examples: Examples) -> np.ndarray:
        return np.searchsorted(self._classes, examples.labelled())

    def _pool(self, examples: Examples) -> Pool:
        """Every pool gives each class as often as the real data does, so that none gains by it."""
        labels = self._numbers(examples)
        chances = self._shares[labels] / np.bincount(labels)[labels]
        inputs = np.concatenate([self._inputs(x) for x in examples.levels(256)])
        return Pool(inputs, labels, chances / chances.sum())

    def _inputs(self, batch: np.ndarray) -> np.ndarray:
        if self._columns:  # Heavy tails are drawn in.
            return np.arcsinh(self._columns(batch)).astype("float32")
        small = resized(tf.constant(batch, tf.float32), fitted(batch.shape[1:3], _SIDE))
        return np.rint(small.numpy()).astype(np.uint8)


def table(found: dict[str, Any]) -> str:
    """Return a table of what `Benefit` found, and its verdict."""

    def cell(estimate: dict[str, Any], sign: str) -> str:
        mean, low, high = (
            f"{100 * x:{sign}.1f}" for x in (estimate["mean"], *estimate["interval"])
        )
        return f"{mean} ({low} to {high})"

    signs = {"real": "", "samples": "", "both": "", "gain": "+"}
    rows = [["", "held out", *signs]]
    for name, row in [*found["by_class"].items(), ("All", found)]:
        rows.append([name, f"{row['held_out']:,}", *(cell(row[x], y) for x, y in signs.items())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
    return "\n".join(
        ["Accuracy in %, by what the classifier is trained on:", *lines, found["verdict"]]
    )


def _verdict(gain: dict[str, Any]) -> str:
    """Say in a sentence what the gain's interval shows."""
    low, high = (100 * x for x in gain["interval"])
    claim = "help" if low > 0 else "hurt" if high < 0 else "make no clear difference"
    return (
        f"The samples {claim}: adding them changes the accuracy by {100 * gain['mean']:+.1f} "
        f"points ({intervals.LEVEL:.0%} interval: {low:+.1f} to {high:+.1f})."
    )
