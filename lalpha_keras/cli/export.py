"""Write a run's best generator for programs that do not have this package.

export --run=runs/quickstart --out=digits_model
export --run=runs/quickstart --out=digits.onnx
export --run=runs/quickstart --out=digits.tflite
"""

import dataclasses
from collections.abc import Sequence

from lalpha_keras import messages, runs
from lalpha_keras.cli import command, generators
from lalpha_keras.declare import setting
from lalpha_keras.runs import outputs


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(generators.Chosen):
    """The flags of `bin/export`."""

    out: str = setting(
        "The export",
        dataclasses.MISSING,
        "NAME.onnx for ONNX, NAME.tflite for LiteRT, or a folder for a SavedModel: a new one, or "
        "a SavedModel to replace.",
    )


def main(words: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    return command.run(Options, _export, __doc__, words)


def _export(options: Options) -> None:
    folder = runs.RunFolder(options.run)
    out = outputs.harmless("out", options.out, [folder.read_summary()["settings"]["dataset"]])
    sampler = folder.sampler(options.module, options.epoch)
    with messages.waiting("Exporting"):
        sampler.export(out)
    print(out)
