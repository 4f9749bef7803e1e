"""Grids of runs, and where they execute. Only the workers load TensorFlow."""

from lalpha_keras.sweeps.grid import Trial, plan
from lalpha_keras.sweeps.local import Local
from lalpha_keras.sweeps.slurm import Slurm
from lalpha_keras.sweeps.sweep import describe, run

__all__ = ["Local", "Slurm", "Trial", "describe", "plan", "run"]
