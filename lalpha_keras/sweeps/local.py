"""Run trials on this machine: a worker for each core, or for each GPU."""

import dataclasses
import logging
import multiprocessing.connection
import time
from collections.abc import Iterator, Sequence
from typing import Any

from lalpha_keras import devices
from lalpha_keras.machine import cores
from lalpha_keras.runs.summary import ENDED
from lalpha_keras.sweeps.grid import Trial
from lalpha_keras.sweeps.worker import Reply, Worker

# TensorFlow never gives all its memory back. By this age a fresh start costs next to nothing.
_RETIREMENT_SECONDS = 600


@dataclasses.dataclass(frozen=True)
class Local:
    """Runs trials side by side, in `workers` processes; by default one for each GPU or core.

    A trial's rounding depends on its threads. So on a CPU each has one, however many workers
    there are, unless its settings say otherwise.
    """

    workers: int | None = None

    def width(self, trials: Sequence[Trial]) -> int:
        """Return how many trials run at once."""
        usual = len(_gpus()) or max(1, cores() // (trials[0].settings.threads or 1))
        return min(self.workers or usual, len(trials))

    def start_worker(self, trial: Trial, gpu: str | None = None) -> Worker:
        """Return a new worker for trials like this one."""
        return Worker(trial.settings.threads or (None if _gpus() else 1), gpu)

    def run(self, trials: Sequence[Trial]) -> Iterator[tuple[Trial, Reply]]:
        """Yield each trial as it ends. Closing the iterator stops the rest cleanly."""
        waiting, gpus = list(trials), _gpus() or [""]
        workers: list[Any] = []
        if trouble := devices.trouble():
            logging.getLogger(__name__).warning(trouble)
        try:
            for slot in range(self.width(trials)):
                workers.append(self.start_worker(trials[0], gpus[slot % len(gpus)]))
                workers[-1].send(_pick(waiting, workers[-1], workers))
            while workers:
                worker: Any = multiprocessing.connection.wait(workers)[0]
                reply = worker.receive()
                yield worker.trial, reply
                if reply["status"] == "refused" and not worker.trial.folder.path.exists():
                    # Its settings are at fault, and so are its other seeds'.
                    alike = [x for x in waiting if x.combination == worker.trial.combination]
                    waiting = [x for x in waiting if x.combination != worker.trial.combination]
                    yield from ((trial, reply) for trial in alike)
                is_young = time.monotonic() - worker.started < _RETIREMENT_SECONDS
                if not (waiting and is_young and reply["status"] in ENDED):
                    workers.remove(worker)
                    worker.close()
                    if not waiting:
                        continue
                    workers.append(worker := self.start_worker(trials[0], worker.gpu))
                worker.send(_pick(waiting, worker, workers))
        finally:
            for end in Worker.stop, Worker.close:
                for worker in workers:
                    end(worker)


def _pick(waiting: list[Trial], worker: Worker, workers: list[Worker]) -> Trial:
    """Take a trial whose step the worker has compiled, or else one that no other worker has."""
    compiled = {x: x.trial.settings.compiled() for x in (*workers, worker) if x.trial}

    def rank(index: int) -> int:
        step = waiting[index].settings.compiled()
        return 0 if step == compiled.get(worker) else 2 if step in compiled.values() else 1

    return waiting.pop(min(range(min(len(waiting), 1000)), key=rank))


def _gpus() -> list[str]:
    return devices.cards() if devices.has_gpu() else []
