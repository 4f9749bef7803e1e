"""Write a league's tables and its figure."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lalpha_keras import files
from lalpha_keras.declare import shown
from lalpha_keras.league import figure, standings
from lalpha_keras.league.standings import Choice, Outcome
from lalpha_keras.reports import comparison, formats, output, statistics, tables
from lalpha_keras.reports.formats import Column, Row, Table

_KEY = """\
# A league of losses

![Each entrant's scores in each task](league.png)

Each entrant plays at the setting that did best in its search, on seeds that the search did not use.

- A run's **merit** is how good its score is, where a perfect score is 1 and a collapse is 0. If no
  score is perfect, a run with the best entrant's mean score has 1, and a better one more. A run has
  **failed** if its merit is below ½.
- **Mean** is of the scores at the last epoch, without the runs that collapsed.
- **At other rates** says how good the search's scores were at the other learning rates, in per
  cent of those at the chosen one. A loss that is indifferent to its rate has 100.
- **Difference** is the mean less the first entrant's, seed by seed.
- The **verdict** is from the paired t test at 5%, adjusted by Holm's method within each task. It
  never favours the side that collapsed more often. Unclear means within the noise, and not equal.
"""
_COLUMNS = [
    *(Column(title, "text") for title in ("Entrant", "Setting")),
    *(Column("Runs", "count"), Column("Collapsed", "count"), Column("Mean"), tables.interval()),
    *(Column("Failed %", "percent"), tables.interval("percent")),
    *(Column("At other rates %", "percent"), Column("Difference"), tables.interval()),
    *(Column("Holm's p", "small"), Column("Verdict", "text")),
]


def write(outcomes: Sequence[Outcome], folder: files.PathLike) -> Path:
    """Write a page, its figure and its tables as CSV into a folder. Return the page's path."""
    found = list(map(_standings, outcomes))
    rows = [Row([table.name, *row.cells]) for table in found for row in table.rows]
    together = Table("standings", "", [Column("Task", "text"), *_COLUMNS], rows, [])
    shown_tables = _merits(outcomes), *found, *map(_search, outcomes)
    contents: dict[str, str | bytes] = {
        "standings.csv": formats.as_csv(together),
        "trials.csv": formats.as_csv(_trials(outcomes)),
        "league.png": figure.draw(outcomes),
        "league.md": "\n".join([_KEY, *map(formats.as_markdown, shown_tables)]),
    }
    output.Folder(files.local(folder), "out_dir").write(contents)
    return files.local(folder) / "league.md"


def _merits(outcomes: Sequence[Outcome]) -> Table:
    """Return the mean merits, in the order that the tasks which all played give."""
    everyone = [x for x in outcomes if x.entrants == outcomes[0].entrants]
    overall, each = standings.overall(everyone), standings.mean_merits(outcomes)
    titles = [*(x.task.name for x in outcomes), "Mean over the tasks that all played"]
    rows = [Row([name, *each[name], mean]) for name, mean in overall.items()]
    return Table(
        "merits", "Mean merit", [Column("Entrant", "text"), *map(Column, titles)], rows, []
    )


def _standings(outcome: Outcome) -> Table:
    """Return a row for each entrant, with its difference from the baseline."""
    baseline, *others = every = list(map(outcome.scores, outcome.entrants))
    gaps = [statistics.difference(x.dropna(), baseline.dropna())[1:] for x in others]
    gaps.insert(0, (statistics.Estimate(), math.nan))
    adjusted = statistics.holm([p for _, p in gaps])
    rows: list[Row] = []
    for name, scores, (gap, _), p in zip(outcome.entrants, every, gaps, adjusted, strict=True):
        cells = [name, _setting(outcome.choice(name)), len(scores), scores.isna().sum()]
        cells += *statistics.mean(scores), *statistics.percentage(100 * outcome.failures(name))
        cells += 100 * outcome.tolerance(name), *gap, p
        is_mixed = (scores.count() - baseline.count()) * gap.value * outcome.direction < 0
        verdict = comparison.verdict(1 if is_mixed else p, gap.value, outcome.direction)
        rows.append(Row([*cells, verdict if rows else "baseline"]))
    task = outcome.task
    seeds = ", ".join(map(str, task.seeds[:3])) + f" … {task.seeds[-1]}" * (len(task.seeds) > 3)
    note = f"The data is {Path(task.settings.dataset).name}, and the seeds are {seeds}."
    return Table(task.name, figure.title(outcome), _COLUMNS, rows, [note])


def _search(outcome: Outcome) -> Table:
    """Return the mean score of each setting that was tried."""
    groups = outcome.search.groupby(["choice", "entrant"], sort=False)
    means = groups.score.mean(skipna=False).to_dict()
    columns = [Column("Setting", "text"), *map(Column, outcome.entrants)]
    rows = [
        Row([_setting(choice), *(means.get((choice, x), math.nan) for x in outcome.entrants)])
        for choice in outcome.search.choice.unique()
    ]
    notes = ["A dash stands for a collapse."] * bool(outcome.search.score.isna().any())
    return Table("search", f"The search in {figure.title(outcome)}", columns, rows, notes)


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
