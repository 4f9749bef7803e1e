"""Scores of generated samples, and the feature networks that they use."""

from lalpha_keras.metrics.features import FeatureNetwork
from lalpha_keras.metrics.fid import fid
from lalpha_keras.metrics.modes import ring_modes, stacked_modes
from lalpha_keras.metrics.paper_fid import paper_fid
from lalpha_keras.metrics.scoreboard import METRICS, Scoreboard

__all__ = [
    "METRICS",
    "FeatureNetwork",
    "Scoreboard",
    "fid",
    "paper_fid",
    "ring_modes",
    "stacked_modes",
]
