"""Declare a setting once: its flag, default, check, help text and saved form follow."""

import dataclasses
import enum
import functools
import math
import os
import shlex
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from lalpha_keras import parts
from lalpha_keras.errors import require


class Check(NamedTuple):
    """Which values a setting accepts, as a test and in words."""

    accepts: Callable[[Any], bool]
    expected: str


ANY = Check(lambda value: value != "", "non-empty")
POSITIVE = Check(lambda value: 0 < value < math.inf, "a finite number above 0")
NOT_NEGATIVE = Check(lambda value: 0 <= value < math.inf, "a finite number, at least 0")
FRACTION = Check(lambda value: 0 <= value <= 1, "from 0 to 1")
DECAY = Check(lambda value: 0 <= value < 1, "at least 0 and below 1")


def between(low: int, high: int) -> Check:
    """Accept whole numbers in a range."""
    return Check(lambda value: low <= value <= high, f"from {low} to {high:,}")


def one_of(*names: str) -> Check:
    """Accept these names."""
    return Check(lambda value: value in names, f"one of {', '.join(names)}")


def among(catalog: parts.Catalog[Any]) -> Check:
    """Accept a part of this kind, built in or a user's own."""
    return Check(catalog.accepts, catalog.expected)


def some_of(*names: str) -> Check:
    """Accept these names, joined by commas."""
    expected = f"some of {', '.join(names)}, joined by commas"
    return Check(lambda value: set(value.split(",")) <= set(names), expected)


SEED = between(0, 2**31 - 1)


class Bearing(enum.Flag):
    """What a setting bears on. From this follows when two runs count as the same.

    Attributes:
        TRAINING: A resumed run must keep it, and a report keeps its values apart.
        SCORING: A resumed run must keep it. A report goes by the scores' protocols instead.
        LENGTH: A resumed run may change it. A report keeps its values apart.
        SOURCE: It names a file, which may move. Only a sweep tells trials apart by it.
        NOTHING: It changes no result, or only through the data, whose fingerprint tells.
    """

    TRAINING, SCORING, LENGTH, SOURCE, NOTHING = 1, 2, 4, 8, 0


def setting(
    group: str, default: Any, text: str, check: Check = ANY, bearing: Bearing = Bearing.TRAINING
) -> Any:
    """Return a dataclass field.

    Args:
        group: Its heading in `--help`.
        default: None if it follows from other settings, and MISSING if it must be given.
        text: Its help text.
        check: Which values it accepts.
        bearing: What it bears on, if it is a setting of a run.
    """
    metadata = {"group": group, "help": text, "check": check, "bearing": bearing}
    return dataclasses.field(default=default, metadata=metadata)


def like(declared: type, name: str, text: str | None = None) -> Any:
    """Return an optional field with another dataclass's check, and by default its help text."""
    known = {field.name: field.metadata for field in dataclasses.fields(declared)}[name]
    return setting(known["group"], None, text or known["help"], known["check"])


@functools.cache
def value_type(field: dataclasses.Field[Any]) -> type:
    """Return bool, int, float or str; or tuple, for the texts of a flag that can be repeated."""
    if typing.get_origin(field.type) is tuple:
        return tuple
    return typing.cast(type, (typing.get_args(field.type) or [field.type])[0])


def shown(value: Any) -> str:
    """Return a setting's value for people."""
    if value is None:
        return "default"
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_flag(name: str, value: Any) -> str:
    """Return a setting as it is typed on the command line or in a flag file."""
    if isinstance(value, bool):
        return f"--{'' if value else 'no'}{name}"
    return f"--{name}={shlex.quote(str(value))}"


@dataclasses.dataclass(frozen=True)
class Declared:
    """A dataclass of `setting` fields, which checks them."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, check = getattr(self, field.name), field.metadata["check"]
            if value is not None or field.default is not None:
                value = _typed(field.name, value, value_type(field))
                require(check.accepts(value), field.name, value, check.expected)
                object.__setattr__(self, field.name, value)


def _typed(name: str, value: Any, kind: type) -> Any:
    """Return a value as its flag would give it, or refuse what only looks like one."""
    value = value.tolist() if hasattr(value, "tolist") else parts.as_text(value)  # NumPy's.
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if kind is str and isinstance(value, list | tuple):
        value = ("x" if name == "image_size" else ",").join(str(parts.as_text(x)) for x in value)
    fits, expected = {
        bool: (value in (False, True), "True or False"),
        int: (is_number and value % 1 == 0, "a whole number"),
        float: (is_number, "a number"),
        str: (is_number or isinstance(value, str | os.PathLike), "text"),
        tuple: (isinstance(value, list | tuple), "a list of texts"),
    }[kind]
    require(fits, name, value, expected)
    return value if isinstance(value, parts.Carried) else kind(value)
