"""Play a league: every entrant in the heats, and the best few in the finals."""

import itertools
import logging
from collections.abc import Callable, Sequence

import pandas as pd

from lalpha_keras import files, sweeps
from lalpha_keras.errors import require
from lalpha_keras.league import standings
from lalpha_keras.league.standings import Outcome
from lalpha_keras.league.tasks import Entrant, Task
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.summary import ENDED
from lalpha_keras.sweeps.grid import folder_for_runs
from lalpha_keras.sweeps.sweep import check_data

_logger = logging.getLogger(__name__)


class Unfinished(Exception):
    """Some trials have not ended, so nothing can be decided. `counts` has their statuses."""

    def __init__(self, counts: dict[str, int]) -> None:
        super().__init__(f"Not every trial has ended: {counts}.")
        self.counts = counts


def play(
    entrants: Sequence[Entrant],
    heats: Sequence[Task],
    finals: Sequence[Task],
    root: files.PathLike,
    executor: sweeps.Local | sweeps.Slurm | None = None,
    finalists: int = 4,
) -> list[Outcome]:
    """Train what is not done yet, and return each task's outcome.

    Args:
        entrants: The first is the baseline, which always goes on to the finals.
        heats: The tasks that every entrant plays.
        finals: The tasks that the best play, by their mean merit in the heats.
        root: The league's folder.
        executor: Where trials run.
        finalists: How many play the finals, with the baseline.
    """
    _require_distinct("The entrants", [x.name for x in entrants])
    _require_distinct("The tasks", [x.name for x in (*heats, *finals)])
    folder, reuse = folder_for_runs(root), Reuse()
    for task in finals:  # So that a slip in one shows now, and not after the heats.
        check_data(task.search(entrants[0], folder, reuse), reuse)

    def train(
        stage: str,
        pairs: list[tuple[Task, Entrant]],
        plan: Callable[[Task, Entrant], list[sweeps.Trial]],
    ) -> pd.DataFrame:
        _logger.info(f"{stage}: {', '.join(dict.fromkeys(task.name for task, _ in pairs))}.")
        planned = [(*pair, trial) for pair in pairs for trial in plan(*pair)]
        counts = sweeps.run([trial for *_, trial in planned], executor, reuse)
        if counts.keys() - ENDED:
            raise Unfinished(counts)
        return pd.DataFrame(itertools.starmap(standings.record, planned))

    def round_of(tasks: Sequence[Task], players: Sequence[Entrant]) -> list[Outcome]:
        if not (pairs := list(itertools.product(tasks, players))):
            return []
        search = train("Searching", pairs, lambda task, x: task.search(x, folder, reuse))
        best = standings.best_choices(search)
        final = train(
            "Fresh seeds",
            pairs,
            lambda task, x: task.finals(x, dict(best[task.name, x.name]), folder, reuse),
        )
        return [
            Outcome(x, search[search.task == x.name], final[final.task == x.name]) for x in tasks
        ]

    outcomes = round_of(heats, entrants)
    if outcomes:
        ahead = standings.overall(outcomes).drop(entrants[0].name).index[: finalists - 1]
        entrants = [entrants[0], *(x for x in entrants if x.name in ahead)]
    return outcomes + round_of(finals, entrants)


def _require_distinct(what: str, names: list[str]) -> None:
    """Refuse names that would share a folder, also where case is ignored."""
    is_valid = names and len({x.casefold() for x in names}) == len(names)
    require(is_valid, what, names, "at least one, each with a name of its own")
