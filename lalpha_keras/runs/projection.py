"""Find the latents of images in a run's generator, and write them with a picture."""

import csv
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lalpha_keras import files, texts
from lalpha_keras.errors import renaming, require
from lalpha_keras.runs import class_names, data, outputs
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.sampling import most_in_picture
from lalpha_keras.runs.settings import Settings
from lalpha_keras.runs.summary import DataFacts

if TYPE_CHECKING:
    from lalpha_keras.sampling.sampler import Projection

_FILES = _LATENTS, _LABELS, _PICTURE, _TABLE = (
    "latents.npy",
    "latents.labels.npy",
    "reconstructions.png",
    "errors.csv",
)


def project(
    run: files.PathLike,
    images: files.PathLike | Sequence[files.PathLike],
    out: files.PathLike = "projection",
    *,
    n: int | None = None,
    classes: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    epoch: int | None = None,
    modules: Sequence[str] = (),
    **reading: Any,
) -> dict[str, Any]:
    """Do what `bin/project` does with the flags of these names, and return what it prints.

    For an array of images in memory, use `RunFolder(run).sampler().project`.
    """
    folder = RunFolder(run)
    summary = folder.read_summary()
    facts, names = summary["data"], list(summary["data"].get("classes", ()))
    require(facts["shape"][2:], "run", str(run), "a run on images, not on points")
    given = [images] if isinstance(images, str | os.PathLike) else images
    sources = [os.fspath(x) for x in given]
    path = outputs.harmless("out", out, [summary["settings"]["dataset"], *sources])
    _require_free(path, is_named_as_folder=str(out).endswith("/"))
    turns = class_names.labels(classes, names)
    folder.generator_of(epoch)
    targets, origins, own = _read(sources, reading, facts, n)

    sampler = folder.sampler(modules, epoch)
    index = class_names.index(names)
    known = [index.get(name, -1) for name in own] if names else None
    found = sampler.project(targets, turns or known, seed, steps)
    with files.replacing(path) as draft:
        _write(draft, found, targets, origins, names)
    import numpy as np

    return {
        "out": str(path),
        "images": len(targets),
        "median_error": round(np.median(found.errors).item(), 2),
    }


def _require_free(path: Path, is_named_as_folder: bool) -> None:
    is_file = not path.is_dir() and (path.exists() or (path.suffix and not is_named_as_folder))
    held = {x.name for x in path.iterdir()} if path.is_dir() else set()
    is_free = not is_file and (not held or held | {_LABELS} == set(_FILES))
    require(is_free, "out", str(path), "a new folder, or that of an earlier projection")


def _read(
    sources: list[str], reading: dict[str, Any], facts: DataFacts, n: int | None
) -> tuple[Any, list[tuple[str, int]], list[str]]:
    """Return the images as the run's were read, where each came from, and its class's name."""
    import numpy as np

    require(sources, "images", sources, "at least one path")
    like, most = data.example_of(facts), most_in_picture(facts["shape"][1:]) // 2
    arrays, origins, classes = [], [], []  # type: ignore[var-annotated]
    for source in sources:
        with renaming(dataset="images"):
            found = data.read(Settings(dataset=source, **reading), like)
        expected = f"images that can take the run's shape, {like.images.shape[1:]}"
        require(found.images.shape[1:] == like.images.shape[1:], "images", source, expected)
        arrays.append(taken := found.images[: n and n - len(origins)])
        origins += [(source, number + 1) for number in range(len(taken))]
        require(len(origins) <= most, "n", n or len(origins), f"at most {most:,}, for one picture")
        labels = found.labels
        classes += ["" if labels is None else found.classes[labels[x]] for x in range(len(taken))]
    return np.concatenate(arrays), origins, classes


def _write(
    folder: Path, found: Projection, images: Any, origins: list[tuple[str, int]], names: list[str]
) -> None:
    import numpy as np

    from lalpha_keras import pictures

    folder.mkdir()
    np.save(folder / _LATENTS, found.latents)
    if names:
        np.save(folder / _LABELS, found.labels)
    pairs = np.concatenate([images, found.reconstructions], axis=2)
    columns = math.ceil(math.sqrt(len(pairs) * pairs.shape[1] / pairs.shape[2]))
    pictures.save_grid(pairs, folder / _PICTURE, min(columns, len(pairs)))
    with (folder / _TABLE).open("w", encoding="utf-8", newline="") as stream:
        table = csv.writer(stream, lineterminator="\n")
        table.writerow(["source", "image", "error", *["class"] * bool(names)])
        for (source, number), error, label in zip(origins, found.errors, found.labels, strict=True):
            named = [texts.inert(names[label])] if names else []
            table.writerow([texts.inert(source), number, f"{error:.2f}", *named])
