"""Decide which of a table's columns are coordinates, which is the class, and which is neither."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from lalpha_keras.datasets import wording
from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.tables import numbers
from lalpha_keras.datasets.tables.delimited import MISSING, NUMBER
from lalpha_keras.datasets.tables.numbers import are_whole
from lalpha_keras.datasets.tables.table import Table
from lalpha_keras.errors import InputError

_LABEL_NAMES = "label", "labels", "class", "target", "category"
_UNNAMED = "", "#", "unnamed: 0"
_INDEX_NAMES = *_UNNAMED, "id", "index"
_WORD = re.compile(r"(?s)[^\d]+|#.*|(?![A-Z]{3} ?\d)[^\W\d].*")  # Not `$5`, `5 kg` or `USD 5`.
_SAMPLE = 100


def is_known_name(cell: str) -> bool:
    """Say whether a cell is what the columns of classes or of row numbers are called."""
    return cell.lower() in (*_LABEL_NAMES, *_INDEX_NAMES)


def choose(table: Table, places: list[int], options: Options) -> tuple[list[int], int | None]:
    """Return the coordinates and the labels among these columns, adding to the table's notes."""
    label = None if options.labels in (None, "none") else table.find("labels", options.labels or "")
    rest = _without(places, [label])
    words = [place for place in rest if _holds_words(table.columns[place])]
    if options.columns not in (None, "all"):
        chosen = [table.find("columns", x.strip()) for x in (options.columns or "").split(",")]
        rest, words = _without(rest, chosen), _without(words, chosen)
        if options.labels is None:
            named = [x for x in rest if _is_label_name(table, x) and _are_classes(table, x)]
            label = next(iter(named or _lone_classes(table, words)), None)
    else:
        for place in [x for x in rest if options.columns is None and _numbers_rows(table, x)]:
            table.notes.append(f"Left out the column {table.name(place)}, which numbers the rows.")
            places, rest, words = (_without(some, [place]) for some in (places, rest, words))
        if label is None:
            label = _unstated_label(table, rest, words, options)
        chosen = _without(rest, [label, *words])
        if options.labels == "none":
            label = None
    if not chosen:
        raise InputError(f"{table.source} has no column of coordinates. `columns` names them.")
    if label is not None:
        table.notes.append(f"Read labels from the column {table.name(label)}.")
    if unread := sorted(set(places) - {label, *chosen}):
        table.notes.append(f"Left out these columns: {_names(table, unread)}.")
    return chosen, label


def _unstated_label(
    table: Table, rest: list[int], words: list[int], options: Options
) -> int | None:
    """Return the column that is plainly the classes, and refuse one that might be."""
    is_open = options.labels is None
    label = None
    for place in (x for x in rest if _is_label_name(table, x)):
        if options.columns == "all" and place not in words:
            continue
        name, verdict = table.name(place), _are_classes(table, place)
        if verdict:
            label = place
            break
        if verdict is None and is_open:
            raise InputError(
                f"The column {name} of {table.source} may be classes or a measurement. Pass "
                f"`labels={name!r}` for classes, or `columns='all'` to keep it as a coordinate."
            )
        table.notes.append(f"Kept the column {name} as a coordinate, since it is not classes.")
    if label is None:
        label = next(iter(_lone_classes(table, words)), None)
    if is_open and words and label is None:
        raise InputError(
            f"{table.source} has text in these columns: {_names(table, words)}. Name the classes, "
            f"as in `labels={table.name(words[0])!r}`, or pass "
            "`labels='none'`; other text is then left out."
        )
    return label


def _lone_classes(table: Table, words: list[int]) -> list[int]:
    """Return the column of words that are classes, not names or remarks, if there is just one."""

    def are_classes(column: pa.ChunkedArray) -> bool:
        distinct = column.unique()
        are_few = len(distinct) < 5 or len(distinct) <= len(column) / 2
        return are_few and (len(words) == 1 or all(distinct.to_pylist()))

    found = [place for place in words if are_classes(table.columns[place])]
    return found if len(found) == 1 else []


def _are_classes(table: Table, place: int) -> bool | None:
    """Say whether a column with a name such as `target` holds classes; None if that is in doubt."""
    if _holds_words(table.columns[place]):
        return True
    values = numbers.parse(table.columns[place])
    if np.isnan(values).any():
        return are_whole(values[~np.isnan(values)])
    distinct = np.unique(values)
    is_varied = len(distinct) > len(values) / 2
    if not are_whole(distinct):
        return False if is_varied or len(distinct) > 20 else None
    are_codes = distinct[0] in (0, 1) and np.ptp(distinct) < len(distinct)
    if are_codes or len(distinct) < 5 or np.abs(distinct).max() <= 20:
        return True
    is_many = table.name(place).lower() == "target" and len(distinct) > 20
    return None if is_varied or is_many else True


def _numbers_rows(table: Table, place: int) -> bool:
    """Say whether a column only tells the rows apart, and refuse a first one that might."""
    name = table.names[place]
    if name is None or name.lower() not in _INDEX_NAMES:
        return False
    values = numbers.parse(table.columns[place])
    if place:
        return len(values) > 2 and are_whole(values) and bool((np.diff(values) == 1).all())
    if np.isnan(values).all():
        return True
    if not are_whole(values[~np.isnan(values)]):
        return False
    if name.lower() in _UNNAMED or np.isnan(values).any() or (np.diff(values) > 0).all():
        return True
    is_distinct = len(np.unique(values)) == len(values)
    if is_distinct and (name.lower() == "id" or np.ptp(values) < len(values)):
        return True
    others = list(range(1, len(table.names)))
    raise InputError(
        f"The column {name} of {table.source} may number the rows or be a measurement. Pass "
        f"`columns='all'` to keep it, or list the coordinates among {_names(table, others)}."
    )


def _holds_words(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_string(column.type):
        return False
    cells = [(cell or "").strip() for cell in column[:_SAMPLE].to_pylist()]
    cells = [cell for cell in cells if not MISSING.fullmatch(cell)]
    has_words = 2 * sum(bool(_WORD.fullmatch(cell)) for cell in cells) > len(cells)
    return has_words and not any(map(NUMBER.fullmatch, cells))


def _is_label_name(table: Table, place: int) -> bool:
    return table.name(place).lower() in _LABEL_NAMES


def _without(places: list[int], others: Iterable[int | None]) -> list[int]:
    return sorted(set(places).difference(others))


def _names(table: Table, places: list[int]) -> str:
    return wording.some(list(map(table.name, places)), 8)
