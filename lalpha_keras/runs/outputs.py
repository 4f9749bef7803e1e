"""Keep what a command writes out of training data, and out of runs' own files."""

from collections.abc import Iterable
from pathlib import Path

from lalpha_keras import files
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.errors import require
from lalpha_keras.runs.folder import RunFolder


def harmless(argument: str, out: files.PathLike, datasets: Iterable[str | None]) -> Path:
    """Return the path, unless writing there would replace or join data or a run's files.

    Args:
        argument: What named the path.
        out: A file or folder that is to be written.
        datasets: The data that the command concerns, as `dataset` names it.
    """
    path = files.local(out)
    sources = [Path(x).expanduser() for x in datasets if x and x not in BUILT_IN]
    written = path.resolve()
    # A link within the data may lead out of it, and what it leads to is data too.
    places = {written, *(x.resolve() / path.absolute().relative_to(x) for x in _above(path))}
    runs = [run for run in map(RunFolder, written.parents) if run.holds_a_run()]
    for source in sources:
        data = source.resolve()
        is_skipped = any(data in run.path.parents for run in runs)  # Loading passes over runs.
        is_inside = any(place.is_relative_to(data) for place in places) and not is_skipped
        require(not is_inside, argument, str(path), f"outside the training data, {source}")
    own = (x for run in runs for x in run.own_files() if x != run.memorisation)
    require(
        not any(map(written.is_relative_to, own)), argument, str(path), "none of a run's own files"
    )
    return path


def _above(path: Path) -> Iterable[Path]:
    """Return the folders above a path, below the last `..` in it."""
    path = path.absolute()
    return (x for x in path.parents if ".." not in path.relative_to(x).parts)
