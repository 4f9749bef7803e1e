"""Estimate how long a trial takes, by timing a little of each part of it."""

import dataclasses
import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.datasets.dataset import Dataset
from lalpha_keras.datasets.options import size_of
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.runs import data
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.run import prepare
from lalpha_keras.runs.settings import Resolved


def seconds(settings: Resolved, reuse: Reuse) -> tuple[float, float]:
    """Return the seconds for each epoch, with its scores and checkpoint, and once for the run."""
    # So that an estimate needs no download, unless a score needs the real classes.
    if settings.dataset in BUILT_IN and not data.is_tested(settings):
        data.substitute(settings, reuse, _noise(settings))
    with tempfile.TemporaryDirectory() as folder:
        training = prepare(dataclasses.replace(settings, out_dir=folder), reuse)
        gan, board, size = training.gan, training.board, settings.batch_size
        steps = min(training.steps, max(2, gan.quiet_steps))
        rows = np.arange(size * steps * settings.d_steps) % len(training.data.images)
        parts = training.data.images, training.data.labels
        x, y = (None if part is None else part[rows] for part in parts)
        step = _time(lambda: gan.fit(x, y, batch_size=size, verbose=0)) / steps
        saving = _time(lambda: gan.save(Path(folder) / "gan.keras"))
    chunk = 4 * gan.sampler.chunk_size
    sampling = _time(lambda: gan.sample(chunk)) * board.count() / chunk
    features, few = 0.0, Examples.of(training.data.images).first(16)
    if network := board.network:
        features = _time(lambda: network(few)) * settings.num_images / few.count
    scoring = sampling + features * (not training.deferred)
    epoch = step * training.steps + (saving + scoring) / settings.eval_every
    return epoch, features * bool(training.deferred)


def _noise(settings: Resolved) -> Dataset:
    count, *shape = BUILT_IN[settings.dataset].shape
    if shape[1:] and settings.image_size:
        shape[:2] = size_of(settings.image_size)
    dtype = np.uint8 if shape[1:] else np.float32
    one = np.random.default_rng(0).integers(256, size=math.prod(shape)).astype(dtype)
    return Dataset(np.broadcast_to(one.reshape(shape), (count, *shape)), np.arange(count) % 10)


def _time(work: Callable[[], object]) -> float:
    work()  # The first call compiles.
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
