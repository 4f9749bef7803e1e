"""Which column of a table says whose an example is, as one of patients does."""

from collections.abc import Callable, Collection, Sequence

from lalpha_keras.datasets import naming

NONE = "none"
# The widest come first. The vague ones also name the arms of an experiment, which are few.
_PLAIN = "patient", "subject", "participant", "person", "donor", "speaker", "writer"
_VAGUE, _MOST_ARMS = ("group", "case", "study", "video", "slide", "lesion", "series"), 3
_FILLERS = "", "s", "id", "uid", "no", "nr", "num", "number", "name", "code"


def column(
    headers: Collection[str], cells: Callable[[str], Sequence[str]], wanted: str | None
) -> str | None:
    """Return the header that `groups` names, or by default one that speaks of groups.

    >>> column(["patient_age", "lesion_id", "PatientID"], lambda header: "abcd", None)
    'PatientID'
    """
    if wanted:
        return next((x for x in headers if x.casefold() == wanted.casefold() != NONE), None)
    joined = {"".join(naming.words(header)): header for header in headers}
    for word in *_PLAIN, *_VAGUE:
        for header in filter(None, (joined.get(word + filler) for filler in _FILLERS)):
            if word in _PLAIN or len(set(cells(header))) > _MOST_ARMS:
                return header
    return None


def note(header: str, names: Sequence[str]) -> list[str]:
    """Return what to say of a column of groups, if any of them has several examples."""
    named = list(filter(None, names))
    found = f"The column {header} names {len(set(named)):,} groups, which `holdout` keeps whole."
    return [found] * (len(set(named)) < len(named))
