"""Mean curves, and measures against each varied setting."""

import contextlib
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.figure import Figure

from lalpha_keras.reports import factors, measures, statistics
from lalpha_keras.reports.groups import Group, Section
from lalpha_keras.texts import printable

_LINES, _PANELS = 8, 3  # The most in one plot, and side by side.
_MARKERS = "os^Dv<>P"


class Plot(NamedTuple):
    """A PNG file, its width on the page in pixels, and what it shows."""

    png: bytes
    width: int
    title: str


def curves(section: Section) -> list[Plot]:
    """Return each score's mean against the epoch, with a band for its confidence interval."""
    lines = {
        metric: {group: _curve(group, metric) for group in section.groups}
        for metric in section.example.protocols
    }
    lines = {name: x for name, x in lines.items() if max(y.shape[1] for y in x.values()) > 1}
    by_step = len({group.steps_per_epoch for group in section.groups}) > 1
    titles = [section.score_name(metric) for metric in lines]
    plots: list[Plot] = []
    for groups in _batches(section.groups) if lines else []:
        labels = [group.label for group in groups]
        with _plot(plots, titles, "step" if by_step else "epoch", labels) as panels:
            for axes, panel in zip(panels, lines.values(), strict=True):
                for index, group in enumerate(groups):
                    means, margins = panel[group].mean(), statistics.margin(panel[group])
                    x, colour = means.index * (group.steps_per_epoch if by_step else 1), f"C{index}"
                    style = "-" if group.having("finished") else "--"
                    marker = _MARKERS[index] if len(x) <= 25 else ""
                    axes.plot(x, means, style, color=colour, marker=marker, ms=3.5, lw=1.4)
                    band = means - margins, means + margins
                    axes.fill_between(x, *band, color=colour, alpha=0.13, lw=0)
                axes.locator_params(axis="x", integer=True, nbins=6)
                _frame(axes, np.concatenate([line.mean() for line in panel.values()]))
    return plots


def trends(section: Section) -> list[Plot]:
    """Return the main measures against each factor, with a line for each value of the others."""
    shown = measures.charted(section)
    plots: list[Plot] = []
    values = {(x, group): x.estimate(group) for x in shown for group in section.groups}
    shown = [x for x in shown if any(math.isfinite(values[x, g].value) for g in section.groups)]
    titles = [measure.title(section) for measure in shown]
    for factor in factors.find(section) if shown else []:
        series = factors.slices(section, factor)
        # Levels are evenly spaced: they may be words, infinite, or decades apart.
        levels = factor.levels([group for groups in series.values() for group in groups])
        ticks = [_text(factors.shown(level), 24) for level in levels]
        slant = {"rotation": 40, "ha": "right"} if sum(len(x) + 1 for x in ticks) > 42 else {}
        for labels in _batches(list(series)):
            with _plot(plots, titles, factor.title, labels) as panels:
                for axes, measure in zip(panels, shown, strict=True):
                    for index, label in enumerate(labels):
                        groups = sorted(series[label], key=lambda x: levels.index(factor.level(x)))
                        x = np.array([levels.index(factor.level(group)) for group in groups], float)
                        x += 0.04 * (index - (len(labels) - 1) / 2)  # So that bars do not overlap.
                        mean = [values[measure, group].value for group in groups]
                        low, high = np.transpose([values[measure, g].interval for g in groups])
                        axes.plot(x, mean, color=f"C{index}", marker=_MARKERS[index], ms=4, lw=1.4)
                        axes.vlines(x, low, high, color=f"C{index}", alpha=0.55, lw=1)
                    axes.set_xticks(range(len(levels)), ticks, **slant)
                    axes.set_xlim(-0.4, len(levels) - 0.6)
                    if measure.is_rate:
                        axes.set_ylim(-4, 104)
    return plots


def _curve(group: Group, metric: str) -> pd.DataFrame:
    """Return the scores, with a row for each run and a column for each epoch that was scored."""
    epochs = max(run.epochs for run in group.shown)
    rows = [np.append(x.scores[metric], [math.nan] * (epochs - x.epochs)) for x in group.shown]
    table = pd.DataFrame(np.array(rows), columns=range(1, epochs + 1))
    return table.dropna(axis="columns", how="all")


def _frame(axes: Any, means: np.ndarray) -> None:
    """Fit the view to all the section's means: bands from two seeds would flatten every curve."""
    low, high = means.min(), means.max()
    if low > 0 and high > 20 * low:
        axes.set(ylim=(low / 1.4, high * 1.4), yscale="log")
        plain_numbers(axes.yaxis)
    elif high > low:
        axes.set_ylim(low - 0.15 * (high - low), high + 0.15 * (high - low))


def _batches(items: list[Any]) -> list[list[Any]]:
    size = math.ceil(len(items) / math.ceil(len(items) / _LINES)) if items else 1
    return [items[start : start + size] for start in range(0, len(items), size)]


def _text(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="…")


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw in the reports' style, in which users' names stay plain text."""
    style = {"text.parse_math": False, "font.size": 9, "axes.grid": True, "grid.alpha": 0.3}
    style |= {"axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def as_png(figure: Figure) -> bytes:
    """Return a figure as a PNG file. It is drawn now, so call this within `styled`."""
    figure.savefig(stream := io.BytesIO(), format="png", metadata={"Software": None})
    return stream.getvalue()


def plain_numbers(axis: Any) -> None:
    """Label a logarithmic axis without powers of ten, which `styled` would not typeset."""
    axis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axis.set_minor_formatter(ticker.NullFormatter())


@contextlib.contextmanager
def _plot(
    plots: list[Plot], titles: list[str], across: str, labels: Sequence[str]
) -> Iterator[list[Any]]:
    """Yield a panel for each title, to draw a line for each label in; then add it to `plots`."""
    with styled():
        rows = math.ceil(len(titles) / _PANELS)
        columns, texts = math.ceil(len(titles) / rows), [_text(label, 44) for label in labels]
        height = max(2.9 * rows, 0.3 + 0.2 * sum(text.count("\n") + 1 for text in texts))
        legend = (0.6 + 0.075 * min(max(map(len, texts)), 44)) * any(texts)
        width = max(3.3 * columns, 6) + legend
        figure = Figure(figsize=(width, height), dpi=130, layout="constrained")
        panels = [
            figure.add_subplot(rows, columns, n, title=_text(title, 40), xlabel=_text(across, 48))
            for n, title in enumerate(titles, 1)
        ]
        yield panels
        if any(texts):
            figure.legend(panels[0].lines, texts, loc="outside right upper", frameon=False)
        png = as_png(figure)
    plots.append(Plot(png, round(96 * width), f"{', '.join(titles)} against {across}"))
