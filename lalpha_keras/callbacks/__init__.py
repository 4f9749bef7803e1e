"""Keras callbacks for an `LAlphaGAN`: scoring, samples, checkpoints and collapse."""

from lalpha_keras.callbacks.checkpoint import Checkpoint
from lalpha_keras.callbacks.collapse import CollapseError, StopOnCollapse
from lalpha_keras.callbacks.samples import Samples
from lalpha_keras.callbacks.scoring import FID, Scores

__all__ = ["FID", "Checkpoint", "CollapseError", "Samples", "Scores", "StopOnCollapse"]
