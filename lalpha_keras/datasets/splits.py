"""Which images are for training, and which are held out."""

import collections
import dataclasses
from collections.abc import Collection, Sequence

from lalpha_keras.datasets import naming
from lalpha_keras.datasets.wording import counted, some
from lalpha_keras.errors import InputError

TRAIN, ALL = "train", "all"
_ROLES = {
    **dict.fromkeys(("train", "training", "trainset", "trainingset", "traindata"), TRAIN),
    **dict.fromkeys(("test", "testing", "testset", "testingset", "testdata"), "test"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "valset", "dev"), "val"),
    **dict.fromkeys(("eval", "evaluation", "holdout"), "eval"),
    **dict.fromkeys(("pred", "predict", "prediction", "submission"), "pred"),
}
COLUMN_NAMES = {"split", "set", "subset", "partition", "usage", "phase"}
_FILLERS = {"set", "data", "dataset", "split", "image", "images", "img", "imgs"}
_MOST_STRAYS = 0.25  # Of the training images. More are no longer a cover or a few examples.


class AbsentError(InputError):
    """The data has no such split."""


@dataclasses.dataclass(frozen=True)
class Splits:
    """A source's splits.

    Attributes:
        names: Each image's split, or "" if it is in none.
        folders: What each folder is called once the split is taken out of its path.
        is_doubtful: Whether the splits could as well be classes, among others.
    """

    names: Sequence[str]
    folders: dict[str, str] = dataclasses.field(default_factory=dict)
    is_doubtful: bool = False

    def choose(self, source: object, wanted: str | None) -> set[str]:
        """Return the names of the splits that `split` means."""
        counts = collections.Counter(self.names)
        named = sorted(filter(None, counts))
        if wanted == ALL or (not wanted and len(counts) == 1):
            return set(counts)
        name = (wanted or TRAIN).casefold()
        chosen = {x for x in named if x.casefold() == name and _ROLES.get(name) != TRAIN}
        chosen = chosen or {x for x in named if x.casefold() == name or is_kind(x, name)}
        if not chosen:
            has = f"Its splits are {some(named, 8)}; pass one, or all, as `split`."
            advice = has if named else "It has no splits, so leave `split` out."
            raise AbsentError(f"{source} has no split named {wanted or TRAIN}. {advice}")
        is_few = counts[""] <= _MOST_STRAYS * sum(counts[x] for x in chosen)
        if not wanted and (self.is_doubtful or not is_few):
            raise InputError(
                f"{source} has the splits {some(named, 6)}, and {counted(counts[''], 'image')} in "
                "none of them. Pass `split='train'` to read only the training split, or "
                "`split='all'` to read everything."
            )
        return chosen


def role(name: str) -> str | None:
    """Return what a split of this name is for, or None if it is no split's name.

    >>> role("seg_train"), role("val2017"), role("testB"), role("contest")
    ('train', 'val', 'test', None)
    """
    return next((_ROLES[word] for word in naming.words(name) if word in _ROLES), None)


def is_kind(name: str, wanted: str) -> bool:
    """Say whether a plain word such as `test` means the split of this name."""
    return wanted in _ROLES and role(name) == _ROLES[wanted]


def is_held_out(wanted: str | None) -> bool:
    """Say whether `split` asks for examples that training does not see."""
    return wanted is not None and wanted != ALL and role(wanted) != TRAIN


def among(siblings: Collection[str]) -> set[str]:
    """Return the names that are splits, which they are only in each other's company.

    >>> among(["car", "train", "test_tube"]), sorted(among(["train", "test_public"]))
    (set(), ['test_public', 'train'])
    """
    roles = {name: found for name in siblings if (found := role(name))}
    alike = collections.defaultdict(set)
    for name, found in roles.items():
        alike[_rest(name)].add(found)
    is_paired = any(len(found) > 1 for found in alike.values())
    are_all = len(roles) == len(siblings) and {TRAIN} < set(roles.values())
    return set(roles) if is_paired or are_all else set()


def of_folders(folders: Sequence[str]) -> Splits:
    """Return the splits that the folders of images stand for, at any depth."""
    paths = {folder: tuple(folder.split("/")) for folder in set(folders)}
    children = collections.defaultdict(set)
    for path in paths.values():
        for depth, part in enumerate(path):
            children[path[:depth]].add(part)
    found = {above: names for above, parts in children.items() if (names := among(parts - {""}))}
    if not found:  # A folder of one split, such as an archive of only `test`.
        only = next(filter(role, naming.wrapper(paths).split("/")[::-1]), "")
        return Splits([only] * len(folders))
    top = min(map(len, found))
    known = {name for above, names in found.items() if len(above) == top for name in names}
    # Splits such as trainA and trainB also stand for classes.
    has_classes = len({_rest(name) for name in known if role(name) == TRAIN}) > 1
    split, merged, beside, is_flat = {}, {}, False, True
    for folder, path in paths.items():
        name = "".join(known.intersection(path[top : top + 1]))
        if not name:
            split[folder] = ""
            beside |= path[:top] in found and any(path[top : top + 1])
            continue
        # A training folder can be split again, as into train/train and train/val.
        inner = [x for i, x in enumerate(path) if i > top and x in found.get(path[:i], ())]
        split[folder] = next((x for x in [name, *inner] if role(x) != TRAIN), name)
        below = [part for part in path[top + 1 :] if part != name and part not in inner]
        merged[folder] = "/".join([*path[:top], *[_domain(name)] * has_classes, *below])
        is_flat &= role(name) != TRAIN or not below
    is_doubtful = beside and is_flat
    return Splits([split[x] for x in folders], {} if is_doubtful else merged, is_doubtful)


def _rest(name: str) -> str:
    """Return what a split's name says apart from its role."""
    words = (x for x in naming.words(name) if not (x in _ROLES or x in _FILLERS or x.isdigit()))
    return "_".join(words)


def _domain(name: str) -> str:
    """Return the class in a name such as `trainA` or `train_cats`, spelt as it is there."""
    start = name.lower().rfind(rest := _rest(name))
    return name[start : start + len(rest)] if rest and start >= 0 else rest or TRAIN
