"""Several scores from one set of generated samples, each with its protocol."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from lalpha_keras import pixels
from lalpha_keras.errors import require
from lalpha_keras.metrics import modes
from lalpha_keras.metrics.features import FeatureNetwork
from lalpha_keras.metrics.fid import FID
from lalpha_keras.metrics.images import Images
from lalpha_keras.metrics.paper_fid import PaperFID, require_fits

Scorer = Callable[[Any], float | dict[str, float]]


@dataclasses.dataclass(frozen=True)
class Metric:
    """A score: which scorer gives it, what it applies to and which way is better."""

    scorer: str
    data: tuple[str, ...]
    higher_is_better: bool = False


METRICS = {
    "fid": Metric("fid", ("images", "stacks")),
    "paper_fid": Metric("paper_fid", ("images", "stacks")),
    "modes": Metric("modes", ("points", "stacks"), higher_is_better=True),
    "in_mode": Metric("modes", ("points",), higher_is_better=True),
    "mode_kl": Metric("modes", ("points", "stacks")),
}


class Scoreboard:
    """Scores generated samples against real data.

    Args:
        real: Images as `fit` takes them, or the ring's points.
        names: Which of `METRICS` to compute.
        num_images: How many real and generated images `fid` and `paper_fid` compare. The real
            ones are the same draw in every run, or all of them if there are fewer.
        features: The feature network of `fid`.
        value_range: The values of black and white in `real`, if they need stating.

    Attributes:
        protocols: For each metric, what must be equal for two of its values to compare.
        count: How many generated samples a call needs.
    """

    def __init__(
        self,
        real: Any,
        names: Sequence[str],
        num_images: int = 10_000,
        features: str | keras.Model = "digits",
        value_range: pixels.Range | None = None,
    ) -> None:
        self._real, self._features = np.asarray(real), features
        shape = self._real.shape[1:]
        self._is_image = pixels.is_image(shape)
        kind = ("stacks" if shape[-1] == 3 else "images") if self._is_image else "points"
        suited = [name for name, metric in METRICS.items() if kind in metric.data]
        require(names and set(names) <= set(suited), "metrics", names, f"among {', '.join(suited)}")
        require(num_images >= 2, "num_images", num_images, "at least 2")
        if self._is_image:
            self._range = Images.of(self._real, value_range).value_range
        if "paper_fid" in names:
            require_fits(shape)
        self.protocols = {name: self._protocol(name, num_images) for name in names}
        self.count = max(protocol["generated"] for protocol in self.protocols.values())
        self._scorers: dict[str, Scorer] = {}

    def __call__(self, fake: np.ndarray, value_range: pixels.Range) -> dict[str, float]:
        """Return each score of `count` generated samples, whose pixels have this range."""
        scores: dict[str, float] = {}
        for name, protocol in self.protocols.items():
            if name not in scores:
                if name not in self._scorers:  # Only now, so that training starts at once.
                    self._scorers[name] = self._scorer(METRICS[name].scorer, protocol["real"])
                samples: Any = fake[: protocol["generated"]]
                if self._is_image:
                    samples = Images(samples.reshape(*samples.shape[:3], -1), value_range)
                result = self._scorers[name](samples)
                scores |= result if isinstance(result, dict) else {name: result}
        return {name: scores[name] for name in self.protocols}

    def _protocol(self, name: str, num_images: int) -> dict[str, Any]:
        scorer = METRICS[name].scorer
        count = modes.SAMPLES if scorer == "modes" else num_images
        if scorer == "fid":
            features = self._network.name
        else:
            features = {"paper_fid": "pixels"}.get(scorer, "digits" if self._is_image else "points")
        return {"features": features, "real": min(count, len(self._real)), "generated": count}

    @functools.cached_property
    def _network(self) -> FeatureNetwork:
        return FeatureNetwork(self._features)

    def _scorer(self, scorer: str, count: int) -> Scorer:
        chosen = self._real[np.sort(np.random.default_rng(0).permutation(len(self._real))[:count])]
        if not self._is_image:
            return functools.partial(modes.ring_modes, chosen)
        real = Images.of(chosen, self._range)
        if scorer == "modes":
            return modes.StackedModes(real, FeatureNetwork("digits"))
        return FID(real, self._network) if scorer == "fid" else PaperFID(real)
