"""Score a run's best generator, or generated data against real data. Prints one JSON object.

  evaluate --run=runs/quickstart --metrics=fid,kid,precision,recall,memorisation --floor
  evaluate --real=scans/ --fake=samples.npy --image_size=64
  evaluate --run=runs/scans --metrics=usefulness
  evaluate --run=runs/cifar --real=statistics.npz --features=pytorch-fid --num_images=50000

With --run, the data, the scores and the seed are by default the run's own.
"""

import dataclasses
import json
import sys
from collections.abc import Sequence

from lalpha_keras import runs
from lalpha_keras.cli import command
from lalpha_keras.cli.generators import Chosen
from lalpha_keras.declare import SEED, Declared, like, setting
from lalpha_keras.errors import InputError, renaming, require
from lalpha_keras.metrics.catalog import METRICS
from lalpha_keras.runs.settings import Settings


@dataclasses.dataclass(frozen=True)
class Options(Declared):
    """The flags of `bin/evaluate`."""

    run: str | None = like(Chosen, "run")
    epoch: int | None = like(Chosen, "epoch")
    module: tuple[str, ...] = setting(
        "The generator", (), "A module of yours that the run needs; repeatable."
    )
    real: str | None = like(Settings, "dataset")
    fake: str | None = like(
        Settings,
        "dataset",
        "Generated data, in the same forms. Either may be an .npz with mu and sigma.",
    )
    data_dir: str | None = like(Settings, "data_dir")
    image_size: str | None = like(Settings, "image_size")
    channels: int | None = like(Settings, "channels")
    value_range: str | None = like(
        Settings, "value_range", "Black and white in --real, as LOW,HIGH."
    )
    fake_range: str | None = like(Settings, "value_range", "The same in --fake.")
    split: str | None = like(Settings, "split")
    labels: str | None = like(Settings, "labels")
    array: str | None = like(Settings, "array")
    columns: str | None = like(Settings, "columns")
    groups: str | None = like(Settings, "groups")
    header: bool | None = like(Settings, "header")
    skip_unreadable: bool | None = like(Settings, "skip_unreadable")
    classes: str | None = setting("Data", None, "Score only these classes, joined by commas.")

    metrics: str | None = like(Settings, "metrics", "By default fid, and paper_fid if it is quick.")
    features: str | None = like(Settings, "features")
    num_images: int | None = like(
        Settings, "num_images", "Samples a side; by default the run's, or 10,000."
    )
    seed: int | None = setting("Scores", None, "Fixes a run's samples.", SEED)
    floor: bool = setting("Scores", False, "Also score half of the real data against the rest.")
    picture: str = setting("Scores", "memorisation.png", "Where memorisation draws its check.")
    threads: int | None = like(Settings, "threads", "CPU threads; by default all.")


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    return command.run(Options, _evaluate, __doc__, words)


def _evaluate(options: Options) -> None:
    has_pair = options.real and (options.fake or options.floor)
    if options.fake if options.run else not has_pair:
        raise InputError("Give --run=DIR, or --real=DATA with --fake=DATA or --floor.")
    require(options.picture.lower().endswith(".png"), "--picture", options.picture, "a .png file")
    given = {name: x for name, x in dataclasses.asdict(options).items() if x is not None}
    given["modules"] = given.pop("module")
    if options.real:
        given["dataset"] = given.pop("real")
    try:
        with renaming(dataset="real"):
            result = runs.evaluate(**given)
    except FloatingPointError as error:
        raise InputError(f"{options.run}: {error}") from error
    for name, protocol in result.get("protocols", {}).items():
        score, details = METRICS.get(name), result.get("details", {}).get(name)
        if score and score.draws:
            print(f"The check for copies is drawn in {options.picture}", file=sys.stderr)
        elif score and details:
            print(score.explain(details), file=sys.stderr)
        elif 0 < (protocol["real"] or 0) < (protocol["generated"] or 0):
            print(f"{name} uses all {protocol['real']:,} real examples.", file=sys.stderr)
    print(json.dumps(result))
