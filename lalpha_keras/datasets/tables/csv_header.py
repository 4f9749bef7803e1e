"""Tell a text table's title, comments and header from its data."""

import dataclasses
import re
import statistics

import numpy as np

from lalpha_keras.datasets import wording
from lalpha_keras.datasets.tables.delimited import MISSING, NUMBER, Row
from lalpha_keras.datasets.tables.selection import is_known_name
from lalpha_keras.errors import InputError


@dataclasses.dataclass(frozen=True)
class Head:
    """What the first rows of a table tell.

    Attributes:
        names: The header. Empty if there is none.
        rows: The first rows of data.
        is_comment: Tells comments from data in the rest of the table.
        notes: What to tell the user.
    """

    names: list[str]
    rows: list[Row]
    is_comment: Comments
    notes: list[str]


class Comments:
    """Rows that begin with `#`, other than a spreadsheet's `#N/A` and a label such as `#tag`."""

    def __init__(self, rows: list[Row]) -> None:
        """Learn from a table's first rows whether its first column holds words."""
        plain = [x.cells[0] for x in rows if _is_data(x) and not x.cells[0].startswith("#")]
        self._begins_with_words = 2 * sum(map(_is_number, plain)) <= len(plain)

    def __call__(self, cells: list[str]) -> bool:
        """Say whether a row is a comment."""
        if not cells[0].startswith("#") or (cells[0] != "#" and MISSING.fullmatch(cells[0])):
            return False
        is_label = self._begins_with_words and bool(re.match(r"#\S", cells[0]))
        return not (is_label and any(map(_is_number, cells[1:])))


def read(source: object, rows: list[Row], has_header: bool | None) -> Head:
    """Return what a table's first rows tell, or refuse a first row that may be a header or not."""
    is_comment = Comments(rows)
    plain = [row for row in rows if not is_comment(row.cells)]
    if not any(map(_is_data, plain)):
        raise InputError(f"{source} begins with no row of numbers; expected a point on each line.")
    width = statistics.mode(len(row.cells) for row in plain if _is_data(row))
    # A narrower or wider row above a header is a title, even if it holds a number.
    start = next(place for place, row in enumerate(plain) if len(row.cells) == width)
    if _is_data(plain[start]) or width == 1:
        start = 0
    start = next(place for place, row in enumerate(plain) if place >= start and _is_data(row))
    body, above = plain[start:], [row for row in rows if row.line < plain[start].line]
    names = _header_of_words(above, body, is_comment)
    if names and has_header is False:
        if not any(is_comment(row.cells) for row in above):
            raise InputError(f"{source} has the header {_quoted(names)}. Leave out `header=False`.")
        names = []
    if not names and body[1:] and (_is_header(source, body) if has_header is None else has_header):
        above, names, body = [*above, body[0]], body[0].cells, body[1:]
    if len(body[0].cells) == len(names) + 1 > 2 and _numbers_rows(body):
        names = ["", *names]  # R gives its row numbers no name.
    notes = [f"Read the header: {wording.some(names, 8)}."] * bool(names)
    notes += [f"Skipped the text above line {body[0].line}."] * (len(above) > bool(names))
    return Head(names, body, is_comment, notes)


def _header_of_words(above: list[Row], body: list[Row], is_comment: Comments) -> list[str]:
    text = [row.cells for row in above if not is_comment(row.cells)]
    # NumPy writes its header as a comment.
    comments = [row.cells for row in above if is_comment(row.cells)]
    bare = [[first.lstrip("# "), *rest][first == "#" :] for first, *rest in comments]
    bare = [cells for cells in bare if not any("." in x and _is_number(x) for x in cells)]
    numbered = [cells for cells in comments if cells[0] == "#" and _numbers_rows(body)]
    width = len(body[0].cells)
    if fitting := [cells for cells in (*text, *bare, *numbered) if len(cells) == width]:
        return fitting[0]
    if not text or is_comment(above[-1].cells):
        return []
    # A lone name above `1,5` may head one column of decimal commas, so it is no title.
    has_points = any("." in cell for row in body for cell in row.cells)
    return text[-1] if len(text[-1]) > 1 or not has_points else []


def _is_header(source: object, body: list[Row]) -> bool:
    """Say whether a first row that holds numbers names the columns, and refuse one that might."""
    line, first = body[0]
    rest = [row.cells for row in body[1:] if len(row.cells) == len(first)]
    if not rest or any(MISSING.fullmatch(cell) for cell in first[not first[0] :]):
        return False
    if any(is_known_name(x) and x != y for x, y in zip(first, rest[0], strict=True) if x):
        return True
    columns = enumerate(zip(*rest, strict=True))
    numeric = [place for place, cells in columns if 2 * sum(map(_is_number, cells)) > len(cells)]
    places = [place for place in numeric if _is_number(first[place])]
    top, *below = (
        [cells[place] for place in places]
        for cells in (first, *rest)
        if all(_is_number(cells[place]) for place in places)
    )
    if places == numeric:
        verdict = _numbers_are_names(top, below) if top and below else False
    else:  # A word above numbers is a name, or a slip in the first point.
        is_row_of_names = _counts_up(top) or (len(top) > 1 and _is_ordered(_floats(top)))
        verdict = (top and is_row_of_names and not any(map(_has_fraction, top))) or None
    if verdict is None:
        raise InputError(
            f"{source}, line {line}: {_quoted(first)} is unlike the rows below it. Pass "
            "`header=True` if it names the columns, or `header=False` if it is a point."
        )
    return bool(verdict)


def _numbers_are_names(top: list[str], below: list[list[str]]) -> bool | None:
    """Say whether a row of numbers names the columns below it; None if that is in doubt."""
    if _counts_up(top) and all(map(_has_fraction, below[0])):
        return True
    fractions = [any(map(_has_fraction, cells)) for cells in below]
    alone_is_whole = not any(map(_has_fraction, top)) and (any if _counts_up(top) else all)(
        fractions
    )
    if not _is_unlike(_floats(top), np.array(list(map(_floats, below))), alone_is_whole):
        return False
    return True if _counts_up(top) and len(top) >= 8 else None


def _counts_up(cells: list[str]) -> bool:
    """Say whether cells are the names that pandas gives to columns without any."""
    return cells == list(map(str, range(len(cells))))


def _is_unlike(top: np.ndarray, below: np.ndarray, alone_is_whole: bool) -> bool:
    """Say whether a row of numbers could be names, such as years or wavelengths, over others."""
    count, width = below.shape
    if len(set(top)) < width:
        return False
    low, high = below.min(axis=0), below.max(axis=0)
    margin = (high - low) * (3 + 100 / count**2)
    if count > 1 and margin.any() and ((top < low - margin) | (top > high + margin)).all():
        return True
    if alone_is_whole and width > 1 and (width > 2 or top[0] < top[1]):
        return bool(count >= 5 or (top == range(width)).all() or (top >= 100).all())
    is_even = width >= 3 and np.ptp(np.diff(top)) == 0 and (width >= 6 or (top >= 100).all())
    others_are_ordered = sum(map(_is_ordered, below)) > count / 2
    return (
        _is_ordered(top) and bool(is_even or width >= 10) and count > 2 and not others_are_ordered
    )


def _is_ordered(values: np.ndarray) -> bool:
    return bool((np.diff(values) > 0).all() or (np.diff(values) < 0).all())


def _numbers_rows(body: list[Row]) -> bool:
    firsts = [row.cells[0] for row in body]
    return any(firsts == [str(x + start) for x in range(len(body))] for start in (0, 1))


def _is_data(row: Row) -> bool:
    is_missing = all(map(MISSING.fullmatch, row.cells)) and "-" not in row.cells  # Not of units.
    return is_missing or any(map(_is_number, row.cells))


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _has_fraction(cell: str) -> bool:
    return "." in cell or "," in cell


def _floats(cells: list[str]) -> np.ndarray:
    return np.array([float(x.replace(",", ".").replace("−", "-")) for x in cells]).clip(-1e99, 1e99)


def _quoted(cells: list[str]) -> str:
    return f"'{wording.some(cells, 6)}'"
