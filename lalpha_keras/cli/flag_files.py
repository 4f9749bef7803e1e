"""Expand `--flagfile` as people mean it.

absl's own reader loses the first flag after a byte-order mark, keeps quotes and comments in
values, and rejects `--k 2`. Here a file is split into words as a shell would split it.
"""

import importlib.resources
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from lalpha_keras.declare import as_flag
from lalpha_keras.errors import InputError
from lalpha_keras.runs import formats
from lalpha_keras.runs.folder import RunFolder

SHIPPED = Path(str(importlib.resources.files("lalpha_keras") / "configs"))


def expand(words: Sequence[str]) -> list[str]:
    """Return the words, with each `--flagfile` replaced by that file's.

    A run's `config.flags` means the folder that it is in, unless another flag names one.
    """
    expanded = list(_expand(words, ()))
    folders = [f"--out_dir={x.path}" for x in expanded if isinstance(x, RunFolder)]
    return [*folders, *(x for x in expanded if isinstance(x, str))]


def _expand(words: Sequence[str], parents: tuple[Path, ...]) -> Iterator[str | RunFolder]:
    remaining = iter(words)
    for word in remaining:
        flag, has_value, value = word.partition("=")
        if flag not in ("--flagfile", "-flagfile"):
            yield word
            continue
        path = _locate(value if has_value else next(remaining, ""), parents)
        if path in parents:
            raise InputError(f"The flag file {path} includes itself.")
        run = RunFolder(path.parent)
        if path == run.config and run.holds_a_run():
            yield run
            inner = [as_flag(*x) for x in formats.IF_UNSTATED.items()]
            inner += [x for x in _read(path, "surrogateescape") if not x.startswith("--out_dir=")]
        else:
            inner = _read(path, "strict")
        yield from _expand(inner, (*parents, path))


def names_in(folder: Path) -> list[str]:
    """Return the names of a folder's flag files, in order and without their suffix."""
    return sorted(path.stem for path in folder.glob("*.flags"))


def list_shipped(folder: str) -> str:
    """Name the flag files that ship in a folder of `configs/`."""
    names = ", ".join(names_in(SHIPPED / folder))
    return textwrap.fill(f"These are found as configs/{folder}NAME.flags anywhere: {names}.", 80)


def _locate(name: str, parents: tuple[Path, ...]) -> Path:
    """Look beside the including file, in the working directory, then among the shipped files."""
    path = Path(name).expanduser()
    places = [*(parent.parent / path for parent in parents[-1:]), path]
    if not path.is_absolute():
        places.append(SHIPPED.joinpath(*path.parts[path.parts[:1] == ("configs",) :]))
    for place in places:
        if place.exists() and not place.is_dir():
            return place.resolve() if place.is_file() else place  # Else a pipe, as from <(...).
    source = f", which {parents[-1]} includes," if parents else ""
    raise InputError(f"--flagfile={name}{source} is not a file. --help lists the shipped ones.")


def _read(path: Path, errors: str) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig", errors).splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"The flag file {path} is not UTF-8 text; save it as such.") from error
    words: list[str] = []
    for number, line in enumerate(lines, 1):
        try:
            words += _split(line)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error} in {line.strip()!r}.") from error
    if not words:
        raise InputError(f"The flag file {path} holds no flags.")
    return words


def _split(line: str) -> Iterator[str]:
    """Yield a line's words. A comment begins only at the start of one, and backslashes stay."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    lexer.whitespace += "\N{NO-BREAK SPACE}"
    while (rest := line[lexer.instream.tell() :].strip()) not in ("", "\\"):  # type: ignore[attr-defined]
        if rest.startswith(("#", "//")):
            break
        yield lexer.get_token() or ""
