"""Load the data that settings name. A user's own needs no TensorFlow."""

import dataclasses
import hashlib
from typing import TYPE_CHECKING, Any

from lalpha_keras import parts
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.errors import InputError, require
from lalpha_keras.metrics.catalog import METRICS, NO_TEST
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import Resolved, Settings, names_code
from lalpha_keras.runs.summary import DataFacts
from lalpha_keras.startup import load_tensorflow

if TYPE_CHECKING:
    from lalpha_keras.datasets.dataset import Dataset

_PASSED_ON = (
    *("channels", "skip_unreadable", "split", "labels", "array", "columns", "header"),
    *("groups", "holdout", "value_range"),
)
_READ_BY_LOAD = "data_dir", "image_size", "data_seed", *_PASSED_ON


def load(settings: Settings, reuse: Reuse) -> Dataset:
    """Return the training data."""
    from lalpha_keras.datasets import blanks

    data = reuse.latest("data", source(settings), lambda: read(settings))
    blanks.require_shapes(settings.dataset, data.images)
    has_classes = len(data.classes) > 1 or not settings.conditional
    expected = "data with labels, such as a folder per class, for `conditional`"
    require(has_classes, "dataset", settings.dataset, expected)
    return data


def is_tested(settings: Settings) -> bool:
    """Say whether a score needs data to test on."""
    return any(METRICS.find(x).needs_test for x in parts.split(settings.metrics or "fid"))


def for_testing(settings: Settings, data: Dataset) -> Dataset | None:
    """Return what the training data's `usefulness` is tested on, if that is among the scores.

    It is what was held out, or else the data's own test split, or else its validation split.
    """
    from lalpha_keras.datasets import splits
    from lalpha_keras.datasets.arrays import roles

    if not is_tested(settings):
        return None
    if not settings.conditional or data.labels is None:
        raise InputError("usefulness needs data with classes, and a run that is `conditional`.")
    if data.held_out:
        return data.held_out
    reasons = [f"`split={settings.split!r}` is not the training split."]
    if settings.split != splits.ALL and not splits.is_held_out(settings.split):
        # What names the training split's labels or array says nothing of another's.
        labels, array = (
            x.partition(":")[2] or None if x and roles.split_of(x) else x
            for x in (settings.labels, settings.array)
        )
        reasons.clear()
        for split in "test", "val":
            try:
                other = dataclasses.replace(settings, split=split, labels=labels, array=array)
                if (test := read(other, data)).labels is not None:
                    return test
                reasons.append(f"The {split} split has no classes.")
            except InputError as error:
                reasons.append(f"{str(error).partition('. ')[0].rstrip('.')}.")
    raise InputError(f"{NO_TEST} {reasons[0]}")


def substitute(settings: Settings, reuse: Reuse, data: Dataset) -> None:
    """Make `load` return this data, for a trial run whose results are thrown away."""
    reuse.latest("data", source(settings), lambda: data)


def resolve(settings: Settings, reuse: Reuse) -> Resolved:
    """Return the settings with every default filled in, which for a user's data loads it."""
    if settings.dataset in BUILT_IN:
        return settings.resolved()
    settings = settings.with_absolute_paths()
    return settings.resolved(load(settings, reuse).images.shape)


def facts(data: Dataset, conditional: bool) -> DataFacts:
    """Return what `summary.json` says of the data."""
    import numpy as np

    known: DataFacts = {"shape": list(data.images.shape), "fingerprint": data.fingerprint()}
    known["read_as"] = {
        "value_range": data.value_range and list(data.value_range),
        "columns": list(data.columns),
    }
    if data.held_out:
        known["held_out"] = {"count": len(data.held_out.images), "taken_from": data.taken_from}
    if conditional and data.labels is not None:
        counts = np.bincount(data.labels, minlength=len(data.classes)).tolist()
        known["classes"] = dict(zip(data.classes, counts, strict=True))
        known["labels_fingerprint"] = hashlib.sha256(data.labels.tobytes()).hexdigest()
    return known


def example_of(known: DataFacts) -> Dataset:
    """Return data without examples that was read as a run's was, given its `facts`."""
    import numpy as np

    from lalpha_keras.datasets.dataset import Dataset

    read_as = known.get("read_as", {})
    value_range, columns = read_as.get("value_range"), tuple(read_as.get("columns", ()))
    examples = np.empty((0, *known["shape"][1:]))
    return Dataset(examples, columns=columns, value_range=value_range and tuple(value_range))


def source(settings: Settings) -> list[Any]:
    """Return the settings that decide the data."""
    return [getattr(settings, name) for name in ("dataset", *_READ_BY_LOAD)]


def read(settings: Settings, like: Dataset | None = None) -> Dataset:
    """Return the data that settings name, read as other data was if that is given."""
    from lalpha_keras import datasets

    if (
        settings.dataset in BUILT_IN
        and BUILT_IN[settings.dataset].downloads
        and not settings.data_dir
    ):
        load_tensorflow()  # Keras does the download.
    return datasets.load(
        _from_function(settings.dataset) if names_code(settings.dataset) else settings.dataset,
        settings.data_dir,
        settings.image_size,
        settings.data_seed,
        like=like,
        **{name: getattr(settings, name) for name in _PASSED_ON},
    )


def _from_function(text: str) -> Dataset:
    """Call a user's function, which returns examples, or examples and their labels."""
    import numpy as np

    from lalpha_keras.datasets.dataset import Dataset

    spec = parts.parse(text)
    assert spec
    with parts.blaming("dataset", text):
        if isinstance(result := spec.result(), Dataset):
            return result
        if not isinstance(result, tuple):
            return Dataset(np.asarray(result))
        examples, labels = result
        require(np.size(labels) == len(examples), "Its labels", np.shape(labels), "one an example")
        classes, indices = np.unique(np.ravel(labels), return_inverse=True)
        return Dataset(np.asarray(examples), indices, tuple(map(str, classes)))
