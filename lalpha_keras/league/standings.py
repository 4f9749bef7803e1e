"""From finished trials to the best settings, the failures and the order of the entrants."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from lalpha_keras.errors import InputError, require
from lalpha_keras.league.tasks import Entrant, Task
from lalpha_keras.metrics import catalog
from lalpha_keras.reports import reading
from lalpha_keras.sweeps.grid import Trial

type Choice = tuple[tuple[str, Any], ...]  # The searched settings, with their values.
_LEAST_MERIT, _TINY = 0.5, 1e-12


def record(task: Task, entrant: Entrant, trial: Trial) -> dict[str, Any]:
    """Return a row for a trial that has ended. If it collapsed, its score is NaN."""
    try:
        run = reading.read(trial.name, trial.folder.path)
    except InputError as error:
        raise InputError(f"{trial.folder.path}: {error} Delete it to have it run again.") from error
    metric = next(iter(run.protocols))
    require(run.direction(metric), "The first of `metrics`", metric, "better higher or lower")
    return {
        "task": task.name,
        "entrant": entrant.name,
        "choice": tuple((name, getattr(trial.settings, name)) for name in task.searched),
        "seed": run.seed,
        "metric": catalog.label(metric, run.protocols[metric]),
        "direction": run.direction(metric),
        "perfect": getattr(catalog.METRICS.get(metric), "perfect", None),
        "score": run.last(metric) if run.status == "finished" else math.nan,
    }


def best_choices(search: pd.DataFrame) -> dict[Any, Choice]:
    """Return for each (task, entrant) the best choice among those that collapsed least."""
    best: dict[Any, Choice] = {}
    for task, entrant, choice in _ranked(search, ["task", "entrant", "choice"]):
        best.setdefault((task, entrant), choice)
    return best


def _ranked(rows: pd.DataFrame, keys: list[str]) -> pd.Index:
    """Return the groups from the best down: by how seldom they collapsed, and then by score."""
    marked = rows.assign(ended=rows.score.notna(), gain=rows.score * rows.direction)
    means = marked.groupby(keys, sort=False)[["ended", "gain"]].mean()
    return means.sort_values(["ended", "gain"], ascending=False).index


@dataclasses.dataclass(frozen=True)
class Outcome:
    """How a task went. Its two tables have a row from `record` for each trial."""

    task: Task
    search: pd.DataFrame
    final: pd.DataFrame

    @property
    def entrants(self) -> list[str]:
        """Those who played, beginning with the baseline."""
        return list(self.final.entrant.unique())

    @property
    def metric(self) -> str:
        """The name of the score."""
        return self.final.metric.iloc[0]

    @property
    def direction(self) -> int:
        """1 if a higher score is better, and -1 if a lower one is."""
        return int(self.final.direction.iloc[0])

    def choice(self, entrant: str) -> Choice:
        """Return what the search chose."""
        return self.final.choice[self.final.entrant == entrant].iloc[0]

    def scores(self, entrant: str) -> pd.Series:
        """Return the final scores, by seed."""
        return self.final[self.final.entrant == entrant].set_index("seed").score

    def merits(self, entrant: str) -> pd.Series:
        """Return how good each final score is, where a perfect one or else the best mean is 1."""
        return self._relative(self.scores(entrant), self._full_merit).fillna(0)

    def failures(self, entrant: str) -> pd.Series:
        """Say by seed whether the run collapsed, or was not half as good as could be."""
        return self.merits(entrant) < _LEAST_MERIT

    def at_other_rates(self, entrant: str) -> pd.DataFrame:
        """Return the search's rows that differ from the chosen setting in the rate alone."""
        rows, chosen = self.search[self.search.entrant == entrant], self.choice(entrant)
        rest = slice(len(self.task.axes[0][0]), None)
        return rows[[x != chosen and x[rest] == chosen[rest] for x in rows.choice]]

    def tolerance(self, entrant: str) -> float:
        """Return how good the search's scores are at other rates, where the chosen one's is 1."""
        rows = self.search[self.search.entrant == entrant]
        best = rows.score[[x == self.choice(entrant) for x in rows.choice]].mean()
        return self._relative(self.at_other_rates(entrant).score, best).clip(upper=1).mean()

    @functools.cached_property
    def _full_merit(self) -> float:
        """The score whose merit is 1."""
        return self.final.perfect.iloc[0] or self.scores(_ranked(self.final, ["entrant"])[0]).mean()

    def _relative(self, scores: pd.Series, best: float) -> pd.Series:
        """Return ratios in which higher is better and a collapse is 0; or NaNs, if `best` is 0."""
        if not best > 0:
            return scores * math.nan
        ratios = scores.clip(lower=0) / best if self.direction > 0 else best / scores.clip(_TINY)
        return ratios.fillna(0)


def mean_merits(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Return a row for each task, with a column for each entrant."""
    return pd.DataFrame({name: x.merits(name).mean() for name in x.entrants} for x in outcomes)


def overall(outcomes: Sequence[Outcome]) -> pd.Series:
    """Return each entrant's mean merit over these tasks, from the best down."""
    return mean_merits(outcomes).mean().sort_values(ascending=False, kind="stable")
