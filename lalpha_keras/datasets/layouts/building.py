"""Make one array of a source's image files.

The size, the channels and the value of white depend on all the images. So each is first decoded
to a spool, in one pass, and the array is then made from that.
"""

import array
import bisect
import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from lalpha_keras.datasets import cache, naming, slabs, splits
from lalpha_keras.datasets.dataset import number_classes
from lalpha_keras.datasets.images import conversion, spool
from lalpha_keras.datasets.images.spool import File
from lalpha_keras.datasets.layouts import sheets
from lalpha_keras.datasets.layouts.labelling import outside_table
from lalpha_keras.datasets.layouts.layout import Layout
from lalpha_keras.datasets.layouts.listing import Folder, Listing
from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.wording import some
from lalpha_keras.errors import InputError

_NOWHERE = -1


def build(listing: Listing, options: Options, path: Path) -> cache.Found:
    """Write the images to a path, in the order of their names, and return them."""
    spooled, hashes = path.with_name("spool"), array.array("q")
    with contextlib.ExitStack() as stack:
        files = listing.files(stack, path.parent)
        if listing.sizes is None:
            outcomes = spool.write(_hashed(files, hashes), options, spooled, 0)
            found, places = _understand(listing, options)
        else:
            found, places = _understand(listing, options)
            if options.size:
                needed = len(found.chosen) * math.prod(options.size) * (options.channels or 1)
                slabs.require_room(path, needed)
            files = _needed(files, listing, places[found.chosen], places[found.held_out], hashes)
            outcomes = spool.write(files, options, spooled, len(listing.names))
    readable, unreadable = array.array("q"), []
    for rank, place in zip(found.chosen, map(int, places[found.chosen]), strict=True):
        outcome = "it links to no image in the archive" if place == _NOWHERE else outcomes[place]
        if isinstance(outcome, str):
            unreadable.append(f"{found.names[rank]}: {outcome}")
        else:
            readable.append(rank)
    if not readable:
        raise InputError(f"{listing.path} holds no readable image: {some(unreadable, 3, '; ')}.")
    data, origins, pixel_notes = conversion.convert(
        listing.path, spooled, path, outcomes, places[readable], options
    )
    ranks = np.asarray(readable)[origins].tolist()
    classes, class_notes = found.classes(ranks)
    if groups := found.groups(ranks):
        data = dataclasses.replace(data, groups=np.array(groups, object))
    if classes:
        labels, names = number_classes(classes)
        data = dataclasses.replace(data, labels=labels, classes=names)
    notes = [*found.notes, *class_notes, *pixel_notes]
    if unused := [x for x in sorted(listing.tables) if naming.composed(x) not in found.tables]:
        notes.append(f"Found no list of these images in {some(unused)}.")
    if not isinstance(listing, Folder):  # A folder's other files can change under a valid cache.
        notes += listing.notes()
    if not splits.is_held_out(options.split):
        notes += _overlap(np.asarray(hashes), places[readable], places[found.held_out])
    return cache.Found(data, notes, unreadable)


def _understand(listing: Listing, options: Options) -> tuple[Layout, np.ndarray]:
    """Return the layout of the sorted names, and each one's place among the listing's files."""
    every = [*map(naming.composed, listing.names), *listing.links]
    order = np.argsort(np.array(every, object), kind="stable")
    every = [every[place] for place in order.tolist()]
    # An archive can hold a name twice, and the later one counts.
    is_kept = [name != after for name, after in itertools.pairwise([*every, None])]
    if listing.outputs:
        is_kept = [x and not listing.is_output(y) for x, y in zip(is_kept, every, strict=True)]
    names, places = list(itertools.compress(every, is_kept)), order[np.array(is_kept, bool)]
    if not names:
        raise InputError(_nothing_found(listing))
    for rank in np.flatnonzero(places >= len(listing.names)):
        target = names[rank]
        for _ in range(8):
            target = listing.links.get(target, target)
        other = bisect.bisect_right(names, target) - 1
        is_file = names[other] == target and target not in listing.links
        places[rank] = places[other] if is_file else _NOWHERE
    documents: Iterable[tuple[str, sheets.Rows]] = listing.documents()
    if table := outside_table(listing.path, options.labels):
        rows = sheets.rows(table.name, functools.partial(sheets.open_path, table))
        documents = [*documents, (str(table), rows)]
    is_stylegans = any(itertools.starmap(sheets.is_stylegans, listing.tables.items()))
    return Layout.find(listing.path, names, documents, options, is_stylegans), places


def _hashed(files: Iterable[File], hashes: array.array[int]) -> Iterator[File]:
    """Yield files that are already in memory, and note the hash of each."""
    for size, read in files:
        with contextlib.suppress(ValueError):  # Decoding will name it.
            hashes.append(0)
            hashes[-1] = hash(read())
        yield size, read


def _needed(
    files: Iterable[File],
    listing: Listing,
    chosen: np.ndarray,
    held_out: np.ndarray,
    hashes: array.array[int],
) -> Iterator[File]:
    """Yield the chosen files, and empty ones for the rest.

    Those that could be the same on both sides of the split, to judge by size, are hashed.
    """
    sizes = np.array(listing.sizes)
    is_chosen, is_shared = np.zeros((2, len(sizes)), bool)
    is_chosen[chosen] = True
    is_shared[chosen] = np.isin(sizes[chosen], sizes[held_out])
    is_shared[held_out] = np.isin(sizes[held_out], sizes[chosen])
    hashes.frombytes(bytes(hashes.itemsize * len(sizes)))
    if is_chosen.all():
        yield from files
        return

    def hashing(place: int, read: Callable[[], bytes]) -> bytes:
        hashes[place] = hash(data := read())
        return data if is_chosen[place] else b""

    for place, (size, read) in enumerate(files):
        if is_shared[place]:
            yield size, functools.partial(hashing, place, read)
        else:
            yield (size, read) if is_chosen[place] else (0, bytes)


def _overlap(hashes: np.ndarray, chosen: np.ndarray, held_out: np.ndarray) -> list[str]:
    """Return a note on the held-out files that are training files too, if there are any."""
    others = hashes[held_out[held_out != _NOWHERE]]
    if not (count := int(np.isin(others[others != 0], hashes[chosen]).sum())):
        return []
    if count == 1:
        return ["1 held-out file is a training file too; reading its split leaves it out."]
    return [
        f"{count:,} held-out files are training files too; reading their split leaves them out."
    ]


def _nothing_found(listing: Listing) -> str:
    if listing.outputs:
        return (
            f"{listing.path} holds no images outside {some(listing.outputs)}, which a run or a "
            "report wrote. Pass a folder of images."
        )
    listing.others.update(name[name.rindex(".") :].lower() for name in listing.tables)
    found = f"only other files: {listing.ignored()}" if listing.others else "no files"
    return (
        f"{listing.path} holds {found}. Expected images, such as JPEG, PNG, TIFF or DICOM; for an "
        "archive, an array or a table, pass the file itself."
    )
