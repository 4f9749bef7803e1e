"""Train a GAN. The same command on the same folder resumes it.

  train --flagfile=configs/mnist_vanilla_slk.flags --seed=500
  train --dataset=mnist-5k --gan_type=alpha --alpha_d=1 --alpha_g=5
  train --dataset=scans/ --image_size=64

--flagfile=FILE reads flags from a file, and later flags win.
"""

import dataclasses
import json
import signal
import sys
from collections.abc import Sequence

from lalpha_keras import runs
from lalpha_keras.cli import command, flag_files
from lalpha_keras.declare import setting


@dataclasses.dataclass(frozen=True)
class Options(runs.Settings):
    """A run's settings, and whether to start it."""

    dry_run: bool = setting("Run", False, "Check everything and describe the run; write nothing.")


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    return command.run(Options, _train, __doc__ + flag_files.list_shipped(""), words)


def _train(options: Options) -> int:
    values = dict(vars(options))
    is_dry, settings = values.pop("dry_run"), runs.Settings(**values)
    if is_dry:
        print(runs.describe(settings))
        return 0
    summary = runs.train(settings)
    if "settings" in summary:  # Of several workers, the chief.
        shown = "status", "epochs", "best_epoch", "best_scores", "last_scores", "protocols"
        result = {x: summary.get(x) for x in shown} | {"health": summary.get("health", [])}
        print(json.dumps({"run": summary["settings"]["out_dir"]} | result))
    if summary["status"] == "collapsed":
        kept = summary.get("best_epoch") and f" Epoch {summary['best_epoch']}'s generator is kept."
        print(f"Collapsed: {summary['reason']}.{kept or ''}", file=sys.stderr)
        return command.EXIT_COLLAPSED
    if summary["status"] == "interrupted":
        print("Stopped. The same command goes on after the last saved epoch.", file=sys.stderr)
        return 128 + signal.Signals[str(summary["reason"])]
    return 0
