"""Score one array against another.

Images are uint8, or floats in [-1, 1] unless `value_range` states black and white. A score
compares only with others from the same feature network and the same sample counts.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from lalpha_keras import files, messages, pixels
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.errors import InputError, require
from lalpha_keras.metrics import features as networks
from lalpha_keras.metrics import tfgan
from lalpha_keras.metrics.columns import Columns
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.metrics.extractors import Source
from lalpha_keras.metrics.moments import Statistics
from lalpha_keras.metrics.score import Score
from lalpha_keras.metrics.scoreboard import Scoreboard

type Range = pixels.Range | None


def evaluate(
    real: Any,
    fake: Any,
    metrics: Sequence[str | Score],
    features: Source | None = None,
    value_range: Range = None,
    *,
    num_images: int | None = None,
    floor: bool = False,
    picture: files.PathLike | None = None,
    test: Any = None,
    classes: Sequence[str] = (),
) -> dict[str, Any]:
    """Return each score by its name, and under "protocols" how each was taken.

    If both sides have classes, "by_class" has each score of each. "details" has what else a
    score tells, such as the accuracies of `usefulness`.

    Args:
        real: An array of images or points, or a `Dataset`, as `Scoreboard` takes it. For `fid`
            alone, `Statistics` of the named `features`.
        fake: Another, or `Examples`; or None, for the floor alone.
        metrics: Names from `METRICS`, or `Score` objects.
        features: As `Scoreboard` takes it.
        value_range: The values of black and white in float images.
        num_images: Compare a fixed random draw of this many from each side; by default all.
        floor: Add, under "floor", the same for one half of the real data against the other.
        picture: Where to draw the memorisation check.
        test: Labelled real data that the generator has not seen, for `usefulness`.
        classes: Score only these, on both sides.
    """
    if fake is not None and not isinstance(fake, Examples | Statistics):
        fake = Examples.of(fake, value_range).shuffled(1)
    if isinstance(real, Statistics) or isinstance(fake, Statistics):
        names = [x.name if isinstance(x, Score) else x for x in metrics] + ["floor"] * floor
        require(not classes, "classes", classes, "left out with statistics")
        require(names == ["fid"] and fake, "With statistics, the scores", names, "fid alone")
        if features is None:
            raise InputError(
                "Statistics do not record their feature network. Name it as `features`: "
                "pytorch-fid or clean-fid, after the program that wrote them."
            )
        return _of_statistics([real, fake], features, value_range, num_images)
    held_out: Any = real.held_out if isinstance(real, Dataset) else None
    if classes:
        real, fake, held_out, test = (
            x if x is None else _of_classes(Examples.of(x, value_range), classes)
            for x in (real, fake, held_out, test)
        )
    real = Examples.of(real, value_range).distinct()
    count = real.count
    expected = "4 or more, for a floor"
    require(count >= 4 or not floor, "The number of different real examples", count, expected)
    board = functools.partial(
        Scoreboard,
        names=metrics,
        num_images=num_images or max(count, fake.count if fake else 0),
        features=features,
        standardise=False if real.value_range else Columns(real),
        held_out=held_out,
        test=test,
        value_range=value_range,
    )
    result = board(real).report(fake, picture) if fake else {}
    if floor:
        order = np.random.default_rng(2).permutation(count)
        half, rest = np.split(order, [count // 2])
        result["floor"] = board(real.take(rest)).report(real.take(half))
    return result


def paper_fid(real: Any, fake: Any, value_range: Range = None) -> float:
    """Return the pixel score of the L_α-GAN paper's tables."""
    return evaluate(real, fake, ["paper_fid"], None, value_range)["paper_fid"]


def fid(real: Any, fake: Any, features: Source | None = None, value_range: Range = None) -> float:
    """Return TF-GAN's Fréchet distance on a feature network."""
    return evaluate(real, fake, ["fid"], features, value_range)["fid"]


def kid(real: Any, fake: Any, features: Source | None = None, value_range: Range = None) -> float:
    """Return TF-GAN's kernel distance on a feature network."""
    return evaluate(real, fake, ["kid"], features, value_range)["kid"]


def inception_score(fake: Any, features: Source = "inception", value_range: Range = None) -> float:
    """Return TF-GAN's classifier score on a network's logits."""
    return evaluate(fake, fake, ["inception_score"], features, value_range)["inception_score"]


def precision_recall(
    real: Any, fake: Any, features: Source | None = None, value_range: Range = None
) -> dict[str, float]:
    """Return `precision`, how realistic the samples are, and `recall`, how much they cover."""
    return _scores(evaluate(real, fake, ["precision", "recall"], features, value_range))


def memorisation(
    real: Any, fake: Any, picture: files.PathLike | None = None, value_range: Range = None
) -> float:
    """Return the share of samples that are all but copies, and draw the nearest in `picture`."""
    name = "memorisation"
    return evaluate(real, fake, [name], None, value_range, picture=picture)[name]


def usefulness(real: Dataset, fake: Dataset, test: Dataset | None = None) -> dict[str, Any]:
    """Return a classifier's accuracy when trained on the "real" data, the "samples" and "both".

    Each is a "mean" with an "interval", as is the "gain" from the samples. It is tested on
    `test`, by default `real.held_out`. There are also a "verdict", and the same "by_class".
    """
    return evaluate(real, fake, ["usefulness"], test=test)["details"]["usefulness"]


def stacked_modes(real: Any, fake: Any, value_range: Range = None) -> dict[str, float]:
    """Return `modes`, how many digit triples of 1,000 the samples hold, and `mode_kl`."""
    return _scores(evaluate(real, fake, ["modes", "mode_kl"], None, value_range))


def _of_classes(examples: Examples, names: Sequence[str]) -> Examples:
    is_kept = np.isin(() if examples.labels is None else examples.labels, names)
    expected = "classes of which each side has at least 2 examples"
    require(is_kept.sum() > 1, "classes", ",".join(names), expected)
    return examples.only(is_kept)


def _of_statistics(
    sides: list[Any], features: Source | None, value_range: Range, num_images: int | None
) -> dict[str, Any]:
    """Return the FID where one side or both are `Statistics`, whose counts are not known."""
    protocol: dict[str, Any] = {"features": str(features), "real": None, "generated": None}
    for place, key in enumerate(("real", "generated")):
        if not isinstance(sides[place], Statistics):
            side = Examples.of(sides[place], value_range)
            require(side.value_range, "What meets statistics", side.shape, "images")
            side = (side if place else side.distinct().shuffled(0)).first(num_images or side.count)
            network, sizes = networks.for_images(side, features), len(sides[1 - place].mu)
            found, expected = network.try_out(side).features.shape[1], f"{sizes:,}, as in mu"
            require(found == sizes, f"The number of features of {network.name}", found, expected)
            sides[place] = Statistics.of(network(side).features)
            protocol |= {"features": network.name, key: side.count}
    counts = [len(x.mu) for x in sides]
    require(counts[0] == counts[1], "The numbers of features in the statistics", counts, "equal")
    with messages.waiting("Scoring"):
        return {"fid": tfgan.fid_of_statistics(*sides), "protocols": {"fid": protocol}}


def _scores(result: dict[str, Any]) -> dict[str, float]:
    return {name: result[name] for name in result["protocols"]}
