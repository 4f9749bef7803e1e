"""Data sets by name or path."""

import logging
import os
from pathlib import Path

import numpy as np

from lalpha_keras.datasets import blanks, cache, splits, wording
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.datasets.options import Options, Size
from lalpha_keras.errors import require
from lalpha_keras.files import PathLike
from lalpha_keras.pixels import Range


def load(
    name: PathLike | np.ndarray | Dataset,
    data_dir: PathLike | None = None,
    image_size: int | Size | str | None = None,
    seed: int = 0,
    *,
    channels: int | None = None,
    value_range: Range | str | None = None,
    skip_unreadable: bool = False,
    split: str | None = None,
    labels: str | None = None,
    array: str | None = None,
    columns: str | None = None,
    header: bool | None = None,
    groups: str | None = None,
    holdout: float | None = None,
    like: Dataset | None = None,
) -> Dataset:
    """Return a data set's examples. For a user's data, log what was found.

    Args:
        name: One of `NAMES`; an array of images or points, or a `Dataset` of one with its
            classes; or the path of a folder of images, a zip or tar of one, or an `.npy`, `.npz`,
            HDF5, MATLAB, IDX, CSV or Parquet file.
        data_dir: Read MNIST or CIFAR-10 from the files here instead of downloading it.
        image_size: A side, or (height, width), to scale and crop a user's images to. By default
            they keep a common size of up to 256 a side, and otherwise become 64×64. For Stacked
            MNIST: 32, the default, pads the digits and 28 does not.
        seed: Fixes Stacked MNIST's stacks, the ring's points and what is held out.
        channels: 1 for gray, 3 for colour or 4 for colour with alpha. By default 4 if more than a
            third of the images are transparent, and otherwise gray if all the images are.
        value_range: The values of black and white in a user's array or files of over 8 bits.
        skip_unreadable: Leave out image files that cannot be read, rather than refuse the data.
        split: The split to read, or "all". By default the training split. Any other is read
            without its duplicate images, and without those that the training split holds too.
        labels: What gives the classes: a column, an array, a table, "folders" or "none".
        array: The array to read from a file that holds several.
        columns: The columns of a table that are coordinates, joined by commas, or "all".
        header: Whether a table's first row names its columns, where that is in doubt.
        groups: The column of a table that names each example's group, or "none". By default one
            with a name such as `patient_id`.
        holdout: The share to set aside, as the result's `held_out`. Twins stay on one side, and
            so do the members of a group.
        like: Data that this will be compared with. A user's own is then read with its size,
            channels, white and order of columns, where the other arguments leave those open.
    """
    choices = {"split": split, "labels": labels, "array": array, "columns": columns}
    options = Options.checked(
        image_size, channels, value_range, header=header, groups=groups, **choices
    )
    require(holdout is None or 0 < holdout < 1, "holdout", holdout, "above 0 and below 1")
    cache.remove_orphans()
    data = _read(name, data_dir, options, seed, skip_unreadable, like)
    is_found = data.groups is not None or groups in (None, "none") or splits.is_held_out(split)
    require(is_found, "groups", groups, "a column of a table that lists the examples, or none")
    if holdout:
        from lalpha_keras.datasets import holding_out

        data = holding_out.split(data, holdout, seed)
        assert data.held_out
        logging.getLogger(__name__).info(f"  Held out {wording.summary(data.held_out)}")
    return data


def _read(
    name: PathLike | np.ndarray | Dataset,
    data_dir: PathLike | None,
    options: Options,
    seed: int,
    skip_unreadable: bool,
    like: Dataset | None,
) -> Dataset:
    if isinstance(name, str) and name in BUILT_IN:
        folder = None if data_dir is None else Path(data_dir).expanduser()
        return _built_in(name, folder, options, seed)
    from lalpha_keras.datasets import comparison, own  # The built-in data needs neither.

    given = Dataset(name) if isinstance(name, np.ndarray) else name
    source = given if isinstance(given, Dataset) else _path(given)
    title = "the array" if isinstance(source, Dataset) else source
    if like is not None:
        data = own.load(source, comparison.options_like(options, like), skip_unreadable)
        return comparison.with_columns_like(title, data, like)
    data = own.load(source, options, skip_unreadable)
    blanks.require_shapes(title, data.images, colours=(0, 255))  # The usual end of a misreading.
    return data


def _path(name: PathLike) -> Path:
    is_path = isinstance(name, str | os.PathLike)
    require(is_path, "dataset", type(name), "a name, a path or a NumPy array")
    path, expected = Path(name).expanduser(), f"one of {', '.join(BUILT_IN)}, or a path that exists"
    require(name and path.exists(), "dataset", os.fspath(name), expected)
    return path


def _built_in(name: str, folder: Path | None, options: Options, seed: int) -> Dataset:
    options.refuse(name, "a built-in set", "labels", "array", "columns", "header")
    entry = BUILT_IN[name]
    known = ["train", *["test"] * bool(entry.test)]
    require(
        options.split in (None, *known), "split", options.split, f"{' or '.join(known)} for {name}"
    )
    sizes = *entry.other_sides, *entry.shape[2:3]
    size = options.size[0] if options.size and len(set(options.size)) == 1 else options.size
    expected = f"{' or '.join(map(str, sizes)) or 'left out'} for {name}"
    require(size in (None, *sizes), "image_size", size, expected)
    expected = f"{entry.shape[3] if sizes else 'left out'} for {name}"
    require(options.channels in (None, *entry.shape[3:]), "channels", options.channels, expected)
    if entry.test and options.split == "test":
        return entry.test(folder)
    return entry.read(folder, options.size and options.size[0], seed)
