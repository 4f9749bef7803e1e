"""A process that runs trial after trial, so that importing and compiling are paid for once.

Requests and replies are lines of JSON on its standard input and output. When its input ends,
as it does if its parent dies, it stops.
"""

import base64
import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cloudpickle

from lalpha_keras import messages, runs
from lalpha_keras.errors import InputError, first_line
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.summary import ENDED
from lalpha_keras.startup import thread_limits
from lalpha_keras.sweeps.grid import Trial

type Reply = Mapping[str, Any]


class Worker:
    """The parent's end of one such process.

    Args:
        threads: Its CPU threads, or None for all.
        gpu: The one GPU that it sees, or None to leave that as it is.

    Attributes:
        trial: The one that it was last given.
    """

    def __init__(self, threads: int | None, gpu: str | None = None) -> None:
        self.gpu, self.started = gpu, time.monotonic()
        self.trial: Trial | None = None
        environment = {"TF_CPP_MIN_LOG_LEVEL": "3", **os.environ, **thread_limits(threads)}
        environment["KERAS_BACKEND"] = "tensorflow"
        environment |= {"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
        )
        self._requests: Any = self._process.stdin
        self._replies: Any = self._process.stdout

    def send(self, trial: Trial, task: str = "train") -> None:
        """Have it "train" the trial, or "estimate" its seconds."""
        self.trial, log = trial, str(trial.log) if task == "train" else os.devnull
        # A loss from a notebook travels with the settings, since the worker cannot import it.
        objects = base64.b64encode(cloudpickle.dumps((trial.settings, messages.spell))).decode()
        request = {"task": task, "log": log, "objects": objects, "path": list(map(str, sys.path))}
        with contextlib.suppress(BrokenPipeError):  # `receive` then reports its death.
            print(json.dumps(request), file=self._requests, flush=True)

    def receive(self) -> Reply:
        """Wait for the reply: a "status", and a "reason" unless it is "finished"."""
        if line := self._replies.readline():
            return json.loads(line)
        code = self._process.wait()
        cause = signal.Signals(-code).name if code < 0 else f"status {code}"
        return {"status": "crashed", "reason": f"its process ended with {cause}"}

    def fileno(self) -> int:
        """Return what to wait on for a reply."""
        return self._replies.fileno()

    def stop(self) -> None:
        """Ask it to stop, which a trial does cleanly within a few steps."""
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()

    def close(self) -> None:
        """Stop it, and wait until it has."""
        self.stop()
        self._process.wait()
        self._replies.close()


def serve() -> None:
    """Be a worker."""
    replies, reuse = os.fdopen(os.dup(1), "w", buffering=1), Reuse()
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    os.setpgid(0, 0)  # Ctrl-C is for the parent, which then ends the input.

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        requests.put("")
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=listen, daemon=True).start()
    while line := requests.get():
        reply = _answer(json.loads(line), reuse)
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(reply), file=replies)
        if reply["status"] not in ENDED:
            break  # Whatever went wrong shall not reach the next trial.
    os._exit(0)


def _answer(request: dict[str, Any], reuse: Reuse) -> Reply:
    try:
        Path(request["log"]).parent.mkdir(parents=True, exist_ok=True)
        sys.stdout.flush()
        with Path(request["log"]).open("ab") as log:
            for stream in 1, 2:
                os.dup2(log.fileno(), stream)
        sys.path += [path for path in request["path"] if path not in sys.path]
        settings, messages.spell = cloudpickle.loads(base64.b64decode(request["objects"]))
        if request["task"] == "estimate":
            from lalpha_keras.sweeps import estimate

            return {"status": "finished", "seconds": estimate.seconds(settings, reuse)}
        spent = runs.RunFolder(settings.out_dir).seconds() if settings.max_minutes else 0
        return runs.train(settings, reuse, spent)
    except InputError as error:
        return {"status": "refused", "reason": str(error)}
    except Exception as error:  # A user's own loss can raise anything.
        with contextlib.suppress(OSError):
            traceback.print_exc()
        return {"status": "crashed", "reason": f"{type(error).__name__}: {first_line(error)}"}
