"""Score the generator during training."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from lalpha_keras import pixels
from lalpha_keras.callbacks.periodic import Periodic
from lalpha_keras.metrics.scoreboard import Scoreboard


class Scores(Periodic):
    """Adds scores to each epoch's logs, for the callbacks after it and for the history.

    Scoring uses the same latents each time, and none of training's random numbers. A score is
    NaN in an epoch that is skipped, or whose samples are not finite.

    Args:
        real: The training data.
        metrics: Names from `lalpha_keras.metrics.METRICS`.
        every: Score every this many epochs, and at the last.
        **options: `num_images`, `features` and `value_range`, as `Scoreboard` takes them.

    Attributes:
        protocols: Each score's feature network and sample counts.
    """

    def __init__(self, real: Any, metrics: Sequence[str], every: int = 1, **options: Any) -> None:
        super().__init__(every)
        self._scoreboard = Scoreboard(real, metrics, **options)
        self.protocols = self._scoreboard.protocols

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        logs.update(dict.fromkeys(self.protocols, math.nan))
        if self.is_due(epoch):
            sampler = self.model.sampler
            fake = sampler.sample(self._scoreboard.count, self.model.seed, quantize=False)
            if np.isfinite([fake.min(), fake.max()]).all():
                logs.update(self._scoreboard(fake, sampler.value_range))


class FID(Scores):
    """Logs `fid`, on a feature network, and `paper_fid`, on pixels. Neither is Inception FID.

    Args:
        images: The training images.
        features: "digits" or a Keras model. The default is "digits" for 28x28 gray images;
            for others, `fid` is logged only if a network is named.
        num_images: How many real and generated images are compared.
        every: Score every this many epochs, and at the last.
        value_range: The values of black and white in `images`, if they need stating.
    """

    def __init__(
        self,
        images: Any,
        features: str | keras.Model | None = None,
        num_images: int = 10_000,
        every: int = 1,
        value_range: pixels.Range | None = None,
    ) -> None:
        has_network = features is not None or np.shape(images)[1:] in ((28, 28), (28, 28, 1))
        super().__init__(
            images,
            ["fid", "paper_fid"] if has_network else ["paper_fid"],
            every,
            features=features or "digits",
            num_images=num_images,
            value_range=value_range,
        )
