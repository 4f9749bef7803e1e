"""The errors that the user can correct: bad input, a full disk and lack of memory."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
# A message names an argument as `name` or `name=literal`, or as the subject of `require`.
ARGUMENT = re.compile(
    r"`(?P<name>\w+)(?:=(?P<value>[^`\n]+))?`"
    r"|(?:^|(?<=: )(?<!Error: )|(?<=\())(?P<subject>\w+)(?= must be )"
)


class InputError(ValueError):
    """Bad input. The message names it and what was expected; commands print no traceback."""


def require(condition: object, name: str, value: object, expected: str) -> None:
    """Raise an `InputError` about an argument unless the condition holds."""
    if not condition:
        raise InputError(f"{name} must be {expected}; received {value!r}.")


@contextlib.contextmanager
def renaming(**names: str) -> Iterator[None]:
    """Have errors about the arguments that are passed on within name the caller's own."""

    def renamed(found: re.Match[str]) -> str:
        name = found["name"] or found["subject"]
        return found[0].replace(name, names.get(name, name), 1)

    try:
        yield
    except InputError as error:
        error.args = (ARGUMENT.sub(renamed, str(error)),)
        raise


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
