"""The two papers' tables, and the list of runs."""

import math

import pandas as pd

from lalpha_keras.reports import measures, names, published, statistics
from lalpha_keras.reports.formats import Column, Row, Table
from lalpha_keras.reports.groups import Group, Section
from lalpha_keras.reports.measures import Measure
from lalpha_keras.reports.reading import Problem

_NONE = math.nan, math.nan
_COUNTS = [Column(title, "count") for title in ("Completed", "Collapsed", "Pending")]
_WHO_COUNTS = (
    "Means are over completed runs; pending ones are running or interrupted. A mean's t interval "
    "needs two runs whose scores differ."
)


def interval(kind: str = "score") -> Column:
    """Return the column for the confidence interval of the one before it."""
    return Column(f"{statistics.LEVEL:.0%} interval", kind, is_interval=True)


def best(section: Section) -> Table:
    """Return the L_α-GAN paper's table of each run's best score, with the last score beside it."""
    metric, rows = section.metric, []
    theirs = published.find(section.groups, metric)
    for group in section.groups:
        pairs = [run.best(metric) for run in group.having("finished")]
        found = pd.DataFrame(pairs, columns=["score", "epoch"], dtype=float).dropna()
        top = found.score.max() if section.direction > 0 else found.score.min()
        cells = [group.label, top, *statistics.mean(found.score), found.score.var()]
        cells += [*Measure("last", metric).estimate(group), found.epoch.mean(), found.epoch.var()]
        rows.append(Row([*cells, *_counts(group)]))
        for row in theirs[group] if metric == "paper_fid" else []:
            x = row.figures
            cells = [group.label, x["best"], x["mean"], _NONE, x["variance"], math.nan, _NONE]
            cells += [x["epoch"], x["epoch_variance"], x["completed"], x["trials"] - x["completed"]]
            rows.append(Row([*cells, math.nan], row))
    columns = [Column("Setting", "text"), Column("Best"), Column("Mean best"), interval()]
    columns += [Column("Variance", "small"), Column("Mean last"), interval()]
    columns += [Column("Mean best epoch", "epoch"), Column("Epoch variance", "epoch"), *_COUNTS]
    way = "higher" if section.direction > 0 else "lower"
    title = f"Best {section.score_name(metric)} of each run; {way} is better"
    flattery = "The best of many noisy scores flatters, so the last epoch's stands beside it."
    return Table("best", title, columns, rows, [f"{_WHO_COUNTS} {flattery}"])


def last(section: Section) -> Table:
    """Return the (α_D, α_G)-GAN paper's table: rates, and every score at the last epoch."""
    rates = measures.rates(section)
    shown = rates + [Measure("last", metric) for metric in section.example.protocols]
    columns, rows = [Column("Setting", "text")], []
    for measure in shown:
        title = f"Mean {section.score_name(measure.metric)}"
        column = Column(measure.title(section), "percent") if measure.is_rate else Column(title)
        columns += column, interval(column.kind)
    theirs = published.find(section.groups, measures.MODES)
    for group in section.groups:
        cells = [cell for measure in shown for cell in measure.estimate(group)]
        rows.append(Row([group.label, *cells, *_counts(group)]))
        for row in theirs[group]:
            cells = [cell for x in shown for cell in (row.figures.get(x.key, math.nan), _NONE)]
            rows.append(Row([group.label, *cells, *[math.nan] * len(_COUNTS)], row))
    outcomes = (
        " A run succeeds if it ends with all 8 modes, and fails if it ends with none or collapses; "
        "these rates have exact binomial intervals."
    )
    notes = [_WHO_COUNTS + outcomes * bool(rates)]
    return Table("last", "Scores at the last epoch", columns + _COUNTS, rows, notes)


def runs(section: Section, varied: list[str]) -> Table:
    """Return a row for each run, unrounded, with a column for each setting that differs."""
    columns = [Column(title, "text") for title in ("Run", "Setting", "Status")]
    columns += [Column(title, "count") for title in ("Seed", "Epochs", "Best epoch")]
    shown = [Measure("best", section.metric)]
    shown += [Measure("last", metric) for metric in section.example.protocols]
    columns += [Column(measure.title(section), "exact") for measure in shown]
    columns += Column("Reason", "text"), *(Column(name, "text") for name in varied)
    rows = []
    for group in section.groups:
        for run in group.runs:
            score, epoch = run.best(section.metric)
            cells = [run.name, group.label, run.status, run.seed, run.epochs, epoch, score]
            cells += *map(run.last, section.example.protocols), run.reason
            values = map((run.settings | run.sources).get, varied)
            rows.append(Row(cells + ["" if x is None else names.shown(x) for x in values]))
    return Table("runs", "Runs", columns, rows, [])


def unfinished(section: Section) -> Table:
    """Return the runs that collapsed or are pending: a part of `runs`, whose name it has."""
    rows = [
        Row([x.name, x.status, x.epochs, x.settings["n_epochs"], x.last(section.metric), x.reason])
        for group in section.groups
        for x in group.having("collapsed", "interrupted", "running")
    ]
    columns = [Column("Run", "text"), Column("Status", "text"), Column("Epochs", "count")]
    columns += [Column("Of", "count"), Column(f"Latest {section.score_name(section.metric)}")]
    notes = ["None of these is in a table's mean. A killed run's status stays running."]
    columns.append(Column("Reason", "text"))
    return Table("runs", "Runs that have not finished", columns, rows, notes)


def left_out(problems: list[Problem]) -> Table:
    """Return the folders that were left out."""
    columns = [Column("Folder", "text"), Column("Why", "text")]
    return Table("left_out", "Left out", columns, [Row(x) for x in problems], [])


def _counts(group: Group) -> list[int]:
    statuses = ["finished"], ["collapsed"], ["running", "interrupted"]
    return [len(group.having(*some)) for some in statuses]
