"""Each setting's best samples, small enough to put in the page."""

import contextlib
import io
import math
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from lalpha_keras import messages, pictures
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.histograms import Histograms
from lalpha_keras.reports.groups import Group, Section

_LONGEST_SIDE, _LONGEST_LARGE_SIDE, _LONGEST_SIDE_OF_TABLES = 480, 800, 2000
_LOSSLESS_BYTES = 48_000
_UNREADABLE = OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError
_DAMAGED = TypeError, zipfile.BadZipFile


class Sample(NamedTuple):
    """A picture and its caption. `data` is empty if the picture is missing or damaged."""

    label: str
    caption: str
    data: bytes = b""
    format: str = "png"
    is_wide: bool = False


def best(section: Section, group: Group, show_data: bool, is_large: bool) -> Sample | None:
    """Return the picture of the best epoch of a group's best run, if any has a score."""
    scored = [(*x.best(section.metric), x) for x in group.shown]
    scored = [x for x in scored if not math.isnan(x[0])]
    if not scored:
        return None
    score, epoch, run = max(scored, key=lambda x: (section.direction * x[0], x[1]))
    caption = f"{section.score_name(section.metric)} {score:.3f}, seed {run.seed}, epoch {epoch}"
    caption += f"; {run.status}" * (run.status != "finished")
    path = run.folder.samples / f"epoch_{epoch:04}.png"
    # The run's own picture of points has the real ones too, and their range for its axes.
    is_private = not (run.shape[2:] or run.dataset in BUILT_IN or show_data)
    is_table = path.with_suffix(".npz").exists()
    with contextlib.suppress(*_UNREADABLE, *_DAMAGED):
        source = _plot(path, is_table) if is_private else path
        with Image.open(source, formats=["PNG"]) as picture:
            if is_table:
                caption += "; real rows are gold, and generated ones black"
                return Sample(group.label, caption, _with_few_colours(picture), is_wide=True)
            side = _LONGEST_LARGE_SIDE if is_large else _LONGEST_SIDE
            return Sample(group.label, caption, *_encoded(picture, side))
    why = messages.spell("holds training data, so only `show_data` shows it")
    why = why if is_private else "is missing or damaged"
    return Sample(group.label, f"{caption}; samples/{path.name} {why}")


def _plot(path: Path, is_table: bool) -> io.BytesIO:
    """Draw a run's picture again without the real points. Their histograms stay."""
    figure, stream = pictures.scatter(np.load(path.with_suffix(".npy"))), io.BytesIO()
    if is_table:
        with path.with_suffix(".npz").open("rb") as file:
            Histograms(**np.load(file)).beside(figure).save(stream, "png")
    else:
        figure.savefig(stream, format="png")
    return stream


def _with_few_colours(picture: Image.Image) -> bytes:
    picture = picture.convert("RGB")
    picture.thumbnail((_LONGEST_SIDE_OF_TABLES, _LONGEST_SIDE_OF_TABLES))
    picture.quantize(64, Image.Quantize.FASTOCTREE).save(stream := io.BytesIO(), "png")
    return stream.getvalue()


def _encoded(picture: Image.Image, side: int) -> tuple[bytes, str]:
    picture = pictures.on_checkerboard(picture) if picture.mode == "RGBA" else picture
    picture = picture.convert("L" if picture.mode == "L" else "RGB")
    picture.thumbnail((side, side))
    picture.save(stream := io.BytesIO(), "png")
    if stream.tell() <= _LOSSLESS_BYTES:
        return stream.getvalue(), "png"
    picture.save(stream := io.BytesIO(), "jpeg", quality=85, subsampling=0)
    return stream.getvalue(), "jpeg"
