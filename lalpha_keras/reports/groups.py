"""Sort runs into groups that may be averaged, and groups into sections that may be compared."""

import dataclasses
import json
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.errors import require
from lalpha_keras.metrics import catalog
from lalpha_keras.reports import names
from lalpha_keras.reports.names import Values
from lalpha_keras.reports.reading import Problem, Run
from lalpha_keras.runs import defaults
from lalpha_keras.runs.settings import LOSS_SETTINGS
from lalpha_keras.runs.summary import STATUSES


@dataclasses.dataclass(frozen=True, eq=False)
class Group:
    """The runs of one setting: they differ in their seeds alone."""

    label: str
    settings: Values
    runs: list[Run]

    def having(self, *statuses: str) -> list[Run]:
        """Return the runs with one of these statuses."""
        return [run for run in self.runs if run.status in statuses]

    @property
    def shown(self) -> list[Run]:
        """The runs that pictures show: the finished ones, or if there are none, the others."""
        return self.having("finished") or self.runs

    @property
    def steps_per_epoch(self) -> int:
        """The number of updates in an epoch."""
        return defaults.epoch_steps(self.settings, self.runs[0].shape[0])


@dataclasses.dataclass(frozen=True, eq=False)
class Section:
    """Groups with the same data and score protocols. `metric` is the score that ranks them."""

    title: str
    groups: list[Group]
    varied: list[str]
    metric: str

    @property
    def example(self) -> Run:
        """Any run, for its data and protocols."""
        return self.groups[0].runs[0]

    @property
    def is_users(self) -> bool:
        """Whether the data is a user's own, rather than one of the papers' sets."""
        return self.example.dataset not in BUILT_IN

    @property
    def direction(self) -> int:
        """Which way `metric` is better; see `Run.direction`."""
        return self.example.direction(self.metric)

    def score_name(self, metric: str) -> str:
        """Return a score's name, with the feature network if it is a Fréchet distance."""
        return catalog.label(metric, self.example.protocols[metric])


def split[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """Return the items with equal keys together, in the order of their first appearance."""
    parts: dict[Hashable, list[Item]] = {}
    for item in items:
        parts.setdefault(key(item), []).append(item)
    return list(parts.values())


def differing(settings: list[Values]) -> list[str]:
    """Return the names of the settings that are not the same in all."""
    every = dict.fromkeys(name for values in settings for name in values)
    found = {name: {values.get(name) for values in settings} for name in every}
    # A loss's None means unread, which follows from another setting that differs.
    for name in LOSS_SETTINGS - {"d_loss", "g_loss"}:
        found.get(name, set()).discard(None)
    return [name for name, values in found.items() if len(values) > 1]


def order(values: Iterable[Any]) -> list[tuple[bool, bool, Any]]:
    """Return a key that sorts settings' values, with None last."""
    return [(x is None, isinstance(x, str), x if x is not None else 0) for x in values]


def sections_of(runs: list[Run], metric: str | None, problems: list[Problem]) -> list[Section]:
    """Return the sections, and add to `problems` the runs that repeat another."""
    ranking = dict.fromkeys(x for run in runs for x in run.protocols if run.direction(x))
    expected = f"a score of these runs that has a better direction ({', '.join(ranking)})"
    require(metric is None or metric in ranking, "metric", metric, expected)

    parts = split(runs, lambda x: (x.fingerprint, json.dumps(x.protocols, sort_keys=True)))
    parts = [some for part in parts for some in _by_labels(part)]
    titles = [Path(part[0].dataset).name or part[0].dataset for part in parts]
    found = []
    for index, (title, part) in enumerate(zip(titles, parts, strict=True)):
        if titles.count(title) > 1:
            title += f" ({titles[: index + 1].count(title)})"
        _mark_edited_code(part)
        alike = split(part, lambda run: frozenset(run.settings.items()))
        varied = differing([runs[0].settings for runs in alike])
        groups = [
            Group(names.label(runs[0].settings, varied), runs[0].settings, _once(runs, problems))
            for runs in alike
        ]
        groups.sort(key=lambda group: order(map(group.settings.get, varied)))
        scores = sorted(part[0].protocols, key=lambda x: (x != metric, not part[0].direction(x)))
        found.append(Section(title, groups, varied, scores[0]))
    return found


def _by_labels(runs: list[Run]) -> list[list[Run]]:
    """Part runs with other labels. Those that read none compare with any, so join the first."""
    first = next((run.labels for run in runs if run.labels), "")
    return split(runs, lambda run: run.labels or first)


def _mark_edited_code(runs: list[Run]) -> None:
    """Give runs a setting, `code`, if they name the same code and it was edited between them."""
    for alike in split(runs, lambda x: tuple(y for y in x.settings.values() if ":" in str(y))):
        if len({run.code for run in alike} - {""}) > 1:
            for run in alike:
                run.settings["code"] = run.code


def _once(runs: list[Run], problems: list[Problem]) -> list[Run]:
    """Keep one run of each seed, the furthest along: a copy is not further evidence."""
    kept = []
    for copies in split(runs, lambda run: run.seed):
        first, *others = sorted(copies, key=lambda x: (min(STATUSES.index(x.status), 2), -x.epochs))
        kept.append(first)
        problems += [Problem(x.name, f"It repeats {first.name}, seed and all.") for x in others]
    return sorted(kept, key=lambda run: run.seed)
