"""Compare losses fairly: search each one's learning rate, then run it on fresh seeds.

Every entrant plays the heats, on points, and the best few play the finals, on images. The same
command again does only what is missing.

league --images=flowers/
league --images=flowers/ --seeds=1-30 --executor=slurm
league --entrants=ordinary,hinge,my_loss.flags --finals=none

"""

import dataclasses
import functools
import json
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lalpha_keras import files, parts, runs
from lalpha_keras.cli import command, executors, flag_files, sweep
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.declare import Declared, between, setting
from lalpha_keras.errors import InputError, require
from lalpha_keras.runs import outputs
from lalpha_keras.runs.folder import AnotherRunError
from lalpha_keras.runs.settings import names_code

league = parts.Later("lalpha_keras.league")  # It imports pandas and Matplotlib.
_SHIPPED = flag_files.SHIPPED / "league"
_USUAL_SEEDS = {"heats": "1-10", "finals": "1-5"}
_BASELINE, _NO_DATA = "ordinary", "(none)"
_flag = functools.partial(setting, "League")


@dataclasses.dataclass(frozen=True)
class Contest(Declared):
    """Who plays what."""

    images: str | None = _flag(
        None, "A small set of real images, as train's --dataset, for each task that names no data."
    )
    entrants: str = _flag(
        "all",
        "Shipped entrants' names, or your own flag files, joined by commas. The first is the "
        "baseline, and all stands for every shipped one, with ordinary first.",
    )
    heats: str = _flag(
        "ring,ring_penalty,uneven,uneven_penalty",
        "The tasks that every entrant plays: shipped names or your own sweep files, or none.",
    )
    finals: str = _flag("stacks,images", "The tasks that the best entrants play, or none.")
    finalists: int = _flag(
        4, "How many play those, with the baseline; all do if there are no heats.", between(1, 1000)
    )
    seeds: str | None = _flag(
        None,
        "The seeds of the final figures; by default {heats} in the heats and {finals} in the "
        "finals.".format_map(_USUAL_SEEDS),
        executors.SEEDS,
    )
    data_dir: str | None = _flag(None, "Read MNIST from this folder instead of downloading it.")
    out_dir: str = _flag("runs/league", "The league's folder.")


@dataclasses.dataclass(frozen=True)
class Options(executors.Where, Contest):
    """Who plays what, and where."""


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    names = f"The shipped entrants are {', '.join(_shipped(_SHIPPED / 'entrants'))}."
    return command.run(Options, _league, __doc__ + textwrap.fill(names, 80), words)


def _league(options: Options) -> int:
    if images := options.images:
        is_there = images in BUILT_IN or names_code(images) or Path(images).expanduser().exists()
        require(is_there, "--images", images, "a folder or a file of images")
    entrants = [
        league.Entrant(name, _parse(runs.Settings, path))
        for name, path in _files("--entrants", options.entrants, _SHIPPED / "entrants")
    ]
    heats, finals = (list(_tasks(options, stage)) for stage in _USUAL_SEEDS)
    datasets = [task.settings.dataset for task in (*heats, *finals)]
    root = outputs.harmless("out_dir", options.out_dir, datasets)
    where = options.chosen_executor()
    try:
        with executors.stopping_cleanly():
            outcomes = league.play(entrants, heats, finals, root, where, options.finalists)
    except AnotherRunError as error:
        entry = error.path.parents[1]
        raise InputError(
            f"{error.fault} Give the changed task or entrant a new name, or delete "
            f"{entry.parent} or {entry} to have it played again."
        ) from error
    except league.Unfinished as error:
        print(json.dumps({"league": str(root), **error.counts}))
        return executors.exit_status(error.counts, root)
    print(json.dumps({"league": str(root), "report": str(league.write(outcomes, root / "report"))}))
    return 0


def _tasks(options: Options, stage: str) -> Iterator[Any]:
    seeds = executors.seeds(options.seeds or _USUAL_SEEDS[stage])
    for name, path in _files(f"--{stage}", getattr(options, stage), _SHIPPED):
        data = {"dataset": options.images or _NO_DATA, "data_dir": options.data_dir}
        given = _parse(sweep.Options, path, *(f"--{k}={x}" for k, x in data.items() if x))
        if given.dataset == _NO_DATA:
            raise InputError(
                f"The task {name} needs --images, such as a folder of a thousand photographs. "
                f"Give that, or leave it out of --{stage}."
            )
        yield league.Task(name, *given.contents(), seeds)


def _files(flag: str, text: str, shipped: Path) -> Iterator[tuple[str, Path]]:
    """Yield the name and the path of each flag file that the text lists."""
    known = _shipped(shipped)
    words = [x.strip() for x in text.split(",") if text != "none"]
    for word in dict.fromkeys(y for x in words for y in (known if x == "all" else [x])):
        path = shipped / f"{word}.flags" if word in known else files.local(word)
        require(path.is_file(), flag, word, f"a flag file, or one of {', '.join(known)}")
        yield path.stem, path


def _parse[Flags: Declared](kind: type[Flags], path: Path, *defaults: str) -> Flags:
    try:
        return command.parse(kind, [*defaults, f"--flagfile={path}"])
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error


def _shipped(folder: Path) -> list[str]:
    return sorted(flag_files.names_in(folder), key=lambda name: name != _BASELINE)
