"""Run trials as a Slurm job array, through submitit."""

import contextlib
import dataclasses
import json
import logging
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lalpha_keras import files, messages
from lalpha_keras.errors import InputError, require
from lalpha_keras.sweeps.grid import Trial
from lalpha_keras.sweeps.local import Local
from lalpha_keras.sweeps.worker import Reply

_logger = logging.getLogger(__name__)
_LONGEST_ARRAY = 1000  # Slurm's default MaxArraySize is 1001.
_MOST_TIMEOUTS = 100
_QUEUE_IS_FULL = re.compile("(Max|Grp)SubmitJob|temporarily unavailable")
_SECONDS_BETWEEN_LOOKS = 1.0, 30.0


@dataclasses.dataclass(frozen=True)
class Slurm:
    """Submits a job for each trial. One that is pre-empted or timed out is requeued, and resumes.

    Attributes:
        workers: The most jobs of an array that run at once.
        minutes: Each job's time limit, which must be longer than an epoch.
        options: Further `sbatch` options, such as {"partition": "gpu", "gres": "gpu:1"}.
        wait: Whether to wait for the jobs. They go on without the waiting process.
    """

    workers: int | None = None
    minutes: int = 240
    options: Mapping[str, str | bool] = dataclasses.field(default_factory=dict)
    wait: bool = True

    def width(self, trials: Sequence[Trial]) -> int:
        """Return how many trials run at once, if the cluster has room."""
        return min(self.workers or _LONGEST_ARRAY, len(trials))

    def run(self, trials: Sequence[Trial]) -> Iterator[tuple[Trial, Reply]]:
        """Submit the trials that are not in the queue yet, and yield each as it leaves it."""
        require(shutil.which("sbatch"), "executor", "slurm", "local where there is no sbatch")
        record = trials[0].root / "slurm" / "jobs.json"
        jobs = json.loads(record.read_text(encoding="utf-8")) if record.exists() else {}
        queued = _queue()
        new = [x for x in trials if jobs.get(x.name) not in queued and not x.is_done()]
        count, size, (pause, longest) = len(new), _LONGEST_ARRAY, _SECONDS_BETWEEN_LOOKS
        while new:
            if submitted := self._submit(new[:size]):
                files.write_text(record, json.dumps(jobs := jobs | submitted, indent=2))
                del new[:size]
            elif (size := min(size, len(new)) // 2) == 0:
                _logger.info(f"Slurm's queue is full; {len(new)} wait here until it has room.")
                size = _await_room()
        _logger.info(f"Submitted {count} to Slurm; they go on if this stops.")

        waiting = list(trials)
        while self.wait and waiting:
            time.sleep(pause := min(pause * 1.1, longest))
            with contextlib.suppress(ConnectionError):  # A busy controller is no reason to stop.
                queued = _queue()
                ended = [trial for trial in waiting if jobs.get(trial.name) not in queued]
                waiting = [trial for trial in waiting if jobs.get(trial.name) in queued]
                yield from ((trial, _outcome(trial, jobs.get(trial.name))) for trial in ended)

    def _submit(self, trials: Sequence[Trial]) -> dict[str, str]:
        """Return each trial's job, or none if the user may not queue so many more."""
        import submitit

        folder = trials[0].root / "slurm"
        require("%" not in str(folder), "out_dir", str(folder.parent), "without a %, for Slurm")
        executor = submitit.SlurmExecutor(folder, max_num_timeout=_MOST_TIMEOUTS)
        executor.update_parameters(
            job_name="lalpha-sweep",
            time=self.minutes,
            signal_delay_s=min(90, self.minutes * 10),
            cpus_per_task=trials[0].settings.threads or 1,
            array_parallelism=self.width(trials),
            stderr_to_stdout=True,
            wckey=None,
            additional_parameters={"requeue": True, **self.options},
        )
        own = {k: v for k, v in os.environ.items() if k.startswith(("SBATCH_", "SLURM_CONF"))}
        try:
            with submitit.helpers.clean_env():  # A job that submits would pass on its own cores.
                os.environ.update(own)
                jobs = executor.map_array(Job(), trials)
        except submitit.core.utils.FailedJobError as error:
            if _QUEUE_IS_FULL.search(str(error)) and (trials[1:] or _queue()):
                return {}
            raise InputError(f"sbatch refused the jobs: {' '.join(str(error).split())}") from error
        return {trial.name: job.job_id for trial, job in zip(trials, jobs, strict=True)}


class Job:
    """What a Slurm job does. Training is in a worker, so that signals reach submitit at once."""

    def __init__(self) -> None:
        self._spell = messages.spell

    def __call__(self, trial: Trial) -> None:
        """Train, or go on training."""
        with messages.spelt(self._spell), contextlib.closing(Local().start_worker(trial)) as worker:
            worker.send(trial)
            reply = worker.receive()
        if reply["status"] == "interrupted":
            # Slurm's SIGTERM reached the worker. The job must not end before Slurm requeues it.
            time.sleep(60)
        if not trial.is_done():
            raise RuntimeError(self._spell(f"{reply['status']}: {reply['reason']}"))

    def checkpoint(self, trial: Trial) -> Any:
        """Tell submitit to requeue the same job; the run folder has the state."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, trial)


def _queue() -> set[str]:
    command = ["squeue", "--me", "--array", "--noheader", "--format=%i"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise ConnectionError(f"squeue failed: {result.stderr.strip()}")
    return set(result.stdout.split())


def _await_room() -> int:
    """Wait until some of the user's jobs have left the queue, and return how many."""
    before = _queue()
    while before:
        time.sleep(_SECONDS_BETWEEN_LOOKS[1])
        with contextlib.suppress(ConnectionError):
            if gone := before - _queue():
                return min(len(gone), _LONGEST_ARRAY)
    return 1


def _outcome(trial: Trial, job: str | None) -> Reply:
    if trial.is_done():
        return trial.folder.read_summary()
    return {"status": "crashed", "reason": f"job {job} ended early; see {trial.root / 'slurm'}"}
