"""Draw a league: a panel for each task, and in it a line for each entrant."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from lalpha_keras.league.standings import Outcome
from lalpha_keras.reports import plots, statistics
from lalpha_keras.texts import printable


def title(outcome: Outcome) -> str:
    """Name the task and its score."""
    better = "higher" if outcome.direction > 0 else "lower"
    return printable(f"{outcome.task.name}: {outcome.metric}, {better} is better")


def draw(outcomes: Sequence[Outcome]) -> bytes:
    """Return the figure as a PNG file."""
    pairs = list(itertools.batched(outcomes, 2, strict=False))
    heights = [0.7 + 0.25 * max(len(x.entrants) for x in pair) for pair in pairs]
    with plots.styled():
        size = max(4.8 * len(pairs[0]), 7), sum(heights) + 0.4
        figure = Figure(figsize=size, dpi=130, layout="constrained")
        grid = figure.add_gridspec(len(pairs), len(pairs[0]), height_ratios=heights)
        marks: dict[str, Any] = {}
        for index, outcome in enumerate(outcomes):
            _panel(axes := figure.add_subplot(grid[index]), outcome)
            handles, labels = axes.get_legend_handles_labels()
            marks |= zip(labels, handles, strict=True)
        figure.legend(marks.values(), marks, loc="outside lower center", ncols=4, frameon=False)
        return plots.as_png(figure)


def _panel(axes: Any, outcome: Outcome) -> None:
    labels = []
    for row, name in enumerate(outcome.entrants):
        scores, others = outcome.scores(name), outcome.at_other_rates(name)
        spread = row + np.linspace(-0.22, 0.22, len(scores) + 2)[1:-1]
        axes.plot(scores, spread, "o", color="C0", ms=3, alpha=0.5, mew=0, label="A seed")
        axes.plot(scores.mean(), row, "D", color="black", ms=4, label="Mean and its 95% interval")
        means = others.groupby("choice").score.mean(skipna=False)
        axes.plot(means, [row + 0.33] * len(means), "^", color="C1", ms=3, label="Another rate")
        collapses = scores.isna().sum()
        labels.append(printable(name) + f" ({collapses} collapsed)" * bool(collapses))
    if math.isfinite(baseline := outcome.scores(outcome.entrants[0]).mean()):
        axes.axvline(baseline, color="gray", ls=":", lw=1, label="Baseline")
    every = np.r_[outcome.final.score.dropna(), outcome.search.score.dropna()]
    if len(every) and outcome.direction < 0 and 0 < 5 * every.min() < every.max():
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        plots.plain_numbers(axes.xaxis)
    axes.set_xlim(axes.get_xlim())  # Intervals from few seeds would squeeze the points.
    for row, name in enumerate(outcome.entrants):
        axes.hlines(row, *statistics.mean(outcome.scores(name)).interval, color="black", lw=1.2)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(title=title(outcome), ylim=(len(labels) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)
