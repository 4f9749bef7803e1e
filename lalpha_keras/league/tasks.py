"""Who takes part, in what, and the trials that this makes."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lalpha_keras.errors import InputError, require
from lalpha_keras.runs.folder import AnotherRunError
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import LOSS_SETTINGS, Settings
from lalpha_keras.sweeps.grid import Axis, Trial, plan

_OF_PENALTIES = {"gp", "gp_coef", "gp_every"}
_OF_ENTRANTS = LOSS_SETTINGS - _OF_PENALTIES
_RATES = {"gen_lr", "dis_lr"}
_SEARCHABLE = _RATES | _OF_PENALTIES | {"beta_1", "beta_2", "epsilon", "clip_norm", "average"}


@dataclasses.dataclass(frozen=True)
class Entrant:
    """A pair of losses, with its kind of penalty. Its settings may choose nothing else."""

    name: str
    settings: Settings

    def __post_init__(self) -> None:
        if others := _given(self.settings).keys() - _OF_ENTRANTS:
            raise InputError(
                f"The entrant {self.name} sets `{min(others)}`, which is for a task to set, so "
                "that it is the same for all."
            )


@dataclasses.dataclass(frozen=True)
class Task:
    """Data, networks and a number of steps. The first of its scores counts, at the last epoch.

    Attributes:
        name: Its folder within the league's.
        settings: What the entrants share.
        axes: What is searched, as in a sweep. The first axis is the learning rate.
        search_seeds: The seeds of the search.
        seeds: The seeds that give the final figures.
    """

    name: str
    settings: Settings
    axes: Sequence[Axis]
    search_seeds: Sequence[int]
    seeds: Sequence[int]

    def __post_init__(self) -> None:
        name, first = f"The `axes` of {self.name}", list(self.axes[0][0]) if self.axes else []
        require(
            first and set(first) <= _RATES, name, first, "first a search over the learning rate"
        )
        expected = f"of {', '.join(sorted(_SEARCHABLE))}, so that all have the same networks"
        require(set(self.searched) <= _SEARCHABLE, name, self.searched, expected)
        limit, expected = self.settings.max_minutes, "left out, so that all take the same steps"
        require(not limit, f"The `max_minutes` of {self.name}", limit, expected)
        if chosen := _given(self.settings).keys() & _OF_ENTRANTS:
            raise InputError(
                f"The task {self.name} sets `{min(chosen)}`, which is for an entrant to set."
            )
        if shared := set(self.seeds) & set(self.search_seeds):
            raise InputError(
                f"Seed {min(shared)} serves the search of {self.name}, so it would flatter the "
                "final figures. Choose other `seeds`."
            )

    @property
    def searched(self) -> list[str]:
        """The names of the settings that are searched."""
        return [name for axis in self.axes for name in axis[0]]

    def search(self, entrant: Entrant, root: Path, reuse: Reuse) -> list[Trial]:
        """Return the trials of an entrant's search."""
        return self._plan(entrant, self.axes, self.search_seeds, root, reuse)

    def finals(
        self, entrant: Entrant, best: dict[str, Any], root: Path, reuse: Reuse
    ) -> list[Trial]:
        """Return the trials of an entrant's best setting, on fresh seeds."""
        return self._plan(entrant, [[best]], self.seeds, root, reuse)

    def _plan(
        self, entrant: Entrant, axes: Sequence[Axis], seeds: Sequence[int], root: Path, reuse: Reuse
    ) -> list[Trial]:
        settings = dataclasses.replace(self.settings, **_given(entrant.settings))
        if settings.gp is False:
            settings = dataclasses.replace(settings, gp_type=None)
        trials = plan(settings, axes, seeds, root / self.name / entrant.name, reuse)
        for trial in trials:
            _require_same_length(trial)
        return [trial._replace(root=root) for trial in trials]


def _require_same_length(trial: Trial) -> None:
    """Refuse a run that a sweep would keep, but that no new entrant's run would be like."""
    if stored := trial.folder.stored():
        asked, decay = trial.settings, stored["settings"]["lr_decay_steps"]
        if stored["epochs"] > asked.n_epochs or (decay or 0) != (asked.lr_decay_steps or 0):
            fault = f"it has done {stored['epochs']} epochs, with lr_decay_steps {decay or 0}"
            raise AnotherRunError(trial.folder, [fault])


def _given(settings: Settings) -> dict[str, Any]:
    usual = vars(Settings())
    return {name: x for name, x in vars(settings).items() if x != usual[name]}
