"""Write a run's samples to a file or a folder."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lalpha_keras import files, messages, texts
from lalpha_keras.errors import InputError, require
from lalpha_keras.runs import class_names, outputs
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.summary import Summary

_USUAL_COUNT = 64
_MOST_IN_PICTURE, _MOST_VALUES_IN_PICTURE = 100_000, 2**28
_FOLDER = "folder"
_FOR_IMAGES = {".png", ".gif", ".npy", _FOLDER}, "a .png, a .gif, an .npy or a folder for images"
_FOR_POINTS = {".png", ".npy", ".csv"}, "a .png, an .npy or a .csv for points"


def sample(
    run: files.PathLike,
    out: files.PathLike = "samples.png",
    n: int | None = None,
    *,
    seed: int = 0,
    classes: str | None = None,
    truncation: float = 1.0,
    latents: files.PathLike | None = None,
    interpolate: int | None = None,
    epoch: int | None = None,
    modules: Sequence[str] = (),
) -> Path:
    """Do what `bin/sample` does with the flags of these names, and return the path written."""
    folder = RunFolder(run)
    summary = folder.read_summary()
    shape, names = summary["data"]["shape"][1:], list(summary["data"].get("classes", ()))
    path, kind = _destination(out, summary, latents)
    require(interpolate or kind != ".gif", "interpolate", None, "given for a .gif, as 24")
    labels: Any = class_names.labels(classes, names)
    turn = len(labels or [0])  # Each class keeps to its columns.
    z = None if latents is None else _read(latents := files.local(latents))
    if z is not None:
        most = len(z) - bool(interpolate)
        expected = f"a file of at least {(n or 1) + bool(interpolate):,} latents"
        require(most >= (n or 1), "latents", str(latents), expected)
        n = n or most
        if names and labels is None:
            labels = _labels_beside(Path(latents or ""), len(z), len(names))
    n = _USUAL_COUNT if n is None else n
    count, most = n * (interpolate or 1), most_in_picture(shape)
    expected = f"at most {most:,} in all for one picture; an .npy file or a folder takes more"
    require(kind not in (".png", ".gif") or count <= most, "n", n, expected)

    sampler = folder.sampler(modules, epoch)
    from lalpha_keras.runs import sample_files

    how: dict[str, Any] = {"labels": labels, "truncation": truncation, "latents": z}
    try:
        if interpolate:
            chunks = sampler.interpolations(n, interpolate, seed, **how)
        else:
            chunks = sampler.chunks(n, seed, **how)
    except InputError as error:
        raise InputError(f"{latents}: " * (z is not None) + str(error)) from error
    chunks, columns = _counted(chunks, count), math.ceil(n**0.5 / turn) * turn
    if kind == _FOLDER:
        sample_files.write_folder(chunks, count, path, names)
    elif kind == ".npy":
        sample_files.write_array(chunks, count, path, with_labels=bool(names))
    elif kind == ".csv":
        known = summary["data"].get("read_as", {}).get("columns", ())
        sample_files.write_table(chunks, path, texts.column_names(known, shape[0]), names)
    elif interpolate and kind == ".gif":
        sample_files.write_animation(chunks, path, interpolate, columns)
    else:
        sample_files.write_picture(chunks, path, interpolate or columns)
    return path


def most_in_picture(shape: Sequence[int]) -> int:
    """Return how many samples of this shape one picture may hold."""
    return min(_MOST_IN_PICTURE, _MOST_VALUES_IN_PICTURE // math.prod(shape))


def _destination(out: files.PathLike, summary: Summary, latents: Any) -> tuple[Path, str]:
    """Return the path and its kind, unless it does not suit the run or would lose something."""
    path, given, data = files.local(out), str(out), summary["data"]
    is_folder = path.is_dir() or given.endswith("/") or not path.suffix
    kind = _FOLDER if is_folder else path.suffix.lower()
    kinds, expected = _FOR_IMAGES if data["shape"][2:] else _FOR_POINTS
    require(kind in kinds, "out", given, expected)
    is_taken = (
        is_folder
        and path.exists()
        and (path.is_file() or any(x.name != files.DRAFT for x in path.iterdir()))
    )
    require(not is_taken, "out", given, "a new or empty folder")
    written = [path, _beside(path)] if kind == ".npy" else [path]
    read = [files.local(latents), _beside(files.local(latents))] if latents else []
    for file in written:
        outputs.harmless("out", file, [summary["settings"]["dataset"]])
        is_input = file.resolve() in map(Path.resolve, read)
        require(not is_input, "out", given, "another name than that of `latents`")
    would_mislead = kind == ".npy" and not data.get("classes") and _beside(path).exists()
    require(not would_mislead, "out", given, "a name with no .labels.npy beside it")
    return path, kind


def _beside(path: Path) -> Path:
    return path.parent / f"{path.stem}.labels.npy"


def _read(path: Path) -> Any:
    import numpy as np

    from lalpha_keras.datasets import wording

    require(path.is_file(), "latents", str(path), "an .npy file that exists")
    with wording.reading(path, "an .npy file of numbers"):
        return np.atleast_2d(np.lib.format.open_memmap(path, "r"))


def _labels_beside(latents: Path, count: int, classes: int) -> Any:
    """Return the classes that are kept with a file of latents, if any are."""
    if not (path := _beside(latents)).exists():
        return None
    labels = _read(path).ravel()
    if labels.dtype.kind not in "iu" or len(labels) != count or set(labels) - set(range(classes)):
        raise InputError(
            f"{path} must hold a whole number from 0 to {classes - 1} for each of the {count:,} "
            "latents. Or give `classes`."
        )
    return labels


def _counted(chunks: Iterator[Any], count: int) -> Iterator[Any]:
    with messages.bar("Sampling", count, "samples") as bar:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk.samples))
