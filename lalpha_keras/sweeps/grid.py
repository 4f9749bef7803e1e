"""Turn settings, their variations and seeds into trials, each with a run folder."""

import collections
import contextlib
import dataclasses
import itertools
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lalpha_keras import files
from lalpha_keras.declare import Bearing
from lalpha_keras.errors import InputError, require
from lalpha_keras.runs import as_begun, families, formats
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import Resolved, Settings, bearing_on, warn_of_unread

type Axis = Sequence[Mapping[str, Any]]
MAX_TRIALS = 100_000


class Trial(NamedTuple):
    """One run of a sweep, with resolved settings."""

    root: Path
    settings: Resolved

    @property
    def folder(self) -> RunFolder:
        """Its run folder."""
        return RunFolder(self.settings.out_dir)

    @property
    def name(self) -> str:
        """Its folder within the sweep's."""
        return self.folder.path.relative_to(self.root).as_posix()

    @property
    def combination(self) -> Path:
        """The folder that it shares with its other seeds."""
        return Path(self.settings.out_dir).parent

    @property
    def log(self) -> Path:
        """Where its messages go."""
        return self.root / "logs" / f"{self.name}.log"

    def is_done(self) -> bool:
        """Say whether it has finished or collapsed."""
        return self.folder.is_done(self.settings)


def plan(
    base: Settings,
    axes: Sequence[Axis],
    seeds: Sequence[int],
    root: files.PathLike,
    reuse: Reuse | None = None,
) -> list[Trial]:
    """Return a trial for each combination and seed, in the folder that has it if one does.

    Args:
        base: What the trials share.
        axes: Each is a list of alternatives, and each alternative gives some settings values.
        seeds: Every combination runs with each.
        root: The sweep's folder.
        reuse: Keeps the data that was loaded, for `run`.
    """
    names = [name for axis in axes for name in axis[0]]
    can_vary = _key(Settings()).keys() - {"seed"}
    expected = "of settings that change the training or the scores, each once; seeds have `seeds`"
    require(len(set(names) & can_vary) == len(names), "axes", names, expected)
    count = math.prod(map(len, axes)) * len(seeds)
    require(0 < count <= MAX_TRIALS, "The number of trials", count, f"from 1 to {MAX_TRIALS:,}")
    require(not base.strategy, "strategy", base.strategy, "left out: a trial takes one device")
    root, reuse = folder_for_runs(root), reuse or Reuse()

    varied = [{k: v for part in x for k, v in part.items()} for x in itertools.product(*axes)]
    given = [dataclasses.replace(base, **values) for values in varied]
    stored = _runs_under(root)
    found = {tuple(_key(x).values()): at for at, x in stored.items()}
    on_data = collections.defaultdict(list)  # By its name alone, since it may have moved.
    for run in stored.values():
        on_data[Path(run.dataset).name].append(vars(run))
    resolved = [
        as_begun.earlier_defaults(x, reuse, lambda now: on_data[Path(now.dataset).name])
        for x in given
    ]
    _refuse_mixed_objectives(given, resolved)
    warn_of_unread(sorted(set.intersection(*(set(x.without_effect()) for x in resolved))))

    trials: dict[tuple[Any, ...], Trial] = {}
    for (values, settings), seed in itertools.product(zip(varied, resolved, strict=True), seeds):
        settings = dataclasses.replace(settings, seed=seed)
        key = tuple(_key(settings).values())
        folder = RunFolder(found.get(key, root / _label(values) / f"seed={seed}"))
        settings = folder.continuing(dataclasses.replace(settings, out_dir=str(folder.path)))
        trials.setdefault(key, Trial(root, as_begun.channels(settings, reuse, folder.stored())))
    for trial in trials.values():
        trial.folder.require_compatible(trial.settings, is_final=True)
    return list(trials.values())


def folder_for_runs(given: files.PathLike) -> Path:
    """Return its absolute path, unless it is a file or holds a run itself."""
    root = files.local(given).absolute()
    is_run = RunFolder(root).summary.exists() or root.is_file()
    require(not is_run, "out_dir", str(root), "a folder for runs, not a file or a run itself")
    return root


def _refuse_mixed_objectives(given: list[Settings], resolved: list[Resolved]) -> None:
    objectives = {
        after.non_saturating
        for before, after in zip(given, resolved, strict=True)
        if before.non_saturating is None
        and not before.g_loss
        and families.chosen(vars(before)).has_both_forms()
    }
    if len(objectives) > 1:
        raise InputError(
            "By default `alpha_g=1` is non-saturating and other values are saturating, so this "
            "sweep would mix the two objectives. Give `non_saturating=True` or "
            "`non_saturating=False`."
        )


def _key(settings: Settings) -> dict[str, Any]:
    """Return what makes a trial the same as a run, whatever its folder is called."""
    names = bearing_on(Bearing.TRAINING | Bearing.SCORING | Bearing.SOURCE)
    return {name: getattr(settings, name) for name in names if name not in formats.CONVENTIONS}


def _runs_under(root: Path) -> dict[Path, Settings]:
    """Return each run's folder and settings."""
    found = {}
    for summary in sorted(root.glob("*/*/summary.json")):
        with contextlib.suppress(InputError):  # A damaged one is refused if a trial needs it.
            settings = RunFolder(summary.parent).read_summary()["settings"]
            found[summary.parent] = Settings.from_saved_form(settings)
    return found


def _label(values: Mapping[str, Any]) -> str:
    """Name a combination. Where that loses characters, a checksum keeps the names apart."""
    exact = ",".join(
        f"{name}={'default' if value is None else str(value).removesuffix('.0')}"
        for name, value in values.items()
    )
    safe = re.sub(r"[^\w.,=+-]+", "_", exact, flags=re.ASCII)[-150:]
    return (safe or "base") if safe == exact else f"{safe}-{zlib.crc32(exact.encode()):08x}"
