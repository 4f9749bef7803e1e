"""Give images their classes: from a table that lists them, or from their folders."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from lalpha_keras.datasets import naming
from lalpha_keras.datasets.layouts import label_columns, sheets
from lalpha_keras.datasets.layouts.image_tables import Table, is_meant
from lalpha_keras.datasets.layouts.label_columns import Columns
from lalpha_keras.datasets.wording import counted, some
from lalpha_keras.errors import InputError

NONE, FOLDERS = "none", "folders"
_PART = re.compile(r"(?i)part|batch|shard|chunk|folder|dir|image|img|data|set")


@dataclasses.dataclass
class Labelling:
    """Finds what tables say of the classes of some images.

    Attributes:
        source: What to call the data.
        names: The images' paths, by their places.
        folders: Each one's class by its folder, if folders part them.
        wanted: The value of `labels`.
        notes: What to tell the user.
    """

    source: object
    names: Mapping[int, str]
    folders: Mapping[int, str]
    wanted: str | None
    notes: list[str] = dataclasses.field(default_factory=list)

    def read(self, tables: Sequence[Table]) -> dict[int, str]:
        """Return the class of each image that has one, or nothing if no table gives classes."""
        classes: dict[int, str] = {}
        used: dict[str, str] = {}
        unused: list[Table] = []
        for table, columns, is_named in self._offers(tables):
            if not (column := self._column(table, columns, is_named)):
                unused.append(table)
                continue
            for place, label in zip(table.places, columns[column], strict=True):
                if label and place in self.names and classes.setdefault(place, label) != label:
                    raise InputError(
                        f"{self.source} gives {self.names[place]} two classes, in "
                        f"{some([*used, table.name])}. Choose one table, as in "
                        f"`labels={table.name!r}`, or pass `labels='none'`."
                    )
            used[table.name] = column
            if orphans := table.orphans:
                rows = counted(len(orphans), "row")
                self.notes.append(f"Found no image for {rows} of {table.name}: {some(orphans)}.")
        if self.folders and not self.wanted and 0 < 2 * len(classes) <= len(self.names):
            self.notes = [f"Took the folders as classes, since {some(used)} labels few images."]
            return {}
        if offered := _headers(unused):
            self.notes.append(
                f"Took no classes from {some([table.name for table in unused])}; `labels` can "
                f"name one of {some(offered)}."
            )
        if classes:
            self._account(classes, used)
        elif self.wanted:
            offered = sorted(_headers(tables))
            raise InputError(
                f"`labels={self.wanted!r}` gives the images of {self.source} no classes. Expected "
                f"{some([NONE, FOLDERS, *(table.name for table in tables), *offered], 12)}."
            )
        return classes

    def _offers(self, tables: Sequence[Table]) -> list[tuple[Table, Columns, bool]]:
        """Return the tables that apply, with the columns of each that may be the classes."""
        offers = []
        for table in tables:
            title, column = choice(self.wanted or "", table.name)
            if self.names.keys().isdisjoint(table.places):
                continue
            if not title and "submission" in naming.words(table.name):
                continue  # A competition's example of an answer, whose labels are made up.
            if not column:
                offers.append((table, *label_columns.candidates(table.columns, table.places)))
            elif found := [x for x in table.columns if x.casefold() == column.casefold()]:
                name = column if column in found else found[0]
                offers.append((table, {name: label_columns.cleaned(table.columns[name])}, True))
        return offers

    def _column(self, table: Table, columns: Columns, is_named: bool) -> str | None:
        """Return the column that gives the classes, if one does."""
        if not (columns and (self.wanted or self._applies(table, columns, is_named))):
            return None
        choices = [f"`labels={name!r}`" for name in columns]
        if len(choices) > 1:
            raise InputError(
                f"{self.source}: {table.name} leaves in doubt what the classes are. Pass "
                f"`labels='none'` for no classes, or one of {some(choices, 8)}."
            )
        return next(iter(columns))

    def _applies(self, table: Table, columns: Columns, is_named: bool) -> bool:
        """Say whether a table that the user did not name is about classes, and adds to folders."""
        rows = [row for row, place in enumerate(table.places) if place in self.names]
        if self.folders:
            if not (is_named or self._are_parts):
                return False
            folders = [self.folders[table.places[row]] for row in rows]
            if any(label_columns.agree(folders, [x[y] for y in rows]) for x in columns.values()):
                return False
        if is_named or is_meant(table.name):
            return True
        home = table.name.removesuffix(table.name.rpartition("/")[2])
        beside = sum(name.startswith(home) for name in self.names.values())
        return 2 * len({table.places[row] for row in rows}) > (beside or len(self.names))

    @functools.cached_property
    def _are_parts(self) -> bool:
        """Whether the folders differ only by a number, and are named as stores of files are."""
        rest, *others = {re.sub(r"\d+", "", folder) for folder in set(self.folders.values())}
        return not others and bool(_PART.search(rest))

    def _account(self, classes: dict[int, str], used: dict[str, str]) -> None:
        """Say where the classes are from, and refuse to drop images unasked."""
        table, column = next(iter(used.items()))
        instead = f"; `labels={FOLDERS!r}` takes the folders instead" * bool(self.folders)
        self.notes.insert(0, f"Read the classes from {some(used)} ({column}){instead}.")
        if not (missing := [name for x, name in self.names.items() if x not in classes]):
            return
        images = f"{counted(len(missing), 'image')} without a class in {some(used)}"
        if not self.wanted:
            raise InputError(
                f"{self.source} has {images}: {some(missing)}. Pass "
                f"`labels={table if len(used) == 1 else column!r}` to leave those out, or "
                f"`labels={FOLDERS if self.folders else NONE!r}` to read all without the table."
            )
        self.notes.append(f"Left out {images}: {some(missing)}.")


def choice(wanted: str, table: str) -> tuple[str, str]:
    """Return the table and the column that `labels` names, as far as it is about this table.

    >>> choice("b.csv:age", "a/b.csv"), choice("b.csv", "a/b.csv"), choice("age", "a/b.csv")
    (('b.csv', 'age'), ('b.csv', ''), ('', 'age'))
    """
    for title, _, column in (wanted, "", ""), wanted.rpartition(":"):
        if title and f"/{table}".endswith(f"/{naming.composed(title).removeprefix('./')}"):
            return title, column
    return "", wanted


def outside_table(source: Path, wanted: str | None) -> Path | None:
    """Return the file that `labels` names, if it is a table that lies outside the source."""
    for title in wanted or "", (wanted or "").rpartition(":")[0]:
        path = Path(title)
        if title.lower().endswith(sheets.SUFFIXES) and path.is_file():
            is_inside = not path.is_absolute() and (source / path).is_file()
            return None if is_inside else path
    return None


def _headers(tables: Sequence[Table]) -> list[str]:
    names = (x for table in tables for x in table.columns)
    return list(dict.fromkeys(x for x in names if x and not x.isdigit()))
