"""The papers' figures for a setting, and how the setting departs from their setup."""

import functools
import math
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from lalpha_keras.reports import names, reading
from lalpha_keras.reports.groups import Group, split
from lalpha_keras.runs.settings import LOSS_SETTINGS, Settings

# The length and the data's shape are compared instead; the papers' own draw of data is unknown.
_COMPARED_APART = {
    *("n_epochs", "steps_per_epoch", "eval_every"),
    *("image_size", "channels", "data_seed", "standardise"),
}


class Published(NamedTuple):
    """One published row. With no `differences`, its setup is ours."""

    source: str
    figures: dict[str, float]
    differences: list[str]
    caveat: str


def find(groups: list[Group], metric: str) -> dict[Group, list[Published]]:
    """Return each group's published rows. A row goes only to the groups nearest to its setup."""

    def nearest(pairs: list[tuple[Group, Published]]) -> list[tuple[Group, Published]]:
        fewest = min((len(row.differences) for _, row in pairs), default=0)
        return [pair for pair in pairs if len(pair[1].differences) == fewest]

    pairs = [(group, row) for group in groups for row in _with_same_losses(group, metric)]
    rivals = split(pairs, lambda x: (names.system(x[0].settings), x[1].source))
    pairs = [pair for some in rivals for pair in nearest(some)]
    return {x: [row for _, row in nearest([y for y in pairs if y[0] is x])] for x in groups}


def credits() -> list[str]:
    """Return the papers' authors and titles."""
    return [f"[{key}] {paper['credit']}" for key, paper in _book()["papers"].items()]


def _with_same_losses(group: Group, metric: str) -> list[Published]:
    system, example, rows = names.system(group.settings), group.runs[0], []
    for table in _book()["tables"]:
        paper, data = _book()["papers"][table["paper"]], _book()["data"][table["data"]]
        is_alike = example.dataset in data["names"] and metric == paper["metric"]
        if is_alike and metric in example.protocols and system in table["rows"]:
            figures = dict(zip(table["figures"], table["rows"][system], strict=True))
            differences = _differences(group, paper, data, table["settings"])
            source = f"[{table['paper']}] {table['place']}"
            rows.append(Published(source, figures, differences, paper["caveat"]))
    return rows


@functools.cache
def _book() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))


def _differences(
    group: Group, paper: dict[str, Any], data: dict[str, Any], chosen: dict[str, Any]
) -> list[str]:
    # What is not stated defaults to the setup of the paper that the networks come from.
    settings = Settings(dataset=data["names"][0], gp=True, **chosen).resolved()
    theirs, ours = reading.shared_by_seeds(settings), group.settings
    example, a_pass = group.runs[0], math.ceil(data["shape"][0] / theirs["batch_size"])
    pairs = {
        "data": ("×".join(map(str, example.shape)), "×".join(map(str, data["shape"]))),
        "steps": (group.steps_per_epoch * ours["n_epochs"], a_pass * theirs["n_epochs"]),
    }
    if paper["scores_every_epoch"]:
        scored = math.ceil(ours["n_epochs"] / ours["eval_every"])
        pairs["epochs"] = ours["n_epochs"], theirs["n_epochs"]
        if scored != ours["n_epochs"]:
            pairs["scored epochs"] = scored, theirs["n_epochs"]
    elif pairs["steps"][0] != pairs["steps"][1]:  # Else the same steps are merely regrouped.
        pairs["epochs"] = ours["n_epochs"], theirs["n_epochs"]
    for kind, count in paper["samples"].items():
        pairs[f"{kind} samples"] = example.protocols[paper["metric"]].get(kind), count
    for name, value in ours.items():
        is_loss = name in LOSS_SETTINGS and (not name.startswith("gp_") or value is None)
        if not is_loss and name not in _COMPARED_APART:
            pairs[name] = value, theirs.get(name)
    if ours["latent_size"] is not None or theirs["latent_size"] is None:
        pairs["latent_size"] = ours["latent_size"] or data["latent_size"], data["latent_size"]
    return [
        f"{name} {_shown(a)} here, {_shown(b)} there" for name, (a, b) in pairs.items() if a != b
    ]


def _shown(value: Any) -> str:
    return f"{value:,}" if type(value) is int else names.shown(value)
