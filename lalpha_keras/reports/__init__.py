"""Tables, statistics and plots over a folder of runs. Importing this does not load TensorFlow."""

from lalpha_keras.reports.report import write

__all__ = ["write"]
