"""Small-sample statistics. Intervals are two-sided, and NaN stands for "cannot be said"."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.stats

LEVEL = 0.95


class Estimate(NamedTuple):
    """A value and its confidence interval."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def mean(values: Iterable[float]) -> Estimate:
    """Return the mean with Student's t interval, which needs two values that differ."""
    array = np.fromiter(values, float)
    if not len(array):
        return Estimate()
    value, margin = (float(x[0]) for x in means_and_margins(array[:, None]))
    return Estimate(value, value - margin, value + margin) if _varies(array) else Estimate(value)


def means_and_margins(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and the half-width of its t interval, skipping NaNs."""
    count = np.isfinite(table).sum(axis=0)
    with np.errstate(all="ignore"):
        means = np.nansum(table, axis=0) / count
        errors = np.sqrt(np.nansum((table - means) ** 2, axis=0) / (count - 1) / count)
        return means, scipy.stats.t.ppf((1 + LEVEL) / 2, count - 1) * errors


def variance(values: Sequence[float]) -> float:
    """Return the sample variance."""
    return float(np.var(values, ddof=1)) if len(values) > 1 else math.nan


def percentage(outcomes: Iterable[float]) -> Estimate:
    """Return the share of non-zero outcomes in percent, with Clopper and Pearson's interval."""
    hits = [bool(outcome) for outcome in outcomes]
    if not hits:
        return Estimate()
    low, high = scipy.stats.binomtest(sum(hits), len(hits)).proportion_ci(LEVEL, "exact")
    return Estimate(100 * sum(hits) / len(hits), 100 * low, 100 * high)


def paired_t(differences: Sequence[float]) -> float:
    """Return the paired t test's p-value, or the sign test's if the differences are all equal."""
    if len(differences) < 2:
        return math.nan
    if not _varies(np.array(differences)):  # t would be infinite, even for two pairs.
        return sign_test(differences)
    return float(scipy.stats.ttest_1samp(differences, 0).pvalue)


def sign_test(differences: Sequence[float]) -> float:
    """Return the exact sign test's p-value. On successes and failures it is McNemar's test."""
    if len(differences) < 2:
        return math.nan
    signs = [difference > 0 for difference in differences if difference]
    return float(scipy.stats.binomtest(sum(signs), len(signs)).pvalue) if signs else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Return p-values adjusted so that they bound the chance of any false finding among them.

    >>> holm([0.04, 0.01, math.nan, 0.03])
    [0.06, 0.03, nan, 0.06]
    """
    adjusted, floor = list(p_values), 0.0
    ranked = sorted((p, index) for index, p in enumerate(p_values) if not math.isnan(p))
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = floor = max(floor, min(1.0, p * (len(ranked) - rank)))
    return adjusted


def _varies(values: np.ndarray) -> bool:
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())
