"""Take an array of labels as classes."""

import numpy as np

from lalpha_keras.datasets.dataset import number_classes
from lalpha_keras.errors import InputError


def one_each(source: object, labels: np.ndarray, count: int) -> np.ndarray:
    """Return labels with a first axis that counts them, whether they came in a row or a column."""
    if labels.ndim == 2 and labels.shape[0] != count == labels.shape[1]:
        labels = labels.T
    if labels.shape[:1] != (count,):
        raise InputError(
            f"{source} has {count:,} examples but labels of shape {labels.shape}; expected one "
            "label for each. `labels` names others, or none."
        )
    is_table = labels.ndim == 2 and labels.shape[1] > 1 and labels.dtype.kind in "biuf"
    if is_table and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        return labels.argmax(axis=1)
    return labels.ravel() if labels.size == count else labels


def classes(
    source: object, labels: np.ndarray | None, count: int, are_required: bool
) -> tuple[np.ndarray | None, tuple[str, ...], list[str]]:
    """Return each example's class, the classes' names, and notes."""
    if labels is None:
        return None, (), []
    described = f"the {labels.dtype} labels of shape {labels.shape}"
    labels = one_each(source, labels, count)
    if labels.dtype.kind == "f" and (np.abs(labels) < 2**31).all() and not (labels % 1).any():
        labels = labels.astype(np.int64)
    if labels.ndim > 1 or labels.dtype.kind not in "biuUSO":
        if are_required:
            raise InputError(
                f"{source} has {described}; expected whole numbers, names or one-hot rows."
            )
        return None, (), [f"Ignored {described}: they are not classes."]
    if labels.dtype.kind == "O":  # Text of any length, from HDF5.
        return *number_classes(labels.tolist()), []
    distinct, inverse = np.unique(labels, return_inverse=True)
    names = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in distinct]
    indices, found = number_classes(names)
    return indices[inverse], found, []
