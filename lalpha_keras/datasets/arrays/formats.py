"""Read files of arrays, in whichever format. None of them is ever unpickled."""

import dataclasses
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from lalpha_keras.datasets import cache, slabs, wording
from lalpha_keras.datasets.arrays import (
    axes,
    choice,
    examples,
    hdf5,
    idx,
    labelling,
    matlab,
    numpy_files,
)
from lalpha_keras.datasets.arrays.choice import Entry
from lalpha_keras.datasets.options import Options
from lalpha_keras.errors import InputError, require

type Part = tuple[np.ndarray, np.ndarray | None]  # Examples and their labels.


@dataclasses.dataclass(frozen=True)
class _Format:
    """The names of a format's files, what to call one, and how to list its arrays."""

    pattern: str
    kind: str
    entries: Callable[[Path], AbstractContextManager[list[Entry]]]
    holds_one: bool = False
    by_column: bool = False

    def names(self, source: Path) -> bool:
        return bool(re.search(f"(?i){self.pattern}$", source.name))


_FORMATS = (
    _Format(r"\.npy", "a NumPy array", numpy_files.npy, holds_one=True),
    _Format(r"\.npz", "an .npz archive", numpy_files.npz),
    _Format(r"\.(h5|hdf5?|he5)", "an HDF5 file", hdf5.entries),
    _Format(r"\.mat", "a MATLAB file", matlab.entries, by_column=True),
    _Format(idx.NAME, "an IDX file", idx.entries, holds_one=True),
)


def is_known(source: Path) -> bool:
    """Say whether a file is named as one of arrays is."""
    return any(x.names(source) for x in _FORMATS)


def label_files(source: Path, options: Options) -> list[Path]:
    """Return the file with the labels of a file that holds one array, if there is one."""
    if not _format(source).holds_one or options.labels == "none":
        return []
    if options.labels is None:
        return idx.labels_beside(source)
    named = [x for x in (source.parent / options.labels, Path(options.labels)) if x.is_file()]
    is_one = bool(named) and is_known(named[0]) and _format(named[0]).holds_one
    require(is_one, "labels", options.labels, f"an .npy or IDX file beside {source}, or none")
    return named[:1]


def build(source: Path, options: Options, path: Path) -> cache.Found:
    """Write a file's examples to a path, and return them. What is compressed unpacks beside it."""
    form = _format(source)
    options.refuse(source, form.kind, "header", *("array", "split") * form.holds_one)
    parts, notes = (_alone if form.holds_one else _chosen)(source, options, path.parent)
    for number, (values, labels) in enumerate(parts):
        values, more = axes.arrange(source, values, labels, options.size, by_column=form.by_column)
        parts[number] = values, labels
        notes += more
    values, labels = parts[0] if len(parts) == 1 else _joined(source, parts, path.parent)
    examples.require_no_columns(source, values, options)
    found = examples.convert(source, values, labels, options, path)
    return dataclasses.replace(found, notes=notes + found.notes)


def _format(source: Path) -> _Format:
    return next(x for x in _FORMATS if x.names(source))


def _alone(source: Path, options: Options, scratch: Path) -> tuple[list[Part], list[str]]:
    def read(file: Path, name: str) -> np.ndarray:
        with wording.reading(file, _format(file).kind), _format(file).entries(file) as (entry,):
            return entry.read(scratch / name)

    values = read(source, "x")
    if values.ndim == 1 and _format(source).entries is idx.entries:
        raise InputError(f"{source} holds one number an example, as labels do; expected images.")
    for file in label_files(source, options):
        return [(values, read(file, "y"))], [f"Read labels from {file.name}."]
    return [(values, None)], []


def _chosen(source: Path, options: Options, scratch: Path) -> tuple[list[Part], list[str]]:
    with wording.reading(source, _format(source).kind), _format(source).entries(source) as entries:
        pairs = choice.choose(source, entries, options)
        parts: list[Part] = [
            (x.read(scratch / f"x{number}"), y.read(scratch / f"y{number}") if y else None)
            for number, (x, y) in enumerate(pairs)
        ]
    read = "; ".join(x.name + (f", with labels from {y.name}" if y else "") for x, y in pairs)
    unread = [x.name for x in entries if not any(x in pair for pair in pairs)]
    return parts, [f"Read {read}{f'; left out {wording.some(unread, 6)}' * bool(unread)}."]


def _joined(source: Path, parts: list[Part], scratch: Path) -> Part:
    """Return the splits one after another, with labels if all have them."""
    if len(kinds := {f"{x.dtype} of shape {x.shape[1:]}" for x, _ in parts}) > 1:
        raise InputError(
            f"The splits of {source} hold unlike examples: {' and '.join(sorted(kinds))}. `split` "
            "names one."
        )
    first = parts[0][0]
    shape = sum(len(x) for x, _ in parts), *first.shape[1:]
    pieces = (np.ascontiguousarray(slab) for x, _ in parts for slab in slabs.of(x))
    values = slabs.stored(scratch / "all", first.dtype, shape, pieces)
    labels = [labelling.one_each(source, y, len(x)) for x, y in parts if y is not None]
    are_alike = len({(y.shape[1:], y.dtype.kind in "biuf") for y in labels}) == 1
    return values, np.concatenate(labels) if are_alike and len(labels) == len(parts) else None
