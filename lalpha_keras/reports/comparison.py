"""Compare each setting with a baseline, seed by seed."""

import math
import re
from pathlib import PurePath
from typing import Any

from lalpha_keras.errors import InputError
from lalpha_keras.reports import measures, names, overview, statistics, tables
from lalpha_keras.reports.formats import Column, Row, Table
from lalpha_keras.reports.groups import Group, Section, differing, split
from lalpha_keras.reports.measures import Measure
from lalpha_keras.runs.settings import Settings
from lalpha_keras.texts import printable

_USUAL = "gan_type=alpha,alpha_d=1,alpha_g=1,relativistic=false"
_NOTE = (
    "A difference is the setting's mean minus the baseline's, over the seeds that both completed; "
    "so it does not show collapses, except in the success rate. p is from the paired t test, or "
    "from the exact sign test for rates and for differences that are all equal. With fewer than "
    "two pairs, all seeds count, by Welch's test. Among many comparisons some look real by chance: "
    "the verdict is at 5% on Holm's p, which allows for {family} but not for others you have "
    "tried. The intervals are not so adjusted. Unclear means within the noise, not equal: few "
    "seeds show only large differences."
)
_UNCLEAR, _TOO_FEW = "unclear", "too few pairs"
_CONCLUSIONS = {
    _UNCLEAR: "the difference between {base} and {others} is within the noise of their seeds",
    _TOO_FEW: "there are too few seeds to tell {others} from {base}: any difference may be noise",
    "better": "{base} is behind {others} by more than the noise of their seeds",
    "worse": "{base} is ahead of {others} by more than the noise of their seeds",
    "different": "{base} differs from {others} by more than the noise of their seeds",
}


def baselines(sections: list[Section], choice: str | None) -> list[Group]:
    """Return the groups that `baseline` names, by default the (1, 1)-GANs."""
    groups = [group for section in sections for group in section.groups]
    found = [group for group in groups if choice == group.label]
    found = found or [group for group in groups if _matches(group, choice or _USUAL)]
    if choice and not found:
        some = "; ".join(printable(group.label) for group in groups[:4])
        raise InputError(
            f"`baseline={choice!r}` matches no run. Give settings as NAME=VALUE,NAME=VALUE, a "
            f"folder under `runs`, or a row's name, such as: {some}."
        )
    return found


def table(section: Section, chosen: list[Group]) -> Table:
    """Return each other group's differences from the baseline that is most like it.

    If that would compare nothing, the best group is the baseline.
    """
    bases = [group for group in section.groups if group in chosen]
    if is_leader := len(bases) in (0, len(section.groups)):
        bases = overview.leaders(section)[:1]
    rows: list[list[Any]] = []
    gains = []
    for group in (x for x in section.groups if bases and x not in bases):
        base = min(bases, key=lambda x: len(differing([x.settings, group.settings])))
        for measure in measures.ranking(section):
            pairs, gap, p = _difference(measure, group, base)
            rows.append([group.label, base.label, measure.title(section), pairs, *gap, p])
            gains.append((gap.value, measure.direction(section)))
    found = [row[-1] for row in rows]
    count = sum(not math.isnan(p) for p in found)
    # A baseline that was chosen for its scores could have been any of the settings.
    unseen = count * (len(section.groups) - 2) // 2 * is_leader
    adjusted = statistics.holm(found + [1.0] * unseen)[: len(rows)]
    for row, p, gain in zip(rows, adjusted, gains, strict=True):
        row += p, verdict(p, *gain)
    columns = [Column(title, "text") for title in ("Setting", "Baseline", "Measure")]
    columns += [Column("Pairs", "count"), Column("Difference"), tables.interval()]
    columns += [Column("p", "small"), Column("Holm's p", "small"), Column("Verdict", "text")]
    family = "every pair of settings" if is_leader else f"the {count} in this table"
    title = "Against the best setting" if is_leader else "Against the baseline"
    return Table(
        "comparison", title, columns, [Row(x) for x in rows], [_NOTE.format(family=family)]
    )


def conclusions(compared: Table) -> list[str]:
    """Return in sentences what `table` says of its first measure."""
    rows = [row.cells for row in compared.rows if row.cells[2] == compared.rows[0].cells[2]]
    sentences = []
    for alike in split(rows, lambda cells: (cells[1], cells[-1])):
        _, base, measure, *_, found = alike[0]
        others = "each of " * bool(alike[1:]) + ", ".join(f"“{cells[0]}”" for cells in alike)
        text = _CONCLUSIONS[found].format(base=f"“{base}”", others=others)
        if found == _UNCLEAR and any(cells[-3] < 1 - statistics.LEVEL for cells in alike):
            text += ", given the number of comparisons"
        sentences.append(f"By the {measure[0].lower()}{measure[1:]}, {text}.")
    return sentences


def _difference(
    measure: Measure, group: Group, base: Group
) -> tuple[int, statistics.Estimate, float]:
    """Return the number of pairs, the difference and its p-value."""
    ours, theirs = measure.by_seed(group), measure.by_seed(base)
    if measure.is_rate:  # A t interval would not agree with the exact test.
        gaps = (ours - theirs).dropna()
        return len(gaps), statistics.Estimate(gaps.mean()), statistics.sign_test(gaps)
    return statistics.difference(ours, theirs)


def verdict(p: float, gap: float, direction: int) -> str:
    """Say in a word or three what a difference with this p-value amounts to."""
    if math.isnan(p):
        return _TOO_FEW
    if p >= 1 - statistics.LEVEL:
        return _UNCLEAR
    return "different" if not direction else "better" if gap * direction > 0 else "worse"


def _matches(group: Group, choice: str) -> bool:
    if choice in (names.usual(group.settings), names.system(group.settings)):
        return True
    folders = [PurePath(run.name) for run in group.runs]
    if PurePath(choice) in folders or all(x.is_relative_to(choice) for x in folders):
        return True
    # A value may hold commas itself, as a loss's arguments do.
    between = rf",\s*(?=(?:{'|'.join(vars(Settings()))})=)"
    terms = (term.partition("=") for term in re.split(between, choice))
    return all(_equals(group.settings.get(name), text) for name, _, text in terms)


def _equals(value: Any, text: str) -> bool:
    try:
        return float(text) == value
    except ValueError:
        spelled = text.lower() if isinstance(value, bool) else text
        return value is not None and spelled == names.shown(value)
