"""The papers' data sets."""

from lalpha_keras.datasets.catalog import NAMES, Dataset, load

__all__ = ["NAMES", "Dataset", "load"]
