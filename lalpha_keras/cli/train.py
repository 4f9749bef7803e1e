"""Train a GAN. The same command on the same folder resumes it.

  train --flagfile=configs/mnist_vanilla_slk.flags --seed=500
  train --dataset=mnist-5k --gan_type=alpha --alpha_d=1 --alpha_g=5

--flagfile=FILE reads flags from a file, and later flags win.
"""

import dataclasses
import json
import signal
import sys
import textwrap
from collections.abc import Sequence

from lalpha_keras import runs
from lalpha_keras.cli import command, flag_files
from lalpha_keras.runs.declare import setting


@dataclasses.dataclass(frozen=True)
class Options(runs.Settings):
    """A run's settings, and whether to start it."""

    dry_run: bool = setting("Run", False, "Check everything and describe the run; write nothing.")


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    names = ", ".join(sorted(path.stem for path in flag_files.SHIPPED.glob("*.flags")))
    shipped = textwrap.fill(f"These are found as configs/NAME.flags from anywhere: {names}.", 80)
    return command.run(Options, _train, f"{__doc__}{shipped}", words)


def _train(options: Options) -> int:
    values = dataclasses.asdict(options)
    is_dry, settings = values.pop("dry_run"), runs.Settings(**values)
    if is_dry:
        print(runs.describe(settings))
        return 0
    summary = runs.train(settings)
    shown = "status", "epochs", "best_epoch", "best_scores", "last_scores", "protocols"
    print(json.dumps({"run": settings.resolved().out_dir} | {key: summary[key] for key in shown}))
    if summary["status"] == "collapsed":
        kept = summary["best_epoch"] and f" The generator of epoch {summary['best_epoch']} is kept."
        print(f"Collapsed: {summary['reason']}.{kept or ''}", file=sys.stderr)
        return command.EXIT_COLLAPSED
    if summary["status"] == "interrupted":
        print(
            f"Stopped. The same command goes on after epoch {summary['epochs']}.", file=sys.stderr
        )
        return 128 + signal.Signals[summary["reason"]]
    return 0
