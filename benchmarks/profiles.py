"""Say where a training step's time goes on one thread, from TensorFlow's profiler."""

import concurrent.futures
import multiprocessing
import os
import re
import tempfile
import time
from pathlib import Path

from benchmarks import product
from benchmarks.cases import TRAINING, Training
from benchmarks.timing import Table, Workers
from lalpha_keras.startup import thread_limits

_PROFILED = "projected 64×64×3", "mnist", "rgb", "dcgan 64×64×3"
# Patterns of the profiler's names. XLA hands its matrix products to the library YNNPACK.
_KINDS = {"Matrix products": r":\w*MatMul\w*$|^ynn_fusion", "Stock convolutions": r":\w*Conv2D\w*$"}


def profiles(workers: Workers, data: Path) -> Table:
    """Split the main steps' time by the kind of operation."""
    yield ["Networks", *_KINDS, "The rest"]
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context, _use_one_thread) as pool:
        for case in TRAINING:
            if case.network in _PROFILED and case.usual and not case.gp:
                found = pool.submit(_shares, case).result()
                figures = (f"{x:.0%}" for x in (*found, 1 - sum(found)))
                yield [f"{case.network}, batch {case.batch}", *figures]


def _shares(case: Training) -> list[float]:
    import tensorflow as tf
    from tensorflow.tsl.profiler.protobuf import xplane_pb2

    work = product.training(case)
    work()
    with tempfile.TemporaryDirectory() as folder:
        with tf.profiler.experimental.Profile(folder, tf.profiler.experimental.ProfilerOptions(1)):
            start = time.perf_counter()
            work()
            seconds = time.perf_counter() - start
        trace = xplane_pb2.XSpace.FromString(next(Path(folder).rglob("*.xplane.pb")).read_bytes())
    events = [
        (plane.event_metadata[event.metadata_id].name, event.duration_ps / 1e12 / seconds)
        for plane in trace.planes
        for line in plane.lines
        for event in line.events
    ]
    return [sum(x for name, x in events if re.search(kind, name)) for kind in _KINDS.values()]


def _use_one_thread() -> None:
    os.environ.update(thread_limits(1))
