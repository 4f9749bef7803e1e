"""What a setting of None means. The data, the architecture and the losses each have a say."""

import math
from collections.abc import Mapping
from typing import Any

from lalpha_keras import parts
from lalpha_keras.architectures import ARCHITECTURES
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.errors import require
from lalpha_keras.metrics.catalog import COPIES, NUM_IMAGES, usual_metrics
from lalpha_keras.runs import families
from lalpha_keras.runs.optimizer_types import OPTIMIZER_TYPES
from lalpha_keras.runs.penalty_types import PENALTY_TYPES

NO_PENALTY: dict[str, Any] = {"gp": False, "gp_type": "r1", "gp_coef": 5.0, "gp_every": 1}
MOST_EPOCHS = 10**6
_GENERAL: dict[str, Any] = {
    "num_images": NUM_IMAGES,
    "precision": "float32",
    "gen_optimizer": "adam",
}
_PLAIN_OBJECTIVE = {"non_saturating": False, "l1": False}
_OWN_STEPS, _OWN_STEPS_BETWEEN_SCORES = 20_000, 400
_MOST_COLUMNS = 1000  # Fitting the table networks' start takes time with the cube of this.


def for_settings(given: Any, data_shape: tuple[int, ...] | None) -> dict[str, Any]:
    """Return the default of each setting that depends on those given, and on the data's shape."""
    if built_in := BUILT_IN.get(given.dataset):
        usual, (count, *shape) = built_in.defaults(given), built_in.shape_with(given)
    else:
        require(data_shape, "data_shape", data_shape, f"given for {given.dataset}")
        count, *shape = data_shape or ()
        usual = _for_own_data(count, tuple(shape))
    architecture = ARCHITECTURES.find(given.architecture or usual["architecture"])
    usual = _GENERAL | _PLAIN_OBJECTIVE | NO_PENALTY | usual
    usual |= architecture.protocol(tuple(shape))
    usual |= families.chosen(vars(given)).defaults()
    usual |= _PLAIN_OBJECTIVE if given.g_loss else {}
    usual |= {"gp": True} if given.gp_type else {}
    if coefficient := PENALTY_TYPES.find(given.gp_type or usual["gp_type"]).coefficient:
        usual["gp_coef"] = coefficient
    usual |= NO_PENALTY if given.gp is False else {}
    chosen = usual | {name: x for name, x in vars(given).items() if x is not None}
    if COPIES not in parts.split(chosen["metrics"]):
        usual.pop("max_copies", None)
    steps = epoch_steps(vars(given) | chosen, count)
    if plan := architecture.plan(count, tuple(shape)):
        usual["n_epochs"] = epochs = math.ceil(plan.steps / steps)
        between = min(1 / plan.scorings, (given.max_minutes or math.inf) / plan.minutes / 3)
        usual["eval_every"] = math.ceil(epochs * between)
        usual["num_images"] = plan.samples
        if not given.lr_half_life and OPTIMIZER_TYPES[chosen["gen_optimizer"]].wants_decay:
            # The schedule stretches for a longer run, but never shrinks.
            asked = 0 if given.max_minutes else given.n_epochs or 0
            usual["lr_decay_steps"] = max(epochs, asked) * steps
    elif not built_in:
        usual.setdefault("n_epochs", math.ceil(_OWN_STEPS / steps))
        usual.setdefault("eval_every", math.ceil(_OWN_STEPS_BETWEEN_SCORES / steps))
    return usual | ({"n_epochs": MOST_EPOCHS} if given.max_minutes else {})


def epoch_steps(values: Mapping[str, Any], count: int) -> int:
    """Return the generator's updates in an epoch, under these settings, on so many examples."""
    return values["steps_per_epoch"] or math.ceil(count / values["batch_size"] / values["d_steps"])


def _for_own_data(count: int, shape: tuple[int, ...]) -> dict[str, Any]:
    if not shape[1:]:
        architecture = "table" if shape[0] <= _MOST_COLUMNS else "ring"
        return {"architecture": architecture, "average": 0.999, "metrics": "fid,precision,recall"}
    return {
        "architecture": "projected",
        "average": 0.999,
        "metrics": ",".join(usual_metrics(shape)),
        # With more, Inception could take far longer than the training.
        "num_images": min(max(count, 1000), NUM_IMAGES),
    }
