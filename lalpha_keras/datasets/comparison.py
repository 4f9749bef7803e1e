"""Read data as the data was read that it will be compared with."""

import dataclasses

import numpy as np

from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.wording import some
from lalpha_keras.errors import InputError


def options_like(options: Options, like: Dataset) -> Options:
    """Return options that leave to other data what they left open."""
    if like.images.ndim < 4:
        return options
    _, height, width, channels = like.images.shape
    return dataclasses.replace(
        options,
        size=options.size or (height, width),
        channels=options.channels or channels,
        like_range=like.value_range,
        is_compared=True,
    )


def with_columns_like(source: object, data: Dataset, like: Dataset) -> Dataset:
    """Return points with the other data's columns, in its order, if the two share any names."""
    if data.columns == like.columns or not set(data.columns) & set(like.columns):
        return data
    if missing := [name for name in like.columns if name not in data.columns]:
        raise InputError(
            f"{source} lacks these columns of the data that it is compared with: {some(missing)}. "
            "`columns` chooses the ones to compare."
        )
    if len(set(data.columns)) < len(data.columns):
        raise InputError(f"{source} repeats a column's name, so its columns cannot be matched.")
    places = {name: place for place, name in enumerate(data.columns)}
    points = np.take(data.images, [places[name] for name in like.columns], axis=1)
    return dataclasses.replace(data, images=points, columns=like.columns)
