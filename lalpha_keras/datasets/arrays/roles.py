"""What the name of an array says: its split, and whether it holds examples or labels."""

import re
from collections.abc import Collection

from lalpha_keras.datasets import naming, splits

# The likeliest come first. NumPy calls unnamed arrays arr_0 and arr_1.
EXAMPLES = "images", "imgs", "x", "data", "points", "samples", "image", "features", "arr0"
LABELS = "labels", "label", "y", "targets", "target", "gnd", "arr1"
_MORE_SPLITS = {"extra": "extra", "unlabeled": "unlabeled", "unlabelled": "unlabeled"}
_SHORT_SPLITS = {"tr": splits.TRAIN, "va": "val", "te": "test"}  # As in Xtr and yte.
_ORDER = splits.TRAIN, "", "val", "test"
_AFFIX = "|".join((*EXAMPLES, *LABELS, "set"))
_JOINED = re.compile(f"({_AFFIX})?(.+?)({_AFFIX})?")


def split_of(name: str) -> str:
    """Return the split that a name speaks of, or nothing.

    >>> [split_of(name) for name in ("Xtest", "validation/images", "yte", "values", "latest")]
    ['test', 'val', 'test', '', '']
    """
    return next(filter(None, (_parts(word)[0] for word in naming.words(name)[::-1])), "")


def stem(name: str) -> str:
    """Return a name without its groups and its split.

    >>> [stem(name) for name in ("X_train", "trainx", "train/x", "train_set_x", "arr_0")]
    ['x', 'x', 'x', 'x', 'arr0']
    """
    return "".join(_parts(word)[1] for word in naming.words(name.rpartition("/")[2]))


def wanted_splits(source: object, present: Collection[str], stated: str | None) -> list[str]:
    """Return the splits to read, of which "" is data in none. By default, none is held out."""
    ordered = [x for x in _ORDER if x in present] + sorted(set(present) - set(_ORDER))
    if stated == splits.ALL:  # Beside a training split, data in none may be all of it again.
        return [x for x in ordered if x or splits.TRAIN not in present]
    wanted = [split_of(stated) or stated] if stated else [splits.TRAIN, ""]
    if found := [x for x in wanted if x in present]:
        return found
    if named := list(filter(None, ordered)):
        raise splits.AbsentError(
            f"{source} has no {stated or 'training'} split, but {', '.join(named)}. `split` names "
            f"the one to read, as in `split={named[0]!r}`."
        )
    raise splits.AbsentError(f"`split={stated!r}` does not apply, since {source} has no splits.")


def _parts(word: str) -> tuple[str, str]:
    """Return the split in a word such as `xtrain`, and the rest of it."""
    before, core, after = match.groups("") if (match := _JOINED.fullmatch(word)) else ("", "", "")
    short = _SHORT_SPLITS.get(core) if before in ("x", "y") else None
    split = splits.role(core) or _MORE_SPLITS.get(core) or short or ""
    rest = before + after if split else word
    return split, "" if rest == "set" else rest
