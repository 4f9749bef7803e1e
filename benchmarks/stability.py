"""Train step by step, and print what the discriminator's logits, gradient and Adam do.

python -m benchmarks.stability --flagfile=configs/mnist_fast.flags --alpha_d=0.5

The flags are those of train, and must leave --beta_1 at 0, so that Adam's first moment is the
gradient. Nothing is written. Each row gives the extremes of the steps since the row before.
"""

import argparse
import os
import tempfile
from typing import Any

import numpy as np

from lalpha_keras import internals, pixels
from lalpha_keras.cli import command
from lalpha_keras.runs import run
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import Settings

_HEADINGS = (
    *("Steps", "Lowest real logit", "Highest generated logit", "Median gradient"),
    *("Longest gradient", "Adam's scale at the end", "Median update, in rates"),
)


def step(gan: Any, real: np.ndarray) -> list[float]:
    """Take one, and return D's extreme logits before it, and its gradient and Adam's state."""
    z = np.random.default_rng(gan.steps.numpy()).normal(size=(len(real), *gan.sampler.latent_shape))
    floats = pixels.rescale(real.astype(float), pixels.BYTES, pixels.SIGNED)
    logits = gan.logits(floats), gan.logits(gan.generator(z))
    gan.train_on_batch(real)
    adam = gan.d_optimizer
    pairs = (internals.adam_moments(adam, x) for x in gan.discriminator.trainable_weights)
    first, second = (np.concatenate(list(map(np.ravel, x))) for x in zip(*pairs, strict=True))
    scale = np.sqrt(second.astype(float) / (1 - adam.beta_2 ** int(adam.iterations)))
    update = np.mean(np.abs(first) / (scale + adam.epsilon))
    return [logits[0].min(), logits[1].max(), *np.linalg.norm([first, scale], axis=1), update]


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--rows", nargs="+", type=int, default=[10, 30, 100, 200, 400, 600])
    options, flags = parser.parse_known_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with tempfile.TemporaryDirectory() as out:
        training = run.prepare(command.parse(Settings, [*flags, f"--out_dir={out}"]), Reuse())
    if training.settings.beta_1:
        parser.error("it needs --beta_1=0")
    images, random, done = training.data.images, np.random.default_rng(0), 0
    print(f"| {' | '.join(_HEADINGS)} |\n|{'---|' * len(_HEADINGS)}")
    for end in options.rows:
        batches = random.integers(len(images), size=(end - done, training.settings.batch_size))
        real, fake, length, scale, update = np.transpose(
            [step(training.gan, images[rows]) for rows in batches]
        )
        row = real.min(), fake.max(), np.median(length), length.max(), scale[-1], np.median(update)
        print(f"| {done + 1}–{end} | {' | '.join(f'{x:.3g}' for x in row)} |", flush=True)
        done = end


if __name__ == "__main__":
    main()
