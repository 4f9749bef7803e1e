"""Write a league's tables and its figure."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lalpha_keras import files
from lalpha_keras.declare import shown
from lalpha_keras.league import figure
from lalpha_keras.league.standings import Choice, Outcome
from lalpha_keras.reports import comparison, formats, statistics, tables
from lalpha_keras.reports.formats import Column, Row, Table

_KEY = """\
# A league of losses

![Each entrant's scores in each task](league.png)

Each entrant plays at the setting that did best in its search, on seeds that the search did not use.

- **Mean** is of the scores at the last epoch, without the runs that collapsed.
- A run has **failed** if it collapsed, or if its score is twice as bad as the best entrant's mean.
- **At other rates** says how good the search's scores were at the other learning rates, in per
  cent of those at the chosen one. A loss that is indifferent to its rate has 100.
- **Difference** is the mean less the first entrant's, seed by seed.
- The **verdict** is from the paired t test at 5%, adjusted by Holm's method within each task.
  Unclear means within the noise, and not equal.
"""
_COLUMNS = [
    *(Column(title, "text") for title in ("Entrant", "Setting")),
    *(Column("Runs", "count"), Column("Mean"), tables.interval()),
    *(Column("Failed %", "percent"), tables.interval("percent")),
    *(Column("At other rates %", "percent"), Column("Difference"), tables.interval()),
    *(Column("Holm's p", "small"), Column("Verdict", "text")),
]


def write(outcomes: Sequence[Outcome], folder: files.PathLike) -> Path:
    """Write `league.md`, its figure, and its figures as CSV. Return the page's path."""
    folder = files.local(folder)
    found = {x.task.name: standings(x) for x in outcomes}
    rows = [Row([name, *row.cells]) for name, table in found.items() for row in table.rows]
    together = Table("standings", "", [Column("Task", "text"), *_COLUMNS], rows, [])
    files.write_text(folder / "standings.csv", formats.as_csv(together))
    files.write_text(folder / "trials.csv", formats.as_csv(_trials(outcomes)))
    with files.replacing(folder / "league.png") as draft:
        figure.draw(outcomes, draft)
    parts = map(formats.as_markdown, [*found.values(), *map(_search, outcomes)])
    files.write_text(page := folder / "league.md", "\n".join([_KEY, *parts]))
    return page


def standings(outcome: Outcome) -> Table:
    """Return a row for each entrant, with its difference from the baseline."""
    baseline = outcome.scores(outcome.entrants[0])
    gaps = [(outcome.scores(x) - baseline).dropna() for x in outcome.entrants]
    gaps[0] = gaps[0][:0]
    adjusted = statistics.holm([statistics.paired_t(x) for x in gaps])
    rows: list[Row] = []
    for name, gap, p in zip(outcome.entrants, gaps, adjusted, strict=True):
        scores = outcome.scores(name)
        cells = [name, _setting(outcome.choice(name)), len(scores)]
        cells += *statistics.mean(scores), *statistics.percentage(100 * outcome.failures(name))
        cells += 100 * outcome.tolerance(name), *statistics.mean(gap), p
        cells.append(comparison.verdict(p, gap.mean(), outcome.direction) if rows else "baseline")
        rows.append(Row(cells))
    return Table(outcome.task.name, figure.title(outcome), _COLUMNS, rows, [])


def _search(outcome: Outcome) -> Table:
    """Return the mean score of each setting that was tried."""
    means = outcome.search.groupby(["choice", "entrant"], sort=False).score.mean().to_dict()
    columns = [Column("Setting", "text"), *map(Column, outcome.entrants)]
    rows = [
        Row([_setting(choice), *(means.get((choice, x), float("nan")) for x in outcome.entrants)])
        for choice in outcome.search.choice.unique()
    ]
    return Table("search", f"The search in {figure.title(outcome)}", columns, rows, [])


def _trials(outcomes: Sequence[Outcome]) -> Table:
    every = pd.concat(
        rows.assign(stage=stage, choice=rows.choice.map(_setting))
        for x in outcomes
        for stage, rows in [("search", x.search), ("final", x.final)]
    )
    kinds = dict.fromkeys(["task", "entrant", "stage", "choice", "metric"], "text")
    kinds |= {"seed": "count", "score": "exact"}
    rows = list(map(Row, every[list(kinds)].itertuples(index=False)))
    return Table("trials", "", [Column(*x) for x in kinds.items()], rows, [])


def _setting(choice: Choice) -> str:
    return ", ".join(f"{name}={shown(value)}" for name, value in choice)
