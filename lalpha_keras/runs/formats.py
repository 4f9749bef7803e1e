"""The stored forms of a run's settings, and the one place that upgrades older ones."""

import dataclasses
import shlex
from typing import Any

from lalpha_keras.declare import as_flag, value_type
from lalpha_keras.runs.settings import Settings
from lalpha_keras.runs.summary import Summary

VERSION = 2
_HEADING = "# As a --flagfile this resumes the run in its folder, or with --out_dir repeats it."
IF_UNSTATED = {"gen_optimizer": "adam"}  # What a run of any format did if it does not say.
CONVENTIONS = "standardise", "distinct"  # Left unset, these stay as a run began with them.
# What format 1 did before these were settings.
_IN_FORMAT_1 = {
    "average": 0.0,
    "gp_type": "r1",
    "gp_every": 1,
    **dict.fromkeys(CONVENTIONS, False),
}
_UNSTATED = Settings().saved_form() | IF_UNSTATED


def upgrade(summary: Summary) -> Summary:
    """Return a summary of any format so far in the current one."""
    implied = _IN_FORMAT_1 if summary["format_version"] == 1 else {}
    settings = _UNSTATED | implied | summary["settings"]
    return {"code": {}} | summary | {"settings": settings, "format_version": VERSION}


def flag_file(settings: Settings) -> str:
    """Return the text of `config.flags`. It names no folder, as the folder may be moved."""
    lines, group = [_HEADING], None
    for field in dataclasses.fields(settings):
        if field.metadata["group"] != group:
            group = field.metadata["group"]
            lines += ["", f"# {group}"]
        if (value := getattr(settings, field.name)) is not None and field.name != "out_dir":
            lines.append(as_flag(field.name, value))
    return "\n".join(lines) + "\n"


def is_flag_file(text: str) -> bool:
    """Say whether a run wrote this flag file."""
    return text.startswith((_HEADING, "# Losses\n--gan_type="))


def from_flag_file(text: str) -> Summary:
    """Return as much of a summary as `config.flags` tells."""
    kinds = {field.name: value_type(field) for field in dataclasses.fields(Settings)}
    values: dict[str, Any] = {}
    for word in shlex.split(text, comments=True):
        name, has_value, value = word.removeprefix("--").partition("=")
        if has_value:
            values[name] = kinds[name](value)
        else:
            values[name if name in kinds else name.removeprefix("no")] = name in kinds
    settings = {name: x for name, x in Settings(**values).saved_form().items() if name in values}
    return upgrade({"format_version": VERSION if "distinct" in values else 1, "settings": settings})
