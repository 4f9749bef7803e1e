"""Where the library's messages go. Its modules log, and only the commands print.

Users must see what a load understood and how a run is going. So, as Keras's progress does, these
reach the terminal without any set-up. `logging.getLogger("lalpha_keras")` can silence or move them.
"""

import contextlib
import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

type Spelling = Callable[[str], str]
spell: Spelling = str  # Returns a message as the user should read it.


class _StandardError(logging.Handler):
    """Writes above any progress bar, to whatever standard error is at the time."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " * (record.levelno >= logging.WARNING)
        tqdm.write(prefix + spell(record.getMessage()), sys.stderr)


def show() -> None:
    """Send the package's messages to standard error, and nowhere else."""
    logger = logging.getLogger(__package__)
    logger.addHandler(_StandardError())
    logger.setLevel(logging.INFO)
    logger.propagate = False


@contextlib.contextmanager
def spelt(by: Spelling) -> Iterator[None]:
    """Rewrite messages meanwhile, as a command does so that they name its flags."""
    global spell
    before, spell = spell, by
    try:
        yield
    finally:
        spell = before


def bar(
    label: str, total: int | None, unit: str, items: Iterable[Any] | None = None, **looks: Any
) -> tqdm:
    """Return a progress bar that appears only if the work lasts, and is sparing in a log file.

    Iterate over it, or call its `update` within a `with` block. It is silent when messages are.

    Args:
        label: What is being done, such as "Sampling".
        total: How many things there are, if that is known.
        unit: What they are, such as "images".
        items: The things, to iterate over.
        **looks: More of tqdm's arguments.
    """
    from tqdm import tqdm

    pace: dict[str, Any] = {"delay": 1, "mininterval": 0.2}
    if not sys.stderr.isatty():
        pace = {"delay": 10, "mininterval": 10, "position": 0}
    is_silent = not logging.getLogger(__package__).isEnabledFor(logging.INFO)
    return tqdm(items, label, total, False, unit=f" {unit}", disable=is_silent, **pace | looks)


@contextlib.contextmanager
def waiting(label: str) -> Iterator[None]:
    """Show a running clock in a terminal during work that has nothing to count."""
    done = threading.Event()

    def tick() -> None:
        with bar(label, None, "", bar_format="{desc}: {elapsed}") as clock:
            while sys.stderr.isatty() and not done.wait(0.5):
                clock.update()

    (ticker := threading.Thread(target=tick, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
