"""Scores of generated samples, and the feature networks that they use.

Names load on first use, so that `catalog` can be read without waiting for TensorFlow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
