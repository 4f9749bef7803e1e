"""Where training on a table starts: a mixture of codes, and margins that turn them into rows."""

from typing import NamedTuple

import numpy as np

from lalpha_keras import machine
from lalpha_keras.architectures.table import mixture
from lalpha_keras.architectures.table.codes import Codes
from lalpha_keras.architectures.table.margins import Line, Margin
from lalpha_keras.datasets.duplicates import hashes

_MIXTURE_ROWS, _MOST_DRAWN, _DRAWN_VALUES, _QUANTILES = 8000, 60_000, 1_500_000, 100_000
_ROWS_FOR_A_SPREAD, _LONGEST_REACH, _FAR_SPREADS, _NO_END = 400, 3.0, 4, 1000
_ROUNDS, _NEAR_ENOUGH, _RIDGE = 12, 0.015, 0.03


class Start(NamedTuple):
    """All that the networks know of a table before training. It does not depend on the seed.

    Attributes:
        whitening: Codes times this matrix are all but uncorrelated.
        is_whole: For each column, whether it holds only whole numbers.
        bulk: Two rows: how far below 0, and how far above, each column's codes go before its
            values are far from its mean.
        reach: How far training may move a sample, in its component's spreads. With few rows for
            each column, the discriminator soon knows them by heart, and misleads.
    """

    codes: Codes
    whitening: np.ndarray
    mixture: mixture.Mixture
    lines: list[Line]
    is_whole: list[bool]
    bulk: np.ndarray
    reach: float


@machine.on_one_thread
def fit(points: np.ndarray, labels: np.ndarray | None, classes: int) -> Start:
    """Return the start for a table, whose rows have labels if there are classes."""
    labels = labels if classes and labels is not None else np.zeros(len(points), int)
    is_first = np.zeros(len(points), bool)
    is_first[np.unique(hashes(points), return_index=True)[1]] = True
    margins = [Margin(column.astype(float), is_first) for column in points.T]

    chosen = np.sort(np.random.default_rng(0).permutation(len(points))[:_MIXTURE_ROWS])
    some = points[chosen].astype(float)
    codes = Codes.fit(some)
    different, which = np.unique(some, axis=0, return_inverse=True)
    members = np.zeros((len(different), classes or 1))
    np.add.at(members, (which, labels[chosen]), 1)
    found = mixture.fit(codes(different), members, codes.blur)

    shares = np.bincount(labels, minlength=classes) / len(labels)
    drawn = found.draw(np.clip(_DRAWN_VALUES // len(margins), 5000, _MOST_DRAWN), shares)
    found = found.times(_correction(drawn, margins, _correlations(points)))
    lines = list(map(Margin.line, margins, found.quantiles(_QUANTILES, shares), strict=True))
    whitening = _power(_correlations(codes(some)), -0.5)
    bulk = np.transpose(list(map(_bulk, points.T, lines, strict=True)))
    reach = min(len(points) / len(margins) / _ROWS_FOR_A_SPREAD, _LONGEST_REACH)
    return Start(codes, whitening, found, lines, [x.is_whole for x in margins], bulk, reach)


def _bulk(column: np.ndarray, line: Line) -> np.ndarray:
    ends = column.mean(dtype=float) + np.array([-1, 1]) * _FAR_SPREADS * column.std(dtype=float)
    is_passed = [line[1][0] < ends[0], line[1][-1] > ends[1]]
    return np.where(is_passed, np.interp(ends, line[1], line[0]) * [-1, 1], _NO_END)


def _correction(drawn: np.ndarray, margins: list[Margin], wanted: np.ndarray) -> np.ndarray:
    """Return a matrix near the identity for the codes, which gives the rows these correlations.

    The lines bend the codes' correlations, the more so the more skewed or discrete a column is.
    """
    correction, trials = np.eye(len(margins)), []
    for _ in range(_ROUNDS):
        columns = correction.T @ drawn.T
        made = list(map(Margin.values, margins, columns, strict=True))
        found = _correlations(np.transpose(made))
        trials.append((np.abs(found - wanted).max(), correction))
        if trials[-1][0] < _NEAR_ENOUGH:
            break
        # The least movement of a Gaussian from the one matrix to the other.
        root, inverse = _power(found, 0.5), _power(found, -0.5)
        between = root @ (wanted + _RIDGE * np.eye(len(wanted))) @ root
        correction = correction / columns.std(axis=1) @ inverse @ _power(between, 0.5, 0) @ inverse
    return min(trials, key=lambda trial: trial[0])[1]


def _correlations(rows: np.ndarray) -> np.ndarray:
    """Return the correlations, by which a constant column goes with no other."""
    centred = np.subtract(rows, rows[0], dtype=float)
    centred -= centred.mean(axis=0)
    products = centred.T @ centred
    norms = np.sqrt(np.diag(products)).clip(1e-150)
    products /= np.outer(norms, norms)
    np.fill_diagonal(products, 1)
    return products


def _power(matrix: np.ndarray, exponent: float, ridge: float = _RIDGE) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * (values.clip(0) + ridge) ** exponent @ vectors.T
