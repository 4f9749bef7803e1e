"""The axes of a sweep, found from the settings that its runs differ in."""

from typing import Any, NamedTuple

from lalpha_keras.reports import names
from lalpha_keras.reports.groups import Group, Section, differing, order, split
from lalpha_keras.runs.settings import LOSS_SETTINGS

type Level = tuple[Any, ...]


class Factor(NamedTuple):
    """A varied setting, or several that vary together, such as the two learning rates."""

    settings: tuple[str, ...]

    @property
    def title(self) -> str:
        """Its name for people."""
        return ", ".join(self.settings)

    def level(self, group: Group) -> Level:
        """Return a group's values of these settings."""
        return tuple(map(group.settings.get, self.settings))

    def levels(self, groups: list[Group]) -> list[Level]:
        """Return the groups' distinct values, in order."""
        return sorted(set(map(self.level, groups)), key=order)

    def applies(self, group: Group) -> bool:
        """Say whether the group's losses read it: LSGAN has no place on an axis of α."""
        return any(x not in LOSS_SETTINGS or group.settings[x] is not None for x in self.settings)


def shown(level: Level) -> str:
    """Return a level for people: one value if its settings all have the same."""
    return ", ".join(map(names.shown, level if len(set(level)) > 1 else level[:1]))


def find(section: Section) -> list[Factor]:
    """Return the factors, with those that have the most levels first."""

    def pattern(name: str) -> tuple[int, ...]:
        values = [group.settings.get(name) for group in section.groups]
        return tuple(map(values.index, values))

    def leader(name: str) -> str:
        # The objective is no axis of its own where each family has just one.
        families = pattern("gan_type")
        is_implied = len(set(zip(pattern(name), families, strict=True))) == len(set(families))
        return "gan_type" if is_implied and name in ("non_saturating", "l1") else name

    parts = split(section.varied, lambda name: pattern(leader(name)))
    factors = [Factor(tuple(together)) for together in parts]
    return sorted(factors, key=lambda factor: -len(factor.levels(section.groups)))


def slices(section: Section, *along: Factor) -> dict[str, list[Group]]:
    """Return, by name, the sets of groups that differ in each of these factors and no other."""
    free = {name for factor in along for name in factor.settings}
    others = [name for name in section.varied if name not in free]
    groups = [group for group in section.groups if all(x.applies(group) for x in along)]
    parts = split(groups, lambda group: tuple(map(group.settings.get, others)))
    parts = [part for part in parts if all(len(x.levels(part)) > 1 for x in along)]
    # Name a slice by whatever sets it apart from any group that has a place on these axes.
    telling = [x for x in differing([group.settings for group in groups]) if x not in free]
    describe = names.listed if free & names.IN_SYSTEM else names.label
    return {describe(part[0].settings, telling): part for part in parts}
