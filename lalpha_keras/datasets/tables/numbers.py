"""Read a table's numbers, with decimal points or decimal commas."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lalpha_keras.datasets.tables.delimited import NUMBER
from lalpha_keras.datasets.tables.table import Table
from lalpha_keras.errors import InputError

_MAYBE_THOUSANDS = r"^[-+−]?[1-9]\d{0,2},\d{3}$"
_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum|mean):?\s*")
_LARGEST = float(np.finfo(np.float32).max)
_EXPECTED = "a finite number, with no unit or separator of thousands. `columns` leaves columns out"


def parse(column: pa.ChunkedArray) -> np.ndarray:
    """Return a column's values, with NaN for every cell that is not a number."""
    if not pa.types.is_string(column.type):
        return to_numpy(column.cast(pa.float64(), safe=False))
    try:
        column[:100].cast(pa.float64())  # Arrow is slow to fail on a whole column.
        return to_numpy(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        text = pc.utf8_trim_whitespace(column)
        is_number = pc.match_substring_regex(text, f"^(?:{NUMBER.pattern})$")
        plain = pc.replace_substring(pc.replace_substring(text, ",", "."), "−", "-")
        values = np.full(len(column), np.nan)
        values[to_numpy(is_number.cast(pa.uint8())) > 0] = to_numpy(
            plain.filter(is_number).cast(pa.float64())
        )
        return values


def to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    """Return a column of numbers, with NaN for nulls. Arrow's own method would import pandas."""
    if not len(column):
        return np.empty(0)
    if column.null_count:
        return column.to_numpy()
    return np.from_dlpack(column.combine_chunks())


def are_whole(values: np.ndarray) -> bool:
    """Say whether floats are all exact integers."""
    return bool((np.abs(values) < 2**53).all() and not (values % 1).any())


def matrix(table: Table, places: list[int]) -> tuple[np.ndarray, list[str]]:
    """Return these columns side by side, and notes. Refuse a cell that is not a number."""
    values = np.empty((len(places), len(table.columns[0])))
    for column, place in zip(values, places, strict=True):
        column[:] = parse(table.columns[place])
        if not -_LARGEST <= column.min() <= column.max() <= _LARGEST:
            raise table.refusal(int(np.argmin(np.abs(column) <= _LARGEST)), place, _EXPECTED)
    return values.T, _decimal_marks(table, places)


def require_no_totals(table: Table, values: np.ndarray) -> None:
    """Refuse a last row that sums the others, or that a cell of its own calls their total."""
    last, sums = values[-1], values[:-1].sum(axis=0)
    adds_up = len(values) > 4 and np.count_nonzero(last) > 1 and np.allclose(last, sums, 1e-4, 0)
    texts = (column for column in table.columns if pa.types.is_string(column.type))
    ends = [(text[-1].as_py() or "", text) for text in texts]
    is_named = any(_TOTAL.fullmatch(x) and text.to_pylist().count(x) == 1 for x, text in ends)
    if adds_up or is_named:
        line, _ = table.cell(len(values) - 1, 0)
        raise InputError(
            f"{table.source}, {line}: this looks like a row of totals. Delete it, or name the "
            "coordinates with `columns` to keep it as a point."
        )


def _decimal_marks(table: Table, places: list[int]) -> list[str]:
    """Refuse a table that leaves in doubt what its commas are."""
    texts = {x: table.columns[x] for x in places if pa.types.is_string(table.columns[x].type)}

    def first(pattern: str, unless: str = "^$") -> str | None:
        for place, text in texts.items():
            matches = [pc.match_substring_regex(text, x) for x in (pattern, unless)]
            if len(rows := pc.indices_nonzero(pc.and_not(*matches))):
                line, cell = table.cell(rows[0].as_py(), place)
                return f"{cell} on {line}"
        return None

    if not any(pc.any(pc.match_substring(text, ",")).as_py() for text in texts.values()):
        return []
    point, comma = first(r"\."), first(",", unless=_MAYBE_THOUSANDS)
    if point or not comma:
        found = " and ".join(filter(None, (point, comma or first(","))))
        raise InputError(
            f"{table.source} has {found}, so a mark may set off decimals or thousands. Save it "
            "with decimal points and no separator of thousands."
        )
    return ["Read commas as decimal marks."]
