"""The papers' data sets, and users' own images, arrays and points."""

from lalpha_keras.datasets.catalog import NAMES, load
from lalpha_keras.datasets.dataset import Dataset

__all__ = ["NAMES", "Dataset", "load"]
