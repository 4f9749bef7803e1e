"""Take an array as images or as points."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lalpha_keras.datasets import cache, slabs, wording
from lalpha_keras.datasets.arrays import axes, labelling, pixel_rows, ranges
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.datasets.images import spool, transparency
from lalpha_keras.datasets.images.scaling import conform
from lalpha_keras.datasets.options import Options
from lalpha_keras.errors import InputError, require
from lalpha_keras.pixels import BYTES, Range, to_bytes, without_hidden_colour

_FEWEST_STEPS = 256  # Of float32, between a coordinate's least and greatest values.


def in_memory(source: object, given: Dataset, options: Options) -> cache.Found:
    """Return an array that was passed to `load`, with any classes, as a data set."""
    options.refuse(source, "which is in memory", "array", "header", "split")
    require(options.labels in (None, "none"), "labels", options.labels, "none for an array")
    values, notes = axes.arrange(source, np.asanyarray(given.images), None, options.size)
    require_no_columns(source, values, options)
    found = convert(source, values, None, options)
    data = found.data
    if given.labels is not None and not options.labels:
        labels, count, classes = np.asarray(given.labels), len(data.images), len(given.classes)
        fits = labels.shape == (count,) and np.isin(labels, range(classes)).all()
        expected = f"a number from 0 to {classes - 1} for each of the {count:,} examples"
        require(fits, "The labels", labels, expected)
        data = dataclasses.replace(data, labels=labels.astype(np.int64), classes=given.classes)
    if given.groups is not None and not options.groups:
        shape = np.shape(given.groups)
        require(shape == (len(data.images),), "The groups", shape, "one for each example")
        data = dataclasses.replace(data, groups=np.asarray(given.groups, str))
    return cache.Found(data, notes + found.notes)


def require_no_columns(source: object, values: np.ndarray, options: Options) -> None:
    """Refuse `columns` for an array, unless it only says that the rows are points."""
    if options.columns != "all" or values.ndim > 2:
        options.refuse(source, "which is not a table", "columns")


def convert(
    source: object,
    values: np.ndarray,
    labels: np.ndarray | None,
    options: Options,
    path: Path | None = None,
    columns: tuple[str, ...] = (),
) -> cache.Found:
    """Return examples as a data set, which is written to a path if there is one.

    Args:
        source: What to call them.
        values: Of shape (count, height, width, channels) or (count, d).
        labels: One for each example.
        options: How to read them.
        path: Where to write them.
        columns: The names of their coordinates, if they are points.
    """
    notes: list[str] = []
    are_rows = values.ndim == 2
    if are_rows and options.size:
        may_hold_labels = labels is None and options.labels in (None, "none")
        values, inline, notes = pixel_rows.fold(source, values, options, may_hold_labels)
        labels = inline if may_hold_labels and not options.labels else labels
    indices, classes, label_notes = labelling.classes(
        source, labels, len(values), are_required=bool(options.labels)
    )
    if values.ndim == 2:
        data = Dataset(_points(source, values, options, columns), indices, classes, columns)
        if path:
            path.write_bytes(data.images.data)
        return cache.Found(data, label_notes)
    white, level_notes = ranges.of_array(source, values, options, is_typeless=are_rows)
    images, image_notes = _images(values, white, options, path)
    data = Dataset(images, indices, classes, value_range=None if white == BYTES else white)
    return cache.Found(data, notes + level_notes + image_notes + label_notes)


def _images(
    values: np.ndarray, value_range: Range, options: Options, path: Path | None
) -> tuple[np.ndarray, list[str]]:
    count, height, width, depth = values.shape
    size, channels = options.size_for({(height, width)}), options.channels or min(depth, 3)
    notes = []
    if size != (height, width):
        notes.append(wording.resized(count, {(height, width)}, size, options))
    if depth == 4:
        planes = (to_bytes(slab[..., 3], value_range) for slab in slabs.of(values))
        transparent = sum(int(transparency.are_transparent(x).sum()) for x in planes)
        channels = 4 if transparency.is_kept(transparent, count, options) else channels
        on_white = ", and put the images on white" * (channels < 4)
        notes.append(f"Took the fourth channel as opacity{on_white}.")
        notes += transparency.notes(transparent, count, options)
    if (channels == 1) != (depth == 1):
        notes.append(f"Converted the images to {'gray' if channels == 1 else 'colour'}.")
    shape = count, *size, channels
    is_ready = values.shape == shape and values.dtype == np.uint8 and value_range == BYTES
    if not path and is_ready and channels < 4:
        return values, notes

    def converted() -> Iterator[np.ndarray]:
        with spool.progress(count) as bar:
            for slab in slabs.of(values, cost=size[0] * size[1] * channels):
                images = np.ascontiguousarray(to_bytes(slab, value_range))
                if values.shape != shape:
                    images = np.stack([conform(image, size, channels) for image in images])
                yield without_hidden_colour(images)
                bar.update(len(images))

    if path:
        return slabs.stored(path, np.dtype(np.uint8), shape, converted()), notes
    return np.concatenate(list(converted())), notes


def _points(
    source: object, values: np.ndarray, options: Options, columns: tuple[str, ...]
) -> np.ndarray:
    if not options.columns:
        pixel_rows.refuse_as_points(source, values)
    options.refuse_for_points(source)
    with np.errstate(over="ignore"):
        points = np.array(values, np.float32, order="C")
    if not np.isfinite([points.min(), points.max()]).all():
        bad = np.flatnonzero(~np.isfinite(points).all(axis=1))
        raise InputError(
            f"{source} has {wording.counted(len(bad), 'point')} with NaN or infinite values, the "
            f"first at index {bad[0]}; expected finite float32 values."
        )
    if not np.can_cast(values.dtype, np.float32):
        _require_precision(source, values, points, columns)
    return points


def _require_precision(
    source: object, values: np.ndarray, points: np.ndarray, columns: tuple[str, ...]
) -> None:
    """Refuse a coordinate whose spread is lost in float32, as that of timestamps can be."""
    low, high = (np.asarray(x, np.float64) for x in (values.min(axis=0), values.max(axis=0)))
    largest, spread = np.maximum(-low, high), high - low
    step = np.spacing(largest.astype(np.float32))
    varies = spread > 16 * np.spacing(largest)  # By more than the rounding of a constant.
    for place in np.flatnonzero(varies & (spread < _FEWEST_STEPS * step)):
        if (points[:, place] != values[:, place].astype(np.float64)).any():
            raise InputError(
                f"The column {columns[place] if columns else place + 1} of {source} spans only "
                f"{spread[place]:.3g} near {low[place]:.10g}, which float32 cannot resolve. "
                "Subtract an offset from it, or leave it out of a table with `columns`."
            )
