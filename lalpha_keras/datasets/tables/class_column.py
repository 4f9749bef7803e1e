"""Read a table's column of classes."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lalpha_keras.datasets.dataset import number_classes
from lalpha_keras.datasets.tables import numbers
from lalpha_keras.datasets.tables.table import Table
from lalpha_keras.errors import InputError


def read(table: Table, place: int, is_stated: bool) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each row's class and the classes' names, and refuse a missing one."""
    column = table.columns[place]
    if pa.types.is_string(column.type):
        column = pc.utf8_trim_whitespace(column)
    codes = column.combine_chunks().dictionary_encode("encode")
    indices = numbers.to_numpy(pa.chunked_array([codes.indices]))
    cells = codes.dictionary.to_pylist()
    for code, cell in enumerate(cells):
        # An unclosed quote swallows the lines after it.
        if cell in (None, "") or cell != cell or "\n" in str(cell):
            raise table.refusal(int(np.argmax(indices == code)), place, "a class")
    values = numbers.parse(pa.chunked_array([codes.dictionary]))
    names = list(map(str, values.astype(np.int64) if numbers.are_whole(values) else cells))
    if not is_stated:
        _require_one_spelling(table, place, names)
    labels, classes = number_classes(names)
    return labels[indices], classes


def _require_one_spelling(table: Table, place: int, names: list[str]) -> None:
    """Refuse words that differ as slips do. Short ones, such as `A` and `a`, may be meant."""
    seen: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(plain) > 2 and (other := seen.setdefault(plain, name)) != name:
            raise InputError(
                f"{table.source} has the classes {other!r} and {name!r}. Spell them alike, or pass "
                f"`labels={table.name(place)!r}` to keep them apart."
            )
