"""Build a user's loss from text such as `my_losses:FocalLoss(gamma=2)`."""

import ast
import importlib
import sys
from pathlib import Path
from typing import Any

import keras

from lalpha_keras.errors import InputError, first_line
from lalpha_keras.losses.cpe import CPELoss
from lalpha_keras.losses.objectives import Objective


def build(flag: str, spec: str) -> CPELoss | Objective:
    """Import the module, looking in the working directory too, and call the class.

    Without `module:` it is one of `lalpha_keras.losses`. Arguments are literals, not code.
    """
    head, bracket, tail = spec.partition("(")
    module_name, _, name = head.strip().rpartition(":")
    try:
        call = ast.parse(f"_{bracket}{tail}" if bracket else "_()", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise SyntaxError
        arguments = [_literal(node) for node in call.args]
        keywords = {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"{flag} must be module:Name(arguments), with literal arguments; received {spec!r}."
        ) from error

    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name.removesuffix(".py") or "lalpha_keras.losses")
        kind = getattr(module, name)
        if not (isinstance(kind, type) and issubclass(kind, CPELoss | Objective)):
            raise TypeError(f"{name} is no subclass of CPELoss or Objective")
        loss = kind(*arguments, **keywords)
        _try_out(loss)
    except Exception as error:  # The user's code can raise anything.
        reason = f"{type(error).__name__}: {first_line(error)}"
        raise InputError(f"{flag}={spec} could not be used. {reason}") from error
    return loss


def _literal(node: ast.expr) -> Any:
    return float("inf") if ast.unparse(node) == "inf" else ast.literal_eval(node)


def _try_out(loss: CPELoss | Objective) -> None:
    """Call the loss once, so that a slip in it shows before a run folder is made."""
    logits = keras.ops.zeros((2, 1))
    loss(logits, logits)
