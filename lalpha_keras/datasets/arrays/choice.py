"""Choose the examples and their labels among the arrays of a file, by their names and shapes."""

import collections
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lalpha_keras.datasets import wording
from lalpha_keras.datasets.arrays import roles
from lalpha_keras.datasets.arrays.roles import EXAMPLES, LABELS
from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.splits import ALL, TRAIN
from lalpha_keras.errors import InputError


@dataclasses.dataclass(frozen=True)
class Entry:
    """An array in a file.

    Attributes:
        name: Its name, after those of its groups and a slash.
        shape: Its shape, or an empty one if it cannot hold examples.
        read: Returns it, and may unpack it to the path that it is given.
    """

    name: str
    shape: tuple[int, ...]
    read: Callable[[Path], np.ndarray]

    @functools.cached_property
    def split(self) -> str:
        """The split that its name or a group's names, if any does."""
        return roles.split_of(self.name)

    @functools.cached_property
    def stem(self) -> str:
        """Its own name without the split: `x` for `X_train`, `trainX` and `train/x`."""
        return roles.stem(self.name)


def choose(
    source: object, entries: list[Entry], options: Options
) -> list[tuple[Entry, Entry | None]]:
    """Return the examples and the labels of each split that is wanted."""
    if not options.array and {"mu", "sigma"} <= {x.name for x in entries}:
        raise InputError(f"{source} holds statistics of features, which only evaluate's fid reads.")
    if options.array:
        pool = _named(source, entries, "array", options.array)
    else:
        stated = [x for x in entries if x.name == options.labels]
        pool = [x for x in entries if x.stem not in LABELS and x not in stated and x.shape]
    if not pool:
        raise _unclear(source, entries)
    if len(pool) == 1 and options.array and not options.split:
        return [(pool[0], _labels(source, entries, pool[0], options))]
    pool = _likeliest(pool)
    splits = roles.wanted_splits(source, {x.split for x in pool}, options.split)
    groups = [[x] for x in splits] if options.split else [splits]
    chosen = [_best(source, entries, [x for x in pool if x.split in group]) for group in groups]
    return [(examples, _labels(source, entries, examples, options)) for examples in chosen]


def _likeliest(pool: list[Entry]) -> list[Entry]:
    """Return those with the usual names, or else those that are more than lists of numbers."""
    ranks = {x.name: sum(side > 1 for side in x.shape) for x in pool}
    if max(ranks.values()) >= 3:  # Beside images, an `x` of one axis is a coordinate.
        pool = [x for x in pool if ranks[x.name] > 1]
    known = [x for x in pool if x.stem in EXAMPLES]
    if known and any(x.split in (TRAIN, "") for x in known):
        return known + [x for x in pool if not x.stem]
    return [x for x in pool if ranks[x.name] > 1] or [x for x in pool if ranks[x.name]] or pool


def _best(source: object, entries: list[Entry], pool: list[Entry]) -> Entry:
    def rank(entry: Entry) -> tuple[bool, int]:
        return not entry.split, (*EXAMPLES, entry.stem).index(entry.stem)

    best = min(pool, key=rank)
    if sum(rank(x) == rank(best) for x in pool) > 1:
        raise _unclear(source, entries, best)
    return best


def _labels(
    source: object, entries: list[Entry], examples: Entry, options: Options
) -> Entry | None:
    if options.labels == "none":
        return None
    if options.labels:
        named = _named(source, entries, "labels", options.labels)
        if len(named) == 1 and options.split != ALL:
            return named[0]
        stems = [named[0].stem]
    else:
        stems = list(LABELS if examples.stem == "arr0" else LABELS[:-1])
    group = examples.name.rpartition("/")[0]
    splits = (TRAIN, "") if examples.split in (TRAIN, "") else (examples.split,)
    found = [x for x in entries if x.stem in stems and x.split in splits and x is not examples]
    namesakes = collections.Counter((x.stem, x.split) for x in found)

    def fits(entry: Entry) -> bool:
        return bool(set(entry.shape) & {examples.shape[0], examples.shape[-1]})

    def is_beside(entry: Entry) -> bool:
        return entry.name.rpartition("/")[0] == group

    def belongs(entry: Entry) -> bool:
        """Labels that plainly are these examples' are refused later if their number is wrong."""
        if is_beside(entry):
            return (entry.split == examples.split and not options.array) or fits(entry)
        return namesakes[entry.stem, entry.split] == 1 and fits(entry)

    def rank(entry: Entry) -> tuple[bool, bool, int]:
        return not is_beside(entry), entry.split != examples.split, stems.index(entry.stem)

    best = min(filter(belongs, found), key=rank, default=None)
    if options.labels and not best:
        raise InputError(
            f"`labels={options.labels!r}` has no labels for {examples.name} in {source}."
        )
    return best


def _named(source: object, entries: list[Entry], argument: str, name: str) -> list[Entry]:
    """Return the array of this name, or else those that have it but for their split or group."""
    exact = [x for x in entries if x.name == name.strip("/")]
    stem = None if roles.split_of(name) else roles.stem(name)
    if found := exact or [x for x in entries if x.stem == stem]:
        return found
    raise InputError(
        f"`{argument}` names {name!r}, but {source} holds the arrays {_list(entries)}."
    )


def _unclear(source: object, entries: list[Entry], likely: Entry | None = None) -> InputError:
    if not entries:
        return InputError(f"{source} holds no arrays.")
    return InputError(
        f"{source} holds the arrays {_list(entries)}. Name the one with the examples, as in "
        f"`array={(likely or entries[0]).name!r}`."
    )


def _list(entries: list[Entry]) -> str:
    return wording.some([x.name for x in entries], 8) or "(none)"
