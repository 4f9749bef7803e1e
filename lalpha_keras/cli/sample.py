"""Draw samples from a run's best generator.

sample --run=runs/quickstart --n=100 --out=digits.png
"""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lalpha_keras import files, runs
from lalpha_keras.cli import command
from lalpha_keras.errors import require
from lalpha_keras.runs.declare import SEED, Declared, between, setting

if TYPE_CHECKING:
    from lalpha_keras.gan.sampling import Sampler

MAX_IN_PICTURE = 100_000


@dataclasses.dataclass(frozen=True)
class Options(Declared):
    """The flags of `bin/sample`."""

    run: str = setting("Flags", dataclasses.MISSING, "The run folder.")
    out: str = setting(
        "Flags", "samples.png", "A .png grid or plot, an .npy array, or a new folder of images."
    )
    n: int = setting("Flags", 64, "How many samples.", between(1, 10**9))
    seed: int = setting("Flags", 0, "Fixes the samples; a larger --n only adds to them.", SEED)


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    return command.run(Options, _sample, __doc__, words)


def _sample(options: Options) -> None:
    out = Path(options.out).expanduser()
    is_folder = out.is_dir() or options.out.endswith("/") or not out.suffix
    write = _folder if is_folder else {".png": _picture, ".npy": _array}.get(out.suffix.lower())
    require(write, "--out", options.out, "a .png file, an .npy file or a folder")
    is_taken = is_folder and out.exists() and (out.is_file() or any(out.iterdir()))
    require(not is_taken, "--out", options.out, "a new or empty folder")
    expected = f"at most {MAX_IN_PICTURE:,} for one picture; an .npy file or a folder takes more"
    require(write is not _picture or options.n <= MAX_IN_PICTURE, "--n", options.n, expected)
    if write:
        write(runs.RunFolder(options.run).sampler(), options, out)
    print(out)


def _picture(sampler: "Sampler", options: Options, out: Path) -> None:
    from lalpha_keras import pictures, pixels

    save = pictures.save_grid if pixels.is_image(sampler.shape) else pictures.save_scatter
    save(sampler.sample(options.n, options.seed), out)


def _array(sampler: "Sampler", options: Options, out: Path) -> None:
    from numpy.lib import format as npy

    with files.replacing(out) as draft, draft.open("wb") as stream:
        for index, chunk in enumerate(sampler.chunks(options.n, options.seed)):
            if index == 0:
                header = npy.header_data_from_array_1_0(chunk)
                npy.write_array_header_1_0(stream, header | {"shape": (options.n, *sampler.shape)})
            stream.write(chunk.tobytes())


def _folder(sampler: "Sampler", options: Options, out: Path) -> None:
    from lalpha_keras import pictures, pixels

    require(pixels.is_image(sampler.shape), "--out", options.out, "a .png or .npy file for points")
    out.mkdir(parents=True, exist_ok=True)
    images = itertools.chain.from_iterable(sampler.chunks(options.n, options.seed))
    for index, image in enumerate(images):
        pictures.as_picture(image).save(out / f"{index:0{len(str(options.n - 1))}}.png")
