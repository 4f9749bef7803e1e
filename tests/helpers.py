"""Tiny models and other things that several test files use."""

import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers

import lalpha_keras as lk

ROOT = Path(__file__).parent.parent
WITHOUT_GC = "import atexit, gc; gc.disable(); atexit.register(gc.freeze)\n"  # It saves 2 s.


def images(count, seed=0):
    return np.random.default_rng(seed).integers(256, size=(count, 4, 4, 1), dtype=np.uint8)


def pair(g_end="tanh", d_end=None):
    """Return networks for 4x4 images, with BatchNorm and dropout, and always the same weights."""
    keras.utils.set_random_seed(0)
    generator = keras.Sequential(
        [
            keras.Input((3,)),
            layers.Dense(8),
            layers.BatchNormalization(),
            layers.Dense(16, g_end),
            layers.Reshape((4, 4, 1)),
        ]
    )
    hidden = [layers.Flatten(), layers.Dense(8, "tanh"), layers.Dropout(0.3)]
    return generator, keras.Sequential([keras.Input((4, 4, 1)), *hidden, layers.Dense(1, d_end)])


def tiny_gan(networks=None, gan_options=None, **options):
    """Return a compiled GAN. Fast kernels are off unless asked for, as they compile slowly."""
    gan = lk.LAlphaGAN(
        *networks or pair(), **{"seed": 1, "fast_kernels": False} | (gan_options or {})
    )
    gan.compile(**{"d_loss": lk.losses.VanillaLoss(), "g_loss": lk.losses.AlphaLoss(2.0)} | options)
    return gan


def state(gan):
    """Return the weights and both optimizers' variables, as one vector."""
    return np.concatenate([np.ravel(v.numpy()) for v in (*gan.weights, *gan.optimizer.variables)])


def python(code, *arguments, cwd=ROOT, **options):
    """Run code in a new process and return what it printed."""
    command = [sys.executable, "-c", WITHOUT_GC + code, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout
