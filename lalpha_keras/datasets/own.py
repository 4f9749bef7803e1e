"""Load a user's own data, and say what was found."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lalpha_keras import messages
from lalpha_keras.datasets import cache, comparison, duplicates, naming, splits, wording
from lalpha_keras.datasets.arrays import examples, formats, roles
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.datasets.images import stacks
from lalpha_keras.datasets.layouts import archives, building
from lalpha_keras.datasets.layouts.labelling import FOLDERS, NONE, outside_table
from lalpha_keras.datasets.layouts.listing import Folder, Listing
from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.tables import delimited, parquet
from lalpha_keras.errors import InputError

_LOG = logging.getLogger(__name__)
_MOST_NAMED = 20
_TABLE_SUFFIXES = *delimited.SUFFIXES, ".data", parquet.SUFFIX
_MOST_ILLUSTRATIONS = 10  # Beside Parquet files of images, so few image files are not the data.


class _Reader(NamedTuple):
    """A source's stamp, what writes its examples to a path, and notes that are not cached."""

    stamp: str
    read: Callable[[Options, Path], cache.Found]
    notes: list[str]


def load(source: Path | Dataset, options: Options, skip_unreadable: bool) -> Dataset:
    """Return the data at a path, through the cache, or that of an array in memory."""
    if isinstance(source, Dataset):
        title = "The array"
        found = _with_duplicates(examples.in_memory(title, source, options))
    else:
        with messages.waiting("Loading the data"):
            title, found = str(source), _fetch(source, options, skip_unreadable)
    notes = found.notes
    if found.unreadable:
        files = wording.counted(len(found.unreadable), "unreadable file")
        named = wording.some(found.unreadable, _MOST_NAMED, "\n    ")
        if not skip_unreadable:
            raise InputError(
                f"{title} holds {files}. To go on without, pass "
                f"`skip_unreadable=True`.\n    {named}"
            )
        notes = [*notes, f"Skipped {files}:\n    {named}"]
    report = "\n  ".join([f"{title}: {wording.summary(found.data)}", *notes])
    _LOG.info("%s", naming.readable(report))
    return found.data


def _fetch(path: Path, options: Options, skip_unreadable: bool) -> cache.Found:
    stamp, read, folder_notes = _reader(path, options)

    def build(target: Path) -> cache.Found:
        training = _training(path, options, target.with_name("training"))
        if training is None:
            return _with_duplicates(read(options, target))
        like, seen = training
        found = read(like, target.with_name("held-out"))
        return duplicates.unseen(path, found, seen, target)

    found = cache.fetch(path, stamp, options, build, accept_unreadable=skip_unreadable)
    data = found.data
    if data.images.ndim == 2:
        data = dataclasses.replace(data, images=np.array(data.images))
    return dataclasses.replace(found, data=data, notes=found.notes + folder_notes)


def _with_duplicates(found: cache.Found) -> cache.Found:
    return dataclasses.replace(found, notes=[*found.notes, *duplicates.notes(found.data)])


def _training(path: Path, options: Options, scratch: Path) -> tuple[Options, np.ndarray] | None:
    """For held-out images, return how to read them as the training ones, and those ones' hashes."""
    if not splits.is_held_out(options.split):
        return None
    is_listing = isinstance(_contents(path, options), Listing)
    # The labels that are named may be the held-out split's alone, and none are needed here.
    is_apart = is_listing or formats.is_known(path)
    labels = NONE if is_apart and options.labels != FOLDERS else options.labels
    split = splits.TRAIN if is_listing else None
    array = None if roles.split_of(options.array or "") else options.array
    training = dataclasses.replace(options, split=split, labels=labels, array=array)
    try:
        data = _reader(path, training).read(training, scratch).data
    except splits.AbsentError:
        return options, np.empty(0, np.uint64)
    if data.images.ndim == 2:  # Points repeat by chance, and how often they do is data.
        return None
    return comparison.options_like(options, data), duplicates.hashes(data.images)


def _reader(path: Path, options: Options) -> _Reader:
    listing = _contents(path, options)
    if isinstance(listing, Listing):
        options.refuse(path, "which holds images", "columns", "header")
        table = outside_table(path, options.labels)
        stamp = listing.stamp + cache.stamp([table] if table else [])
        notes = listing.notes() if isinstance(listing, Folder) else []
        return _Reader(stamp, functools.partial(building.build, listing), notes)
    if listing or (path.is_file() and path.name.lower().endswith(_TABLE_SUFFIXES)):
        from lalpha_keras.datasets.tables import points  # pyarrow takes a while to import.

        stamp = cache.stamp(listing or [path])
        return _Reader(stamp, functools.partial(points.build, path, listing), [])
    if path.is_file() and formats.is_known(path):
        stamp = cache.stamp([path, *formats.label_files(path, options)])
        return _Reader(stamp, functools.partial(formats.build, path), [])
    if path.is_file() and stacks.is_stack(path):
        options.refuse(path, "a stack of images", "split", "labels", "array", "columns", "header")
        return _Reader(cache.stamp([path]), functools.partial(stacks.build, path), [])
    raise InputError(
        f"{path} is not a known kind of data; expected a folder of images, a .zip or .tar of "
        "one, or an .npy, .npz, HDF5, .mat, IDX, .csv or .parquet file."
    )


def _contents(path: Path, options: Options) -> Listing | list[Path]:
    """Return the source's image files, or else the Parquet shards of points that are all it has."""
    name, shards = path.name.lower(), []
    listing: Listing | None = None
    if path.is_dir():
        listing = Folder(path)
        if len(listing.names) <= _MOST_ILLUSTRATIONS:
            shards = [path / x for x in listing.tables if x.lower().endswith(parquet.SUFFIX)]
    elif path.is_file() and name.endswith((".zip", *archives.TAR_SUFFIXES)):
        listing = (archives.Zip if name.endswith(".zip") else archives.Tar)(path)
    elif path.is_file() and name.endswith(parquet.SUFFIX):
        shards = [path]
    if shards:
        from lalpha_keras.datasets.layouts import image_parquet  # pyarrow takes a while to import.

        if pictured := list(filter(image_parquet.has_images, shards)):
            return image_parquet.Shards(path, pictured, options.array)
        if listing and not listing.names:
            return shards
    if listing:
        options.refuse(path, "which holds image files", "array")
    return listing or []
