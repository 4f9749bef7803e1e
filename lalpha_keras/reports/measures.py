"""What is measured of each run, and which runs count towards it."""

from typing import Literal, NamedTuple

import pandas as pd

from lalpha_keras.datasets import ring
from lalpha_keras.metrics.catalog import Modes
from lalpha_keras.reports import statistics
from lalpha_keras.reports.groups import Group, Section

MODES = Modes().name  # The score of the (α_D, α_G)-GAN paper's tables, and of its rates.


class Measure(NamedTuple):
    """A score at each run's best or last epoch, or whether a run on the ring succeeded."""

    kind: Literal["best", "last", "success", "failure"]
    metric: str

    @property
    def is_rate(self) -> bool:
        """Whether each run gives 100 or 0, so that the mean is a percentage."""
        return self.kind in ("success", "failure")

    @property
    def key(self) -> str:
        """Its name in file names and among the published figures."""
        return self.kind if self.is_rate else f"{self.kind}_{self.metric}"

    def direction(self, section: Section) -> int:
        """Return 1 if higher is better, -1 if lower is, and else 0."""
        return -1 if self.kind == "failure" else section.example.direction(self.metric)

    def title(self, section: Section) -> str:
        """Return its name for people."""
        unit = "%" if self.is_rate else section.score_name(self.metric)
        return f"{self.kind.capitalize()} {unit}"

    def by_seed(self, group: Group) -> pd.Series:
        """Return the finished runs' values. In a rate, a collapsed run counts as a failure."""
        values = {
            run.seed: run.best(self.metric)[0] if self.kind == "best" else run.last(self.metric)
            for run in group.having("finished")
        }
        if not self.is_rate:
            return pd.Series(values, dtype=float).dropna()
        modes = pd.Series(values | {x.seed: 0 for x in group.having("collapsed")}, dtype=float)
        return 100.0 * (modes.dropna() == (len(ring.MEANS) if self.kind == "success" else 0))

    def estimate(self, group: Group) -> statistics.Estimate:
        """Return the mean over seeds, with its interval."""
        return (statistics.percentage if self.is_rate else statistics.mean)(self.by_seed(group))


def rates(section: Section) -> list[Measure]:
    """Return the success and failure rates, which only the ring has."""
    is_ring = section.example.shape[1:] == (2,) and MODES in section.example.protocols
    return [Measure("success", MODES), Measure("failure", MODES)] if is_ring else []


def ranks_by_best(section: Section) -> bool:
    """Say whether the best epoch counts. The papers take modes at the last epoch only."""
    return section.metric != MODES and bool(section.direction)


def ranking(section: Section) -> list[Measure]:
    """Return what settings are compared by."""
    best = [Measure("best", section.metric)] * ranks_by_best(section)
    return [*rates(section)[:1], *best, Measure("last", section.metric)]


def charted(section: Section) -> list[Measure]:
    """Return what the grids and the plots against a setting show."""
    usual = [Measure("last", x) for x in (MODES, "fid") if x in section.example.protocols]
    return list(dict.fromkeys([*rates(section), *ranking(section), *usual]))
