"""Read a lone file of many pages or frames, such as a TIFF stack, as a data set."""

from pathlib import Path

import numpy as np

from lalpha_keras.datasets import cache, readers, wording
from lalpha_keras.datasets.images import conversion, spool
from lalpha_keras.datasets.options import Options
from lalpha_keras.errors import InputError


def is_stack(path: Path) -> bool:
    """Say whether a file is in an image format, by its name or else by its first bytes."""
    if path.name.lower().endswith(readers.SUFFIXES):
        return True
    with wording.reading(path, "a file"), path.open("rb") as file:
        return readers.is_image(file.read(readers.HEAD_BYTES))


def build(source: Path, options: Options, path: Path) -> cache.Found:
    """Write the file's images to a path, in its order, and return them."""
    spooled = path.with_name("spool")
    with wording.reading(source, "an image file"):
        outcome = spool.write_stack(source, options, spooled)
    if isinstance(outcome, str):
        raise InputError(f"{source} cannot be read: {outcome.rstrip('.')}.")
    if len(outcome) == 1 and not options.is_compared:
        raise InputError(f"{source} is a single image. Pass the folder that holds your images.")
    data, _, notes = conversion.convert(source, spooled, path, [outcome], np.array([0]), options)
    return cache.Found(data, notes)
