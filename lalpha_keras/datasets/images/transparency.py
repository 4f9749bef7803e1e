"""Whether a data set keeps its alpha channel. One rule serves files and arrays."""

import numpy as np

from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.wording import counted

_MOST_OPAQUE = 0.99  # A photograph stays above this with a soft rim or rounded corners.
_MOST_STRAYS = 1 / 3


def are_transparent(alpha: np.ndarray, opaque: float = 255) -> np.ndarray:
    """Say for each plane of opacity, in the last two axes, whether enough shows through it."""
    return alpha.mean(axis=(-2, -1)) < _MOST_OPAQUE * opaque


def is_kept(transparent: int, total: int, options: Options) -> bool:
    """Say whether data of which so many images are transparent is read with 4 channels."""
    return options.channels == 4 if options.channels else transparent > _MOST_STRAYS * total


def notes(transparent: int, total: int, options: Options) -> list[str]:
    """Return what to say of that choice, for data in which some pixels may not be opaque."""
    are = "is" if transparent == 1 else "are"
    share = f"{transparent:,} of {counted(total, 'image')} {are} transparent"
    if is_kept(transparent, total, options):
        hint = "" if options.channels else " `channels=3` removes it."
        return [f"Kept the alpha channel: {share}.{hint}"]
    if options.channels:
        return []
    share = f"only {share}" if transparent else "the images are opaque, or nearly so"
    return [f"Left out the alpha channel, since {share}. `channels=4` keeps it."]
