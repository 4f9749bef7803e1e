"""The errors that the user can correct: bad input, a full disk and lack of memory."""

import contextlib
import errno
import os
from collections.abc import Iterator

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class InputError(ValueError):
    """Bad input. The message names it and what was expected; commands print no traceback."""


def require(condition: object, name: str, value: object, expected: str) -> None:
    """Raise an `InputError` about an argument unless the condition holds."""
    if not condition:
        raise InputError(f"{name} must be {expected}; received {value!r}.")


def first_line(error: BaseException) -> str:
    """Return what a library's error says, without the context that it appends."""
    return str(error).strip().partition("\n")[0]


@contextlib.contextmanager
def builtin_shortages() -> Iterator[None]:
    """Raise TensorFlow's one error for a full disk and for lack of memory as Python's two."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "ResourceExhaustedError":  # By name, to import no TensorFlow.
            raise
        for number in NO_ROOM:
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number)) from error
        raise MemoryError from error
