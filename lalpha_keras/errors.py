"""The error for input that the user can correct."""


class InputError(ValueError):
    """Bad input. The message names it and what was expected; commands print no traceback."""


def require(condition: object, name: str, value: object, expected: str) -> None:
    """Raise an `InputError` about an argument unless the condition holds."""
    if not condition:
        raise InputError(f"{name} must be {expected}; received {value!r}.")


def first_line(error: BaseException) -> str:
    """Return what a library's error says, without the context that it appends."""
    return str(error).strip().partition("\n")[0]
