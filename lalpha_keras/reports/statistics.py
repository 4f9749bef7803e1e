"""Small-sample statistics. Intervals are two-sided, and NaN stands for "cannot be said"."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import scipy.stats

LEVEL = 0.95


class Estimate(NamedTuple):
    """A value and its confidence interval."""

    value: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)


def mean(values: pd.Series) -> Estimate:
    """Return the mean with Student's t interval, which needs two values that differ."""
    value, half = values.mean(), margin(values) if _varies(values) else math.nan
    return Estimate(value, (value - half, value + half))


def margin(values: pd.Series | pd.DataFrame) -> Any:
    """Return the half-width of the mean's t interval, or of each column's, skipping NaNs."""
    return scipy.stats.t.ppf((1 + LEVEL) / 2, values.count() - 1) * values.sem()


def percentage(outcomes: pd.Series) -> Estimate:
    """Return the mean of outcomes that are 100 or 0, with Clopper and Pearson's interval."""
    if outcomes.empty:
        return Estimate()
    return Estimate(outcomes.mean(), _exact_interval((outcomes > 0).sum(), len(outcomes)))


@functools.cache
def _exact_interval(successes: int, count: int) -> tuple[float, float]:
    low, high = scipy.stats.binomtest(successes, count).proportion_ci(LEVEL, "exact")
    return 100 * low, 100 * high


def difference(values: pd.Series, others: pd.Series) -> tuple[int, Estimate, float]:
    """Return the number of seeds that both have, the difference of the means, and its p-value."""
    if len(gaps := (values - others).dropna()) < 2:
        return len(gaps), *welch(values, others)
    return len(gaps), mean(gaps), paired_t(gaps)


def paired_t(differences: pd.Series) -> float:
    """Return the paired t test's p-value, or the sign test's if the differences are all equal."""
    if not _varies(differences):  # t would be infinite, even for two pairs.
        return sign_test(differences)
    return float(scipy.stats.ttest_1samp(differences, 0).pvalue)


def welch(values: pd.Series, others: pd.Series) -> tuple[Estimate, float]:
    """Return the difference of two independent samples' means, and Welch's p-value."""
    gap = values.mean() - others.mean()
    if not (_varies(values) and _varies(others)):
        return Estimate(gap), math.nan
    test = scipy.stats.ttest_ind(values, others, equal_var=False)
    return Estimate(gap, tuple(test.confidence_interval(LEVEL))), float(test.pvalue)


def sign_test(differences: pd.Series) -> float:
    """Return the exact sign test's p-value. On successes and failures it is McNemar's test."""
    if len(differences) < 2:
        return math.nan
    rises, changes = (differences > 0).sum(), (differences != 0).sum()
    return float(scipy.stats.binomtest(rises, changes).pvalue) if changes else 1.0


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


def _varies(values: pd.Series) -> bool:
    return bool(values.max() - values.min() > 1e-12 * values.abs().max())
