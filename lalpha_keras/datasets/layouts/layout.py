"""What the paths of images and the tables beside them mean, alike in folders and archives.

First the split is chosen, then masks are set aside, and then the rest get their classes.
"""

import array
import collections
import dataclasses
import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from lalpha_keras.datasets import groups, naming, splits
from lalpha_keras.datasets.layouts import image_tables, label_columns, masks, sheets
from lalpha_keras.datasets.layouts.labelling import FOLDERS, NONE, Labelling, choice
from lalpha_keras.datasets.layouts.matching import Index
from lalpha_keras.datasets.options import Options
from lalpha_keras.datasets.wording import counted, some
from lalpha_keras.errors import InputError

_SHARD = re.compile(r"(?:.*/)?(\d{5})/(?:img)?(\d{5,8})\.\w+")


@dataclasses.dataclass
class Layout:
    """Which of a source's images are to be read, and their classes.

    Attributes:
        source: The user's folder or archive.
        names: All its images' paths, sorted.
        chosen: The places in `names` of the images to read.
        held_out: Those of the images in other splits.
        tables: The names of the tables that list images.
        notes: What to tell the user.
    """

    source: Path
    names: Sequence[str]
    chosen: Sequence[int] = ()
    held_out: Sequence[int] = ()
    tables: Sequence[str] = ()
    notes: list[str] = dataclasses.field(default_factory=list)
    _folders: list[str] = dataclasses.field(default_factory=list)  # Less their splits.
    _listed: dict[int, str] = dataclasses.field(default_factory=dict)
    _groups: dict[int, str] = dataclasses.field(default_factory=dict)

    @classmethod
    def find(
        cls,
        source: Path,
        names: Sequence[str],
        documents: Iterable[tuple[str, sheets.Rows]],
        options: Options,
        is_stylegans: bool = False,
    ) -> Layout:
        """Return the layout of some images, given the rows of the tables beside them."""
        shared: dict[str, str] = {}
        folders = [shared.setdefault(x, x) for x in map(naming.folder, names)]
        layout = cls(source, names, _folders=folders)
        tables = layout._read_tables(documents, options.labels)
        found = splits.of_folders(folders)
        if len(set(found.names)) == 1:
            found = image_tables.splits_of(tables, len(names)) or found
        layout._choose_split(found, options.split)
        layout._set_masks_aside(options.labels)
        layout._folders = [found.folders.get(x, x) for x in folders]
        if options.labels == NONE or (not options.labels and layout._has_shards(is_stylegans)):
            layout._folders = []
        layout._label(tables, options.labels)
        layout._group(tables, options.groups)
        return layout

    def groups(self, places: Sequence[int]) -> list[str] | None:
        """Return the group of each of these images, if a table names any."""
        return [self._groups.get(place, "") for place in places] if self._groups else None

    def classes(self, places: Sequence[int]) -> tuple[list[str] | None, list[str]]:
        """Return the class of each of these images, if they have classes, and notes."""
        if self._listed:
            return [self._listed[place] for place in places], []
        if not self._folders:
            return None, []
        folders = {self._folders[place] for place in places}
        start = len(naming.wrapper(folders))
        first = {folder: folder[start:].partition("/")[0] for folder in folders}
        if all(first.values()):
            return [first[self._folders[place]] for place in places], []
        loose = [self.names[place] for place in places if not first[self._folders[place]]]
        note = f"Folders are not taken as classes, because of {counted(len(loose), 'image')} "
        return None, [f"{note}outside them: {some(loose)}."] * (len(folders) > 1)

    def _read_tables(
        self, documents: Iterable[tuple[str, sheets.Rows]], wanted: str | None
    ) -> list[image_tables.Table]:
        tables: list[image_tables.Table] = []
        index = None
        for name, rows in documents:
            index = index or Index(self.names)
            try:
                tables += filter(None, [image_tables.read(name, rows, index)])
            except InputError as error:
                is_meant = choice(wanted, name)[0] if wanted else sheets.is_for_labels(name)
                if is_meant:
                    raise InputError(f"{self.source}: {error} Or pass `labels='none'`.") from error
        self.tables = [table.name for table in tables if table.places]
        return tables

    def _choose_split(self, found: splits.Splits, wanted: str | None) -> None:
        chosen, counts = found.choose(self.source, wanted), collections.Counter(found.names)
        self.chosen = _where(found.names, chosen)
        self.held_out = _where(found.names, counts.keys() - chosen - {""})
        if len(counts) > 1:
            others = sorted(counts.keys() - chosen - {""})
            left = f" Left out {counted(len(self.held_out), 'image')} in {some(others, 6)}."
            read = some(sorted(chosen - {""}), 6)
            self.notes.append(f"Read the split {read}.{left * bool(others)}")
        if "" in counts and "" not in chosen:
            strays = [
                name for name, split in zip(self.names, found.names, strict=True) if not split
            ]
            self.notes.append(
                f"Left out {counted(len(strays), 'image')} in no split: {some(strays)}."
            )

    def _set_masks_aside(self, wanted: str | None) -> None:
        """Refuse masks if a folder holds just the images, and otherwise leave them out."""
        names, folders = ([x[place] for place in self.chosen] for x in (self.names, self._folders))
        found = masks.beside_images(names)
        if wanted != FOLDERS and (marked := masks.in_folders(names, folders)):
            home = naming.wrapper(set(folders) - marked)
            if not any(f"{folder}/".startswith(home) for folder in marked):
                step = (
                    f"Pass {self.source / home}"
                    if self.source.is_dir()
                    else f"Unpack it, and pass {home}"
                )
                raise InputError(
                    f"{self.source} holds masks in {some(sorted(marked))}, which are not to be "
                    f"trained on. {step}; or, if they are a class, `labels={FOLDERS!r}`."
                )
            found |= {name for name, folder in zip(names, folders, strict=True) if folder in marked}
        if found:
            self.chosen = [place for place in self.chosen if self.names[place] not in found]
            self.notes.append(f"Left out {counted(len(found), 'mask')}: {some(sorted(found))}.")

    def _has_shards(self, is_stylegans: bool) -> bool:
        """Say whether the folders only store the images by the thousand, as StyleGAN's do."""

        def is_stored(place: int) -> bool:
            if is_stylegans:
                return self._folders[place].rpartition("/")[2].isdigit()
            found = _SHARD.fullmatch(self.names[place])
            return bool(found and int(found[1]) in (x := int(found[2]) // 1000, 1000 * x))

        return all(map(is_stored, self.chosen))

    def _label(self, tables: list[image_tables.Table], wanted: str | None) -> None:
        if wanted == NONE or not (wanted or tables):
            return
        classes, notes = self.classes(self.chosen)
        if wanted == FOLDERS:
            if classes is None:
                why = notes[0] if notes else "Its images are all in one folder."
                raise InputError(f"`labels={FOLDERS!r}` gives {self.source} no classes. {why}")
            return
        names = {place: self.names[place] for place in self.chosen}
        labelling = Labelling(
            self.source, names, dict(zip(names, classes or (), strict=False)), wanted
        )
        self._listed = labelling.read(tables)
        self.chosen = sorted(self._listed) or self.chosen
        self.notes += labelling.notes

    def _group(self, tables: list[image_tables.Table], wanted: str | None) -> None:
        found = ""
        for table in tables:
            if header := groups.column(table.columns, table.columns.__getitem__, wanted):
                cells, found = label_columns.cleaned(table.columns[header]), header
                self._groups |= zip(table.places, cells, strict=True)
        if names := self.groups(self.chosen):
            classes = self.classes(self.chosen)[0]
            if classes and not wanted and label_columns.agree(classes, names):
                self._groups = {}  # The people are what is classified.
            else:
                self.notes += groups.note(found, names)


def _where(names: Sequence[str], wanted: set[str]) -> Sequence[int]:
    """Return the places of the wanted names, in a fifth of the memory that a list takes."""
    return array.array("q", itertools.compress(itertools.count(), map(wanted.__contains__, names)))
