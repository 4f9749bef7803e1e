"""Write a report's files, replacing nothing but the named page and an earlier report's tables."""

from collections.abc import Mapping
from pathlib import Path

from lalpha_keras import files
from lalpha_keras.errors import InputError, require


class Folder:
    """A folder in which only what an earlier report wrote is replaced. `argument` named it."""

    def __init__(self, path: Path, argument: str) -> None:
        self.path, self._argument = path, argument
        self._index = path / ".report"  # Names the files that a report wrote.
        for folder in path, *path.parents:
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is a file, not a folder. Choose another `{argument}`.")

    def write(self, contents: Mapping[str, str | bytes]) -> None:
        """Write these files, and delete the earlier ones that are now stale."""
        present = {x.name: x for x in self.path.iterdir()} if self.path.is_dir() else {}
        listed = self._index.read_text("utf-8", "replace") if self._index.is_file() else ""
        own = {x for x in listed.split() if x in present and present[x].is_file()}
        own -= {name for name in own if present[name].is_symlink()}
        if others := sorted(present.keys() & contents.keys() - own):
            raise InputError(
                f"{present[others[0]]} was not written by a report. Move it, or choose another "
                f"`{self._argument}`."
            )
        for stale in own - contents.keys():
            present[stale].unlink()
        # The index goes first, so that the next report owns whatever a killed one left.
        files.write_text(self._index, "".join(f"{name}\n" for name in contents))
        for name, content in contents.items():
            if isinstance(content, str):
                files.write_text(self.path / name, content)
            else:
                with files.replacing(self.path / name) as draft:
                    draft.write_bytes(content)


class Output:
    """A page `NAME.html`, and the folder `NAME_tables` beside it."""

    def __init__(self, page: files.PathLike) -> None:
        self.page = files.local(page)
        is_page = self.page.suffix.lower() in (".html", ".htm") and not self.page.is_dir()
        require(is_page, "out", str(page), "a file name that ends in .html")
        self.tables = self.page.with_name(f"{self.page.stem}_tables")
        self._folder = Folder(self.tables, "out")

    def write(self, page: str, tables: dict[str, str]) -> None:
        """Write the tables, and then the page."""
        self._folder.write(tables)
        files.write_text(self.page, page)
