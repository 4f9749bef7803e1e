"""Time `lk.datasets.load` on folders of images, against Keras's reader."""

import contextlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import Table, Workers, measure

# Title: count, (height, width), mode, suffix, and the sizes to load at.
FOLDERS = {
    "20,000 JPEGs of 32×32": (20_000, (32, 32), "RGB", "jpg", [32]),
    "200 JPEG photos of 1500×2000": (200, (1500, 2000), "RGB", "jpg", [64, 256]),
    "200 gray PNG scans of 1024×1024": (200, (1024, 1024), "L", "png", [64]),
}
_LOAD = "import sys, lalpha_keras as lk; lk.datasets.load(sys.argv[1], {})"


def loading(workers: Workers, data: Path) -> Table:
    """Time the first and second load against one pass of `image_dataset_from_directory`."""
    yield ["Images", "Size", "Keras, one pass", "First load", "Second load", "Peak memory"]
    for title, (count, shape, mode, suffix, sizes) in FOLDERS.items():
        folder = data / "loading"
        write_folder(folder, count, shape, mode, suffix)
        for size in sizes:
            yield [title, str(size), *compare(workers, folder, size, gray=mode == "L")]
        shutil.rmtree(folder)


def compare(workers: Workers, folder: Path, size: int, gray: bool) -> list[str]:
    """Return a row's figures for any folder of classes."""
    entries = [("loading.keras_pass", folder, size, gray), ("loading.first_load", folder, size)]
    peer, first = workers.race(entries, rounds=3, warm=False)
    (second,) = workers.race([("loading.second_load", folder, size)], rounds=3, warm=False)
    ours = f"{first:.2f} s, **{peer / first:.1f}×**"
    return [f"{peer:.2f} s", ours, f"{second:.3f} s", f"{peak_memory(folder, size):.0f} MB"]


def write_folder(folder: Path, count: int, shape: tuple[int, int], mode: str, suffix: str) -> None:
    """Write ten classes of smooth pictures with some grain, which compress as photos do."""
    random = np.random.default_rng(0)
    for label in range(10):
        coarse = Image.fromarray(random.integers(20, 236, (6, 6, 3), np.uint8))
        smooth = np.asarray(coarse.resize(shape[::-1], Image.Resampling.BILINEAR))
        picture = Image.fromarray(smooth + random.integers(0, 12, (*shape, 1), np.uint8))
        file = io.BytesIO()
        picture.convert(mode).save(file, "JPEG" if suffix == "jpg" else suffix, quality=90)
        (folder / str(label)).mkdir(parents=True)
        for number in range(count // 10):
            (folder / str(label) / f"{number}.{suffix}").write_bytes(file.getvalue())


def peak_memory(source: Path, size: int) -> float:
    """Return the peak resident MB of a new process that loads a source for the first time."""
    with tempfile.TemporaryDirectory() as cache:
        return measure(*load_command(source, f"image_size={size}"), LALPHA_CACHE=cache)[1] / 1e6


def load_command(source: Path, arguments: str = "") -> list[object]:
    """Return a command that only loads a source."""
    return [sys.executable, "-c", _LOAD.format(arguments), source]


def keras_pass(folder: Path, size: int, gray: bool) -> Callable[[], object]:
    """Return a pass over Keras's data set, at its defaults."""
    import keras
    import tensorflow as tf

    list(tf.data.Dataset.range(2).map(tf.square))  # Starting TensorFlow is not timed.
    options = {"image_size": (size, size), "color_mode": "grayscale" if gray else "rgb"}
    read = keras.utils.image_dataset_from_directory
    return lambda: sum(1 for _ in read(folder, verbose=False, **options))


def first_load(folder: Path, size: int) -> Callable[[], object]:
    """Return a load into an empty cache."""
    load = second_load(folder, size)

    def load_anew() -> None:
        os.environ["LALPHA_CACHE"] = tempfile.mkdtemp(dir=folder.parent)
        load()

    return load_anew


def second_load(folder: Path, size: int) -> Callable[[], object]:
    """Return a load from the cache that `first_load` left."""
    from lalpha_keras.datasets import load, own  # noqa: F401 (imports are not timed)

    def load_quietly() -> None:
        with contextlib.redirect_stderr(io.StringIO()):
            load(folder, image_size=size).fingerprint()

    return load_quietly
