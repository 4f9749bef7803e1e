"""The scores and the feature networks by name. This needs neither NumPy nor TensorFlow."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

from lalpha_keras import parts
from lalpha_keras.errors import InputError, require
from lalpha_keras.metrics.score import Score, Side, best_epoch, without_copiers

NUM_IMAGES = 10_000
NO_TEST = (
    "usefulness needs labelled real data that the generator has not seen: a test split, or what "
    "was set aside by training with `holdout`."
)
copies, digits, modes, neighbours, pixel_distance, tfgan, tfgan_inception = (
    parts.Later(f"{__package__}.{name}")
    for name in (
        *("copies", "digits", "modes", "neighbours"),
        *("pixel_distance", "tfgan", "tfgan_inception"),
    )
)
benefit, row_copies, table_errors = (
    parts.Later(f"{__package__}.{x}") for x in ("benefit", "row_copies", "table_errors")
)


class FID(Score):
    """TF-GAN's Fréchet distance between features."""

    uses_features = True

    def compute(self, real: Side, fake: Side) -> float:
        return tfgan.fid(real.features, fake.features)


class KID(Score):
    """TF-GAN's kernel distance between features."""

    uses_features = True

    def compute(self, real: Side, fake: Side) -> float:
        return tfgan.kid(real.features, fake.features)


class _OfImages(Score):
    def suits(self, shape: tuple[int, ...]) -> bool:
        return len(shape) == 3


class InceptionScore(_OfImages):
    """TF-GAN's classifier score."""

    uses_features = higher_is_better = True

    def compute(self, real: Side, fake: Side) -> float:
        return tfgan.inception_score(fake.logits)

    def check(self, real: Side) -> None:
        has_logits = not real.network.is_users or real.network.try_out(real.whole).logits.size
        expected = "a network that also gives logits, for inception_score"
        require(has_logits, "features", real.network.name, expected)

    def protocol(self, real: Side) -> dict[str, Any]:
        return super().protocol(real) | {"real": 0}


class Precision(Score):
    """The share of samples that are near real examples, in features."""

    uses_features = higher_is_better = True

    def compute(self, real: Side, fake: Side) -> float:
        return fake.once(real.once(_precision_and_recall))[self.name]


class Recall(Precision):
    """The share of real examples that are near samples."""


def _precision_and_recall(real: Side) -> Any:
    against_real = neighbours.PrecisionRecall(real.features)
    return lambda fake: against_real(fake.features)


class PaperFID(_OfImages):
    """The L_α-GAN paper's score on pixels."""

    def compute(self, real: Side, fake: Side) -> float:
        return real.once(self._prepare)(fake.examples)

    def _prepare(self, real: Side) -> Any:
        return pixel_distance.PaperFID(real.examples)

    def check(self, real: Side) -> None:
        pixel_distance.require_fits(real.whole.shape)


class Memorisation(Score):
    """The share of samples that are all but copies. Copying and noise are both bad."""

    picks_best, draws, needs_training = False, True, True

    def compute(self, real: Side, fake: Side) -> float:
        return max(fake.once(real.training.once(_copies)).mean(), 0)

    def by_class(self, real: Side, fake: Side) -> dict[str, float]:
        are_copies = fake.once(real.training.once(_copies))
        checked = fake.first(len(are_copies))
        return {x: max(are_copies[checked.labels == x].mean(), 0) for x in checked.classes()}

    def samples(self, num_images: int) -> int:
        return min(num_images, copies.SAMPLES)

    def protocol(self, real: Side) -> dict[str, Any]:
        real = real.training
        space = "aligned pixels" if real.is_distinct else "pixels"  # The latter as in format 1.
        space = space if real.whole.value_range else "standardised points"
        return super().protocol(real) | {"features": space, "real": real.whole.count}


def _copies(real: Side) -> Any:
    check = (copies if real.whole.value_range else row_copies).Memorisation(real.whole)
    return lambda fake: check(fake.first(min(fake.num_images, copies.SAMPLES)), fake.picture)


class SpreadError(Score):
    """The largest error of a column's standard deviation, as a share of the real one."""

    def compute(self, real: Side, fake: Side) -> float:
        return fake.once(real.once(_table_errors))[self.name]

    def suits(self, shape: tuple[int, ...]) -> bool:
        return len(shape) == 1

    def protocol(self, real: Side) -> dict[str, Any]:
        whole = {"features": "standardised points", "real": real.whole.count}
        return super().protocol(real) | whole


class CorrelationError(SpreadError):
    """The largest error of a correlation between two columns."""


class ColumnError(SpreadError):
    """The largest Kolmogorov-Smirnov distance of a column."""


class Detection(SpreadError):
    """How well a classifier tells generated rows from real ones, from 0, by chance, to 0.5."""


class TableError(SpreadError):
    """The sum of those four and `memorisation`, so that copying does not win."""

    def compute(self, real: Side, fake: Side) -> float:
        errors = fake.once(real.once(_table_errors))
        return sum(errors.values()) + Memorisation().compute(real, fake)


def _table_errors(real: Side) -> Any:
    errors = table_errors.TableErrors(real.whole)
    return lambda fake: errors(fake.examples)


class Usefulness(Score):
    """How much the samples add to a classifier's accuracy on held-out real data."""

    higher_is_better = needs_test = True
    picks_best = False  # That would fit the generator to the test.

    def compute(self, real: Side, fake: Side) -> float:
        return self.details(real, fake)["gain"]["mean"]

    def by_class(self, real: Side, fake: Side) -> dict[str, float]:
        return {x: y["gain"]["mean"] for x, y in self.details(real, fake)["by_class"].items()}

    def details(self, real: Side, fake: Side) -> dict[str, Any]:
        return fake.once(real.training.once(_findings))

    def explain(self, details: dict[str, Any]) -> str:
        return benefit.table(details)

    def check(self, real: Side) -> None:
        classes = sorted(set(real.training.whole.labelled().tolist()))
        require(len(classes) > 1, "The classes for usefulness", classes, "at least two")
        if not real.training.test or real.training.test.labels is None:
            raise InputError(NO_TEST)
        real.training.once(_benefit)

    def samples(self, num_images: int) -> int:
        return max(num_images, NUM_IMAGES)

    def protocol(self, real: Side) -> dict[str, Any]:
        own = {"features": "classifier", "real": real.training.whole.count}
        return super().protocol(real.training) | own | {"test": real.training.test.count}


def _benefit(real: Side) -> Any:
    return benefit.Benefit(real.whole, real.test)


def _findings(real: Side) -> Any:
    return lambda fake: real.once(_benefit)(fake.first(Usefulness().samples(fake.num_images)))


class Modes(Score):
    """How many of the ring's Gaussians, or of Stacked MNIST's triples, the samples reach."""

    higher_is_better = True

    def compute(self, real: Side, fake: Side) -> float:
        return fake.once(real.once(modes.against))[self.name]

    def by_class(self, real: Side, fake: Side) -> dict[str, float]:
        return {}  # The classes are the modes.

    def suits(self, shape: tuple[int, ...]) -> bool:
        return shape == (2,) or shape[2:] == (3,)

    def check(self, real: Side) -> None:
        real.once(_warn_of_no_modes)

    def samples(self, num_images: int) -> int:
        return modes.SAMPLES

    def protocol(self, real: Side) -> dict[str, Any]:
        return super().protocol(real) | {"features": "digits" if real.whole.shape[1:] else "points"}


class InMode(Modes):
    """The share of samples that are near one of the ring's means."""

    def suits(self, shape: tuple[int, ...]) -> bool:
        return shape == (2,)


class ModeFill(InMode):
    """How full the ring's modes are, with each counting alike however rare it is."""

    perfect = 1.0


class ModeKL(Modes):
    """KL(real ‖ generated) over the modes."""

    higher_is_better = False


def _warn_of_no_modes(real: Side) -> None:
    if not modes.exist(real.first(1000)):
        logging.getLogger(__name__).warning("Modes mean something only on the ring or on digits.")


_SCORES = (
    *(FID, KID, InceptionScore, Precision, Recall, PaperFID, Memorisation),
    *(Modes, InMode, ModeFill, ModeKL),
    *(TableError, SpreadError, CorrelationError, ColumnError, Detection, Usefulness),
)
METRICS = parts.Catalog[Score](
    "metrics",
    {kind().name: kind() for kind in _SCORES},
    lambda spec: spec.instance(Score),
)
COPIES = Memorisation().name  # The score that `max_copies` limits.
PROGRAMS = "pytorch-fid", "clean-fid", "torch-fidelity"  # They share the Inception of 2015.
# Modules or objects that have `WEIGHTS`, `INPUT`, `FLOPS`, `resize` and `build`.
PRETRAINED = {x: parts.Later(f"lalpha_keras.pretrained.{x}") for x in ("dinov2", "inception")}
PRETRAINED |= {
    x: parts.Later(f"lalpha_keras.pretrained.fid_inception:{x.replace('-', '_')}") for x in PROGRAMS
}
FEATURES = parts.Catalog[Any](  # The others have `extractor()`; a user's is a Keras model.
    "features",
    {"digits": digits, **PRETRAINED, "tfgan": tfgan_inception},
    lambda spec: spec.result(),
)


def usual_metrics(shape: tuple[int, ...]) -> list[str]:
    """Return the default scores. The one on pixels is quick enough on images up to 32x32x3."""
    is_small_image = len(shape) == 3 and math.prod(shape[:2]) * min(shape[2], 3) <= 32 * 32 * 3
    return ["fid", "paper_fid"] if is_small_image else ["fid"]


def direction(name: str, protocol: dict[str, Any]) -> int:
    """Return 1 if a stored score is better higher, -1 if lower, and 0 if it ranks nothing."""
    if score := METRICS.get(name):
        return score.picks_best * (1 if score.higher_is_better else -1)
    return {"higher": 1, "lower": -1}.get(protocol.get("better", ""), 0)


def kept_epoch(
    logs: Mapping[str, Sequence[float]],
    name: str,
    protocol: dict[str, Any],
    max_copies: float | None,
) -> int | None:
    """Return the best epoch by a stored score, of those that do not copy too much."""
    values = without_copiers(logs[name], logs[COPIES], max_copies) if COPIES in logs else logs[name]
    return best_epoch(values, direction(name, protocol))


def label(name: str, protocol: dict[str, Any]) -> str:
    """Return a score's name for people. One that is taken in several spaces says in which."""
    says_space = name.endswith("fid") or (name in METRICS and METRICS[name].uses_features)
    return f"{name} ({protocol['features']})" if says_space else name
