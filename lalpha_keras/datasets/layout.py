"""What the paths of image files mean: their order, their classes, and which are held out."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from lalpha_keras.datasets import wording

_TRAINING = re.compile(r"(?i)train(ing)?([ _-]?(set|data|images))?")
_HELD_OUT = re.compile(r"(?i)(test(ing)?|val(id(ation)?)?)([ _-]?(set|data|images))?")


def composed(name: str) -> str:
    """Spell accents one way, since macOS writes them as separate characters."""
    return unicodedata.normalize("NFC", name)


def held_out_folders(names: Iterable[str]) -> tuple[str, ...]:
    """Return the test and validation folders that lie beside a training folder.

    >>> held_out_folders(["x/train/cat/1.png", "x/val/cat/2.png", "y/test/3.png"])
    ('x/val/',)
    """
    paths = [folder.split("/") for folder in {name.rpartition("/")[0] for name in names}]
    steps = {(tuple(path[:depth]), part) for path in paths for depth, part in enumerate(path)}
    split = {above for above, part in steps if _TRAINING.fullmatch(part)}
    found = (
        (*above, part) for above, part in steps if above in split and _HELD_OUT.fullmatch(part)
    )
    return tuple(sorted("/".join(path) + "/" for path in found))


def held_out(names: Iterable[str]) -> Callable[[str], bool]:
    """Return a test of whether a name is in one of the `held_out_folders`."""
    folders = held_out_folders(names)
    return lambda name: name.startswith(folders)


def classify(names: Sequence[str]) -> tuple[np.ndarray | None, tuple[str, ...], list[str]]:
    """Return labels, classes and notes. Classes are the first folders at which paths part.

    >>> classify(["all/dog/1.png", "all/cat/old/2.png"])
    (array([1, 0]), ('cat', 'dog'), [])
    """
    wrapper = posixpath.commonpath([posixpath.dirname(name) for name in (min(names), max(names))])
    start = len(wrapper) + bool(wrapper)
    loose = [name for name in names if name.find("/", start) < 0]
    if loose:
        note = (
            f"Folders are not taken as classes, because of {wording.counted(len(loose), 'image')} "
            f"outside them: {wording.some(loose)}."
        )
        return None, (), [note] * (len(loose) < len(names))
    shared: dict[str, str] = {}
    folders = (name[start : name.index("/", start)] for name in names)
    return *number([shared.setdefault(folder, folder) for folder in folders]), []


def number(names: Sequence[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return labels and sorted classes for each example's class name. Numbers sort by value."""
    classes = sorted(set(names), key=composed)
    if all(re.fullmatch(r"-?\d{1,18}", name) for name in classes):
        classes.sort(key=int)
    index = {name: label for label, name in enumerate(classes)}
    labels = np.fromiter(map(index.__getitem__, names), np.int64, len(names))
    return labels, tuple(map(composed, classes))
