"""Spell the arguments that the library's messages name as the flags that set them."""

import ast
import contextlib
import logging
import re
from collections.abc import Collection, Iterator

from lalpha_keras import errors, messages
from lalpha_keras.declare import as_flag

_OTHER_NAMES = {"modules": "module", "axes": "vary"}


class AsFlags(logging.Formatter):
    """Rewrites the arguments that are among these flags, and leaves all other text alone."""

    def __init__(self, flags: Collection[str]) -> None:
        super().__init__()
        self._flags = flags

    def __call__(self, message: object) -> str:
        """Return a message for the command line.

        >>> AsFlags(["n", "header"])("n must be 2, or pass `header=False` or `other`.")
        '--n must be 2, or pass --noheader or `other`.'
        """
        return errors.ARGUMENT.sub(self._flag, str(message))

    def format(self, record: logging.LogRecord) -> str:
        """Return a logged message for the command line."""
        return self(record.getMessage())

    @contextlib.contextmanager
    def in_the_log(self) -> Iterator[None]:
        """Rewrite what the library logs meanwhile."""
        messages.HANDLER.setFormatter(self)
        try:
            yield
        finally:
            messages.HANDLER.setFormatter(None)

    def _flag(self, found: re.Match[str]) -> str:
        argument = found["name"] or found["subject"]
        if (name := _OTHER_NAMES.get(argument, argument)) not in self._flags:
            return found[0]
        if not found["value"]:
            return f"--{name}"
        try:
            value = ast.literal_eval(found["value"])
        except SyntaxError, ValueError, TypeError:  # A file's name only looks like an argument.
            return found[0]
        return as_flag(
            name, ",".join(map(str, value)) if isinstance(value, list | tuple) else value
        )
