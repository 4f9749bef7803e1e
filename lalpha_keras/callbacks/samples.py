"""Draw the generator's samples during training."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.special

from lalpha_keras import files, pictures, pixels
from lalpha_keras.callbacks.periodic import Periodic

_IMAGES, _POINTS = 100, 2000


class Samples(Periodic):
    """Writes `epoch_0001.png` and so on, always from the same latents.

    Images form a grid. Points in the plane are drawn over the discriminator's surface.

    Args:
        folder: Where the pictures go.
        every: Draw every this many epochs, and at the last.
        real: Real points, to draw beside generated ones.
    """

    def __init__(self, folder: files.PathLike, every: int = 1, real: Any = None) -> None:
        super().__init__(every)
        self._folder = Path(folder)
        self._real = None if real is None else np.asarray(real[:_POINTS])

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not self.is_due(epoch):
            return
        gan, path = self.model, self._folder / f"epoch_{epoch + 1:04}.png"
        if pixels.is_image(gan.sampler.shape):
            pictures.save_grid(gan.sample(_IMAGES, gan.seed), path)
        else:
            pictures.save_scatter(gan.sample(_POINTS, gan.seed), path, self._real, self._surface)

    def _surface(self, points: np.ndarray) -> np.ndarray:
        outputs = self.model.logits(points).mean(axis=1)
        is_raw = self.model.d_objective.undecided == 0.5  # LSGAN has no sigmoid.
        return outputs if is_raw else scipy.special.expit(outputs)
