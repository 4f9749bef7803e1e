"""What the commands share: flags from a dataclass, `--help`, and errors without tracebacks."""

import atexit
import dataclasses
import functools
import gc
import io
import itertools
import os
import platform
import shutil
import signal
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from lalpha_keras import declare, messages
from lalpha_keras.cli import flag_files, spelling
from lalpha_keras.errors import NO_ROOM, InputError, builtin_shortages, first_line
from lalpha_keras.runs.settings import Settings

EXIT_SYSTEM_ERROR, EXIT_BAD_INPUT, EXIT_COLLAPSED = 1, 2, 3
_DEFINE: dict[type, Callable[..., Any]] = {
    bool: flags.DEFINE_boolean,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    tuple: flags.DEFINE_multi_string,
}


def run[Options: declare.Declared](
    options: type[Options],
    action: Callable[[Options], int | None],
    about: str,
    words: Sequence[str] | None,
) -> int:
    """Parse the words, by default the command line's, run the action and return the exit status."""
    words = sys.argv[1:] if words is None else words
    if platform.system() == "Windows":
        print("Error: On Windows, run the commands within WSL 2.", file=sys.stderr)
        return EXIT_SYSTEM_ERROR
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may have no Greek.
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"  # Whatever the user's keras.json prefers.
    atexit.register(gc.freeze)  # Freeing TensorFlow's objects one by one would take a second.
    # A message may be about the run's training too.
    names = [x.name for kind in (options, Settings) for x in dataclasses.fields(kind)]
    with_flags = functools.partial(spelling.with_flags, names)
    try:
        status = None
        if {"-h", "-help", "--help", "--helpfull", "--helpshort"} & set(words):
            print(help_text(options, about))
        else:
            with builtin_shortages(), messages.spelt(with_flags):
                status = action(parse(options, words))
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:  # As from `| head`. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0 if "--help" in words else 128 + signal.SIGPIPE
    except InputError as error:
        print(f"Error: {with_flags(str(error))}", file=sys.stderr)
        return EXIT_BAD_INPUT
    except OSError as error:
        advice = " What was saved before is whole. Free some space and run the command again."
        print(f"Error: {error}.{advice * (error.errno in NO_ROOM)}", file=sys.stderr)
        return EXIT_SYSTEM_ERROR
    except MemoryError as error:
        cause = f": {first_line(error).rstrip('.')}" * bool(str(error))
        advice = "A smaller --batch_size, --image_size, --width or --num_images takes less."
        print(f"Error: Out of memory{cause}. What was saved is whole. {advice}", file=sys.stderr)
        return EXIT_SYSTEM_ERROR
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT


def parse[Options: declare.Declared](options: type[Options], words: Sequence[str]) -> Options:
    """Return the options that these words and their flag files give. Later flags win."""
    values, fields = flags.FlagValues(), dataclasses.fields(options)
    for field in fields:
        define = _DEFINE[declare.value_type(field)]
        define(field.name, None, field.metadata["help"], flag_values=values)
    try:
        strays = values(["", *flag_files.expand(words)])[1:]
    except flags.Error as error:
        raise InputError(f"{str(error).rstrip('.')}. See --help.") from error
    if strays:
        raise InputError(
            f"{strays[0]!r} is a stray argument. Write --name=value, with quotes around a value "
            "that has spaces; a switch is --name or --noname."
        )
    given = {field.name: values[field.name].value for field in fields if values[field.name].present}
    for field in fields:
        value = given.get(field.name, field.default)
        if value is dataclasses.MISSING or str(value).startswith("--"):
            raise InputError(f"--{field.name} needs a value. {field.metadata['help']}")
        if isinstance(value, str) and os.path.expanduser(value).startswith("~"):  # noqa: PTH111
            raise InputError(f"--{field.name}={value} names the home of a user who does not exist.")
    return options(**given)


def help_text(options: type[declare.Declared], about: str) -> str:
    """Return the flags under their headings."""
    width = min(max(shutil.get_terminal_size().columns, 60), 100)
    lines = [about.strip()]
    for group, fields in itertools.groupby(
        dataclasses.fields(options), lambda x: x.metadata["group"]
    ):
        lines += ["", f"{group}:"]
        for field in fields:
            text, check = field.metadata["help"], field.metadata["check"]
            if check.expected.startswith(("one of", "some of")):
                text += f" {check.expected[0].upper()}{check.expected[1:]}."
            if declare.value_type(field) is bool:
                flag = f"--[no]{field.name}"
                text += " On by default." * (field.default is True)
            elif field.default in (None, (), dataclasses.MISSING):
                flag = f"--{field.name}="
            else:
                flag = declare.as_flag(field.name, field.default)
            indents = {"initial_indent": f"  {flag:22} ", "subsequent_indent": " " * 25}
            lines.append(textwrap.fill(text, width, break_on_hyphens=False, **indents))  # type: ignore[arg-type]
    return "\n".join(lines)
