"""Phrases that tell what was found in a user's data."""

import contextlib
import csv
import lzma
import struct
import tarfile
import tokenize
import zipfile
import zlib
from collections.abc import Collection, Iterator
from compression import zstd
from itertools import islice

import numpy as np

from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.datasets.options import Options, Size
from lalpha_keras.errors import InputError, first_line

_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, struct.error, tokenize.TokenError, csv.Error),
    *(zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError),
)
_KINDS = {1: "gray", 3: "colour", 4: "colour with alpha"}


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "image"), counted(1200, "image")
    ('1 image', '1,200 images')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(items: Collection[str], most: int = 3, separator: str = ", ") -> str:
    """Return the first few items, and how many more there are."""
    more = [f"and {len(items) - most:,} more"] * (len(items) > most)
    return separator.join([*islice(items, most), *more])


def summary(data: Dataset) -> str:
    """Return the count, size, channels and classes."""
    count, *shape = data.images.shape
    if len(shape) == 1:
        found = f"{counted(count, 'point')} in {counted(shape[0], 'dimension')}"
    else:
        colour = f"{_KINDS[shape[2]]} ({counted(shape[2], 'channel')})"
        found = f"{counted(count, 'image')} of {shape[0]}×{shape[1]}, {colour}"
    if data.labels is None:
        return f"{found}, no classes."
    sizes = zip(data.classes, np.bincount(data.labels, minlength=len(data.classes)), strict=True)
    classes = some([f"{name} ({size:,})" for name, size in sizes], 10)
    return f"{found}, {len(data.classes):,} class{'es' * (len(data.classes) > 1)}: {classes}."


def resized(count: int, sizes: set[Size], size: Size, options: Options) -> str:
    """Return the note on images that had another size."""
    before = some([f"{height}×{width}" for height, width in sorted(sizes)])
    cropped = " and cropped at the centre" * any(h * size[1] != w * size[0] for h, w in sizes)
    hint = "" if options.size else " `image_size` sets another size."
    return f"Scaled {counted(count, 'image')} of {before} to {size[0]}×{size[1]}{cropped}.{hint}"


@contextlib.contextmanager
def reading(source: object, kind: str) -> Iterator[None]:
    """Turn what a reader raises on a damaged file into an `InputError` that names it."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}.") from error
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno:  # The system's fault, not the file's.
            raise
        reason = first_line(error).rstrip(".:")
        raise InputError(f"{source} is damaged or is not {kind}: {reason}.") from error
