"""The real examples on which it is fair to test what has learnt from the training data."""

import logging

import numpy as np

from lalpha_keras.datasets import twins
from lalpha_keras.errors import InputError
from lalpha_keras.metrics import copies
from lalpha_keras.metrics.examples import Examples

_MOST_IMAGES, _MOST_POINTS = 5000, 50_000


def among(test: Examples, training: Examples) -> Examples:
    """Return a fixed draw of test examples, less those that the training data gives away.

    Those are its twins, by the memorisation check's measure, and the members of its groups.
    """
    most = _MOST_IMAGES if test.value_range else _MOST_POINTS
    test = test.distinct().shuffled(0).first(most)
    if test.value_range:
        is_twin = np.isin(test.hashes(), training.hashes())
        is_twin |= copies.Memorisation(training)(test)
    else:
        ids = twins.identities(np.vstack([next(x.batches(x.count)) for x in (test, training)]))
        is_twin = np.isin(ids[: test.count], ids[test.count :])
    reasons = {"with a twin in the training data": is_twin}
    reasons["of a class that it lacks"] = ~np.isin(test.labelled(), training.classes())
    if test.groups is not None and training.groups is not None:
        is_shared = np.isin(test.groups, np.unique(training.groups))
        reasons["of a group that it has too"] = is_shared & (test.groups != "")
    is_kept = ~np.any(list(reasons.values()), axis=0)
    found = "; ".join(f"{x.sum():,} {why}" for why, x in reasons.items() if x.any())
    if is_kept.sum() < 2:
        raise InputError(
            f"usefulness has nothing to test on. Of {test.count:,} held-out examples, there are "
            f"{found}. Train with `holdout`."
        )
    if found:
        logging.getLogger(__name__).info(
            f"usefulness tests on {is_kept.sum():,} of {test.count:,} held-out examples, and "
            f"leaves out {found}."
        )
    return test.only(is_kept)
