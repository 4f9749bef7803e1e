"""Find a run's classes by their names."""

import csv
import logging
import unicodedata
from collections.abc import Sequence

from lalpha_keras.errors import require


def index(names: Sequence[str]) -> dict[str, int]:
    """Return each class's label, under the composed form of its name."""
    return {unicodedata.normalize("NFC", name): label for label, name in enumerate(names)}


def labels(text: str | None, names: Sequence[str]) -> list[int] | None:
    """Return the classes that `classes` names. A class's own name comes before `all` or `*`."""
    if text is None:
        return None
    require(names, "classes", text, "left out, since the run was not `conditional`")
    known, whole = index(names), unicodedata.normalize("NFC", text)
    if whole in known:
        if whole == "all":
            logging.getLogger(__name__).info(
                "Drawing the class named all; `classes='*'` draws every class."
            )
        return [known[whole]]
    if whole in ("all", "*"):
        return list(range(len(names)))
    chosen = next(csv.reader([whole], skipinitialspace=True))
    expected = f"all, or some of {', '.join(names[:20])}{', ...' * (len(names) > 20)}"
    require(set(chosen) <= set(known), "classes", text, expected)
    return [known[name] for name in chosen]
