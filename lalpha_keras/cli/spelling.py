"""Spell the arguments that the library's messages name as the flags that set them."""

import ast
import re
from collections.abc import Collection

from lalpha_keras import errors
from lalpha_keras.declare import as_flag

_OTHER_NAMES = {"modules": "module", "axes": "vary"}


def with_flags(flags: Collection[str], message: str) -> str:
    """Rewrite the arguments that are among these flags, and leave all other text alone.

    >>> with_flags(["n", "header"], "n must be 2, or pass `header=False` or `other`.")
    '--n must be 2, or pass --noheader or `other`.'
    """
    names = {name: name for name in flags} | _OTHER_NAMES

    def flag(found: re.Match[str]) -> str:
        if not (name := names.get(found["name"] or found["subject"])):
            return found[0]
        if not found["value"]:
            return f"--{name}"
        try:
            value = ast.literal_eval(found["value"])
        except SyntaxError, ValueError, TypeError:  # A file's name only looks like an argument.
            return found[0]
        is_list = isinstance(value, list | tuple)
        return as_flag(name, ",".join(map(str, value)) if is_list else value)

    return errors.ARGUMENT.sub(flag, message)
