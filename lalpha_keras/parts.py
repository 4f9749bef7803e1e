"""Turn a name, or text such as `my_losses:FocalLoss(gamma=2)`, into a part of a run.

A part is a loss, a loss family, a penalty, an architecture, a score, a feature network or a data
set. Each kind has a `Catalog`. Arguments are literals, never code.
"""

import ast
import contextlib
import functools
import importlib
import pkgutil
import re
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lalpha_keras import source_code
from lalpha_keras.errors import InputError, first_line, require

FORM = "module:Name(arguments)"
_SPEC = re.compile(r"\s*([^\W\d][\w.]*?)(?:\.py)?:([^\W\d][\w.]*)\s*(\(.*)?", re.DOTALL)


class Carried(str):
    """A part's text, with the object itself, which another process may be unable to import.

    Attributes:
        definition: Its class or function.
        made: The instance, if it was given as one.
    """

    definition: Any
    made: Any = None


class Spec(NamedTuple):
    """Where a user's part is defined, and the text of its arguments, if it is given any."""

    module: str
    name: str
    call: str | None
    carried: Carried | None = None

    def definition(self) -> Any:
        """Import the module, looking in the working directory too, and return the object."""
        if self.carried:
            return self.carried.definition
        return functools.reduce(getattr, self.name.split("."), import_module(self.module))

    def arguments(self) -> tuple[list[Any], dict[str, Any]]:
        """Return the arguments by place and by name."""
        with contextlib.suppress(SyntaxError, ValueError):
            match ast.parse(f"_{self.call or '()'}", mode="eval").body:
                case ast.Call(ast.Name(), by_place, by_name):
                    return list(map(_literal, by_place)), {
                        str(x.arg): _literal(x.value) for x in by_name
                    }
        raise ValueError(f"expected {FORM}, with literal arguments")

    def result(self, *first: Any) -> Any:
        """Call the function, with these arguments before its own."""
        arguments, keywords = self.arguments()
        return self.definition()(*first, *arguments, **keywords)

    def instance(self, *kinds: type, first: tuple[Any, ...] = ()) -> Any:
        """Call the class, once it is known to be of one of these kinds."""
        if not (isinstance(found := self.definition(), type) and issubclass(found, kinds)):
            names = " or ".join(kind.__name__ for kind in kinds)
            raise TypeError(f"{self.name} is no subclass of {names}")
        return (self.carried and self.carried.made) or self.result(*first)

    def code(self) -> source_code.Digests:
        """Return hashes of its code, which is imported only if it is already."""
        if self.carried:
            return source_code.of_definition(self.carried.definition)
        return source_code.digests(self.module, self.name)


class Catalog[Part](dict[str, Part]):
    """The built-in parts of one kind by name, and the way to make a user's own.

    Args:
        argument: What names such a part.
        entries: The built-in ones.
        own: Returns the part that a user's text stands for.
    """

    def __init__(
        self, argument: str, entries: Mapping[str, Part], own: Callable[[Spec], Part]
    ) -> None:
        super().__init__(entries)
        self._argument, self._own = argument, own
        self.expected = f"one of {', '.join(self)}, or {FORM}"

    def accepts(self, text: str) -> bool:
        """Say whether the text could name a part. This imports nothing."""
        return text in self or parse(text) is not None

    def find(self, text: str) -> Part:
        """Return the part."""
        require(self.accepts(text), self._argument, text, self.expected)
        if spec := parse(text):
            with blaming(self._argument, text):
                return self._own(spec)
        return self[text]


def parse(text: object) -> Spec | None:
    """Return what the text names, if it has the form of a user's part.

    >>> parse("my_losses:Focal(2)"), parse("paper"), parse("C:/scans")
    (Spec(module='my_losses', name='Focal', call='(2)', carried=None), None, None)
    """
    found = isinstance(text, str) and _SPEC.fullmatch(text)
    return (
        Spec(found[1], found[2], found[3], text if isinstance(text, Carried) else None)
        if found
        else None
    )


def as_text(part: Any) -> Any:
    """Return the text for a function, a class, a loss or a penalty; anything else as it is.

    >>> as_text(split)
    'lalpha_keras.parts:split'
    """
    if isinstance(part, type | types.FunctionType):
        text = Carried(f"{part.__module__}:{part.__name__}")
        text.definition = part
    elif hasattr(part, "get_config") and repr(part).startswith(f"{type(part).__name__}("):
        is_our_loss = type(part).__module__.startswith(f"{__package__}.losses.")
        text = Carried(f"{type(part).__module__}:" * (not is_our_loss) + repr(part))
        text.definition, text.made = type(part), part
    elif type(part) is str and (spec := parse(part)) and spec.module == "__main__":
        text = Carried(part)
        if not (definition := getattr(sys.modules["__main__"], spec.name, None)):
            return part  # As in a stored run's settings.
        text.definition = definition
    else:
        return part
    return text


def split(text: str, separator: str = ",") -> list[str]:
    """Split at the separators that are outside all brackets.

    >>> split("fid, mine:Score(1, 2)")
    ['fid', 'mine:Score(1, 2)']
    """
    pieces, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == separator and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]


@contextlib.contextmanager
def blaming(argument: str, given: object) -> Iterator[None]:
    """Report whatever goes wrong in a user's code as bad input."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        kind = f"{type(error).__name__}: " * (not isinstance(error, InputError))
        raise InputError(
            f"`{argument}={given!r}` could not be used. {kind}{first_line(error)}"
        ) from error


def import_module(name: str) -> Any:
    """Import a user's module, which is installed or in the working directory."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return importlib.import_module(name.removesuffix(".py"))


def import_modules(names: Sequence[str]) -> list[Any]:
    """Import a user's modules."""
    with blaming("modules", list(names)):
        return list(map(import_module, names))


class Later:
    """A module, or `module:name`, that is imported at its first use, so `--help` need not wait."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # Tools that only look at it, such as doctest.
            raise AttributeError(attribute)
        return getattr(pkgutil.resolve_name(self._name), attribute)


def _literal(node: ast.expr) -> Any:
    return float("inf") if ast.unparse(node) == "inf" else ast.literal_eval(node)
