"""Stop at a safe moment on Ctrl-C or SIGTERM."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any, Self

import keras


class Interrupted(BaseException):
    """A signal asked the run to stop. Like `KeyboardInterrupt`, it is no error to catch."""


class StopOnSignal(keras.callbacks.Callback):
    """Within its `with` block, a signal ends training after the current step or save.

    A second signal acts as it usually does.
    """

    needs_every_batch = False

    def __init__(self) -> None:
        super().__init__()
        self._received: int | None = None
        self._is_urgent = False
        self._usual: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            numbers = signal.SIGINT, signal.SIGTERM
            self._usual = {number: signal.signal(number, self._note) for number in numbers}
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._usual.items():
            signal.signal(number, handler)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Stop, if any worker was asked to."""
        if number := self.model.workers.highest(self._received or 0):
            raise Interrupted(signal.Signals(number).name)

    @contextlib.contextmanager
    def at_once(self) -> Iterator[None]:
        """Let a signal break off work that can be redone, unless workers must agree."""
        self._is_urgent = not self.model.workers.are_several
        try:
            self._stop_if_urgent()
            yield
        finally:
            self._is_urgent = False

    def _stop_if_urgent(self) -> None:
        if self._is_urgent and self._received:
            raise Interrupted(signal.Signals(self._received).name)

    def _note(self, number: int, frame: object) -> None:
        self._received = number
        self.__exit__()
        self._stop_if_urgent()
