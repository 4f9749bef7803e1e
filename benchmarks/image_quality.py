"""Train on images with no flags, and print how far the kept generator's samples are from them.

python -m benchmarks.image_quality horses/ glioma.npy --seeds 1 2 3
python -m benchmarks.image_quality horses/ --architecture=tuned

The distance is Fréchet's, between the DINOv2 features of the first 2,000 images and 1,000 new
samples. No discriminator reads that network. The runs stay under runs/image_quality, each with
its first 96 samples as `unpicked.png`, and an interrupted one is resumed.
"""

import argparse
import os
import time
from pathlib import Path

import lalpha_keras as lk
from lalpha_keras import pictures
from lalpha_keras.cli import command
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.runs import data

_REAL, _SAMPLES, _SHOWN = 2000, 1000, 96
_HEADINGS = "Images", "Count", "Shape", "Seed", "Distance", "Memorisation", "Best epoch", "Minutes"


def measure(source: str, seed: int, flags: list[str]) -> list[object]:
    """Train a run, and return its row of the table."""
    name = Path(source).stem
    folder = Path("runs/image_quality", " ".join([name, *flags]).replace("/", "_"), f"seed={seed}")
    words = [f"--dataset={source}", f"--out_dir={folder}", f"--seed={seed}", *flags]
    settings, start = command.parse(lk.runs.Settings, words), time.perf_counter()
    summary = lk.runs.train(settings)
    minutes = (time.perf_counter() - start) / 60
    if summary["status"] != "finished":
        raise SystemExit(f"{name} {summary['status']}: {summary['reason']}")
    real = data.read(settings).images
    fake = lk.runs.RunFolder(folder).sampler().sample(_SAMPLES, seed + 1)
    pictures.save_grid(fake[:_SHOWN], folder / "unpicked.png", 16)
    board = lk.metrics.Scoreboard(real[:_REAL], ["fid"], _REAL, "dinov2", distinct=False)
    distance = board(Examples.of(fake))["fid"]
    return [
        *(name, f"{len(real):,}", "×".join(map(str, real.shape[1:])), seed, round(distance)),
        f"{lk.metrics.memorisation(real, fake):.1%}",
        *(f"{summary['best_epoch']} of {summary['epochs']}", f"{minutes:.1f}"),
    ]


def main() -> None:
    """Print a Markdown table, with a row for each set and seed."""
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other flags go to train.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("sets", nargs="+", help="What --dataset takes.")
    parser.add_argument("--seeds", nargs="+", type=int, default=[42])
    options, flags = parser.parse_known_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    print(f"| {' | '.join(_HEADINGS)} |\n|{'---|' * len(_HEADINGS)}")
    for source in options.sets:
        for seed in options.seeds:
            print(f"| {' | '.join(map(str, measure(source, seed, flags)))} |", flush=True)


if __name__ == "__main__":
    main()
