"""Set a share of the data aside, such that nothing on one side gives away the other."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse.csgraph

from lalpha_keras import files
from lalpha_keras.datasets import slabs, twins
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.errors import InputError


def split(data: Dataset, share: float, seed: int) -> Dataset:
    """Return the examples to train on, with about this share of each class as their `held_out`.

    Duplicates, twins and the members of a group are a family, which stays on one side. The share
    counts a class's duplicates once, and so do the held-out examples.
    """
    count, ids = len(data.images), twins.identities(data.images)
    firsts = np.unique(ids, return_index=True)[1]
    links = [np.c_[np.arange(count), firsts[ids]]]
    if data.groups is not None:
        named = np.flatnonzero(np.asarray(data.groups, str) != "")
        _, heads, which = np.unique(np.asarray(data.groups)[named], True, True)
        links.append(np.c_[named, named[heads[which]]])
    labels = np.zeros(count, int) if data.labels is None else data.labels
    is_first, is_searched = np.zeros((2, count), bool)
    is_first[np.unique(ids + count * labels, return_index=True)[1]] = True
    search = twins.Search(data.images, np.sort(firsts)) if data.images.ndim > 2 else None
    order = np.random.default_rng(seed).permutation(count)
    while True:  # Only held-out images need a search. Their twins change the choice a little.
        is_held = _choose(_families(links, count), labels, is_first, order, share)
        if not (search and (is_new := is_held & ~is_searched).any()):
            break
        links.append(search(is_new))
        is_searched |= is_new
    if not 2 <= is_held[firsts].sum() <= len(firsts) - 2:
        raise InputError(
            f"`holdout={share:g}` leaves fewer than 2 examples on one side, as there are "
            f"{_families(links, count).max() + 1:,} that are neither twins nor of one group."
        )
    rest, held_out = _part(data, ~is_held), _part(data, is_held & is_first)
    return dataclasses.replace(rest, held_out=held_out, taken_from=data.fingerprint())


def _families(links: list[np.ndarray], count: int) -> np.ndarray:
    """Return the number of each example's family, given the pairs that belong together."""
    pairs = np.concatenate(links)
    graph = scipy.sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (count, count))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]


def _choose(
    families: np.ndarray, labels: np.ndarray, counts: np.ndarray, order: np.ndarray, share: float
) -> np.ndarray:
    """Say which examples are held out.

    Families take the turn of their first member, and go if that brings their classes nearer to
    the share and leaves each class something to train on.
    """
    sizes = scipy.sparse.csr_array((counts.astype(int), (families, labels)))
    sizes.eliminate_zeros()
    left = sizes.sum(axis=0).tolist()
    wanted, is_held = [share * x for x in left], np.zeros(sizes.shape[0], bool)
    starts, cells = sizes.indptr.tolist(), np.c_[sizes.indices, sizes.data].tolist()
    for family in np.argsort(order[np.unique(families, return_index=True)[1]]).tolist():
        members = cells[starts[family] : starts[family + 1]]
        is_nearer = sum(size * (2 * wanted[label] - size) for label, size in members) >= 0
        if is_nearer and all(size < left[label] for label, size in members):
            is_held[family] = True
            for label, size in members:
                wanted[label], left[label] = wanted[label] - size, left[label] - size
    return is_held[families]


def _part(data: Dataset, is_kept: np.ndarray) -> Dataset:
    """Return some examples. Those of a file go to another, whose name is removed at once."""
    if not isinstance(data.images, np.memmap):
        return data.part(is_kept, data.images[is_kept])
    (home := files.cache_folder("images")).mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as folder:
        return data.part(is_kept, slabs.some(Path(folder) / "part", data.images, is_kept))
