"""What `summary.json` holds. In Python it is a dictionary with these keys."""

from typing import Any, Literal, NotRequired, TypedDict, get_args

type Status = Literal["finished", "collapsed", "interrupted", "running"]
STATUSES: tuple[Status, ...] = get_args(Status.__value__)
ENDED = frozenset(STATUSES[:2])  # A run with one of these is not tried again.


class Finding(TypedDict):
    """A verdict on a run's health, and a message with its evidence and remedies."""

    verdict: str
    message: str


class DataFacts(TypedDict):
    """What is known of the training data. It includes none of the examples.

    Attributes:
        shape: The number of examples, and the shape of one.
        fingerprint: A hash of the examples.
        read_as: The "value_range" and the "columns" that were found, in format 2.
        held_out: Their "count", and the fingerprint of the whole that they were "taken_from".
        classes: Of a conditional run, how many examples each class has.
        labels_fingerprint: A hash of such a run's labels.
    """

    shape: list[int]
    fingerprint: str
    read_as: NotRequired[dict[str, Any]]
    held_out: NotRequired[dict[str, Any]]
    classes: NotRequired[dict[str, int]]
    labels_fingerprint: NotRequired[str]


class Summary(TypedDict, total=False):
    """A run's record. One that is not begun, or is pieced together, has only some of it.

    Attributes:
        reason: Why it collapsed or was interrupted.
        epochs: How many are saved.
        protocols: For each score, what must be equal for two of its values to compare.
        guarantee: What the theory says of its losses.
        code: Hashes of the user's own code that it ran.
        settings: As `Settings.saved_form` gives them.
    """

    format_version: int
    status: Status
    reason: str | None
    health: list[Finding]
    epochs: int
    best_epoch: int | None
    best_scores: dict[str, float | None] | None
    last_scores: dict[str, float | None] | None
    protocols: dict[str, dict[str, Any]]
    guarantee: str
    data: DataFacts
    code: dict[str, Any]
    device: str
    settings: dict[str, Any]
    versions: dict[str, str]
