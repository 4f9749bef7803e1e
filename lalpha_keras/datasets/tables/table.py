"""A table's columns, whatever file they came from."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

from lalpha_keras.datasets import wording
from lalpha_keras.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa


@dataclasses.dataclass(frozen=True)
class Table:
    """Columns of numbers or of text.

    Attributes:
        source: The file.
        names: Each column's name; None in a table without a header.
        columns: Their values.
        cell: Takes the indices of a row and a column, and returns where that row is in the
            file and the cell's text.
        notes: What to tell the user.
    """

    source: object
    names: list[str | None]
    columns: list[pa.ChunkedArray]
    cell: Callable[[int, int], tuple[str, str]]
    notes: list[str]

    def name(self, place: int) -> str:
        """Return what a user calls a column: its name, or else its number."""
        return self.names[place] or str(place + 1)

    def find(self, argument: str, name: str) -> int:
        """Return the place of the column with this name, in any case, or with this number."""
        for spelled in str, str.casefold:
            names = [spelled(x or "") for x in self.names]
            if name and spelled(name) in names:
                return names.index(spelled(name))
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        known = wording.some(list(map(self.name, range(len(self.names)))), 12)
        raise InputError(
            f"`{argument}` names {name!r}, but the columns of {self.source} are {known}."
        )

    def refusal(self, row: int, place: int, expected: str) -> InputError:
        """Return the refusal of a cell."""
        line, text = self.cell(row, place)
        name = f" ({self.names[place]})" if self.names[place] else ""
        return InputError(
            f"{self.source}, {line}, column {place + 1}{name}: found {text[:40]!r}; "
            f"expected {expected}."
        )
