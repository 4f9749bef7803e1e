"""Every setting of a training run."""

import dataclasses
import functools
import logging
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from lalpha_keras import files, parts, source_code
from lalpha_keras.architectures import ARCHITECTURES
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.declare import (
    DECAY,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    Bearing,
    Check,
    among,
    between,
    one_of,
    setting,
    some_of,
    value_type,
)
from lalpha_keras.errors import require
from lalpha_keras.metrics.catalog import COPIES, FEATURES, METRICS
from lalpha_keras.runs import defaults, families
from lalpha_keras.runs.optimizer_types import OPTIMIZER_TYPES
from lalpha_keras.runs.penalty_types import PENALTY_TYPES

_loss, _data, _nets, _training, _option, _scores, _run = (
    functools.partial(setting, group)
    for group in (
        families.GROUP,
        "Data",
        "Networks",
        "Training",
        "Options for any loss",
        "Scores",
        "Run",
    )
)
_SIZE = Check(
    lambda value: bool(re.fullmatch(r"[1-9]\d{0,3}([xX×][1-9]\d{0,3})?", str(value))),
    "a side, as 64, or a height and a width, as 64x48",
)
_RANGE = Check(
    lambda value: bool(re.fullmatch(r"(-?\d+(\.\d+)?), ?(-?\d+(\.\d+)?)", value)),
    "two numbers, as 0,4095",
)
_CHANGES = some_of("color", "translation", "cutout", "mirror")
_AUGMENT = Check(lambda x: x == "none" or _CHANGES.accepts(x), f"{_CHANGES.expected}; or none")
_SCORES = Check(
    lambda value: all(map(METRICS.accepts, parts.split(value))),
    f"some of {', '.join(METRICS)} and {parts.FORM}, joined by commas",
)
_WIDTHS = ", ".join(f"{x.width} in {name}" for name, x in ARCHITECTURES.items() if x.width)


@dataclasses.dataclass(frozen=True)
class Settings(families.FamilyFlags):
    """The flags of `bin/train`. None means "as suits the others"; `resolved` fills those in."""

    d_loss: str | None = _loss(None, f"Your own loss for the discriminator, as {parts.FORM}.")
    g_loss: str | None = _loss(None, f"Your own loss for the generator, as {parts.FORM}.")
    non_saturating: bool | None = _loss(
        None, "Use the non-saturating objective. By default only alpha at --alpha_g=1 does."
    )
    l1: bool | None = _loss(
        None, "Descend the distance from the loss at D = 1/2. By default only renyi does."
    )
    relativistic: bool = _loss(False, "Apply CPE losses to real minus generated logits.")
    gp: bool | None = _loss(
        None, "Add a gradient penalty. By default tuned, table, wasserstein and --gp_type do."
    )
    gp_type: str | None = _loss(
        None,
        "Which penalty; by default r1, the paper's, or the family's own.",
        among(PENALTY_TYPES),
    )
    gp_coef: float | None = _loss(
        None,
        "Its weight; by default 5, or 10 for interpolates, or the networks' own.",
        NOT_NEGATIVE,
    )
    gp_every: int | None = _loss(
        None,
        "Apply it every this many steps, at so many times its weight; by default 1, or tuned's 4.",
        between(1, 1000),
    )

    dataset: str = _data(
        "mnist",
        f"{', '.join(BUILT_IN)}; or the path of a folder of images, a zip or tar of one, "
        "or an .npy, .npz, HDF5, .mat, IDX, CSV or Parquet file; or module:function(arguments).",
        bearing=Bearing.SOURCE,  # The data may move; its fingerprint is what counts.
    )
    data_dir: str | None = _data(
        None,
        "Read MNIST or CIFAR-10 from this folder instead of downloading it.",
        bearing=Bearing.NOTHING,
    )
    image_size: str | None = _data(
        None,
        "Scale and crop your images to this side, or to HEIGHTxWIDTH; by default their common "
        "size, or 64. For stacked-mnist: 32, or 28.",
        _SIZE,
    )
    channels: int | None = _data(
        None,
        "1 for gray, 3 for colour, or 4 with alpha. By default 4 if over a third of the images "
        "are transparent, and else gray if all are.",
        Check((1, 3, 4).__contains__, "1, 3 or 4"),
    )
    value_range: str | None = _data(
        None, "Black and white, as LOW,HIGH, in arrays or files of over 8 bits.", _RANGE
    )
    split: str | None = _data(
        None, "The split to read, or all; by default the training split.", bearing=Bearing.NOTHING
    )
    labels: str | None = _data(
        None,
        "What gives the classes: a column, an array, a table, folders or none.",
        bearing=Bearing.NOTHING,
    )
    array: str | None = _data(
        None, "The array to read from a file of several.", bearing=Bearing.NOTHING
    )
    columns: str | None = _data(
        None,
        "A table's columns that are coordinates, joined by commas, or all.",
        bearing=Bearing.NOTHING,
    )
    header: bool | None = _data(
        None,
        "Whether a table's first row names its columns, if that is in doubt.",
        bearing=Bearing.NOTHING,
    )
    skip_unreadable: bool = _data(
        False, "Leave out files that cannot be read.", bearing=Bearing.NOTHING
    )
    standardise: bool | None = _data(
        None,
        "Score and penalise points in units of each column's spread. On, unless the run began "
        "without.",
    )
    distinct: bool | None = _data(
        None,
        "Count equal images once in scores. On, unless the run began without.",
        bearing=Bearing.SCORING,
    )
    holdout: float | None = _data(
        None,
        "Set this share of the data aside for the scores, and train on the rest.",
        Check(lambda value: 0 < value < 1, "above 0 and below 1"),
    )
    groups: str | None = _data(
        None,
        "The column that says whose each example is, for --holdout, or none. By default one with "
        "a name such as patient_id.",
        bearing=Bearing.NOTHING,
    )
    data_seed: int = _data(0, "Fixes stacked-mnist, the ring, and what is held out.", SEED)

    architecture: str | None = _nets(
        None,
        "By default the papers' for built-in data, table for your points, and projected for your "
        "images. It sets the defaults of Adam, the batch and the options.",
        among(ARCHITECTURES),
    )
    width: int | None = _nets(
        None,
        f"The channels next to the image, or a perceptron's units (in ring, D's). "
        f"By default {_WIDTHS}.",
        between(1, 512),
    )
    pretrained: str | None = _nets(
        None,
        "The .safetensors file of the ResNet-18 that projected reads; by default it is downloaded.",
        bearing=Bearing.NOTHING,  # The file may move, and the checkpoint has the weights.
    )
    init_from: str | None = _nets(
        None,
        "Start from the kept generator and the last discriminator of this run folder, which also "
        "gives the defaults of the networks and of the images' size.",
    )
    conditional: bool = _nets(False, "Give both networks the class, so as to sample by class.")
    latent_size: int | None = _nets(None, "By default the architecture's.", between(1, 10_000))
    precision: str | None = _nets(
        None,
        "What the layers compute in; losses and the penalty stay in float32. By default "
        "mixed_bfloat16 for the projected networks on a CPU, and else float32.",
        one_of("float32", "mixed_bfloat16", "mixed_float16"),
    )
    fast_kernels: bool = _nets(
        True, "Compute the same layers faster on a CPU.", bearing=Bearing.NOTHING
    )

    n_epochs: int | None = _training(
        None,
        "By default the paper's, or on your own data the networks'. Raise it to extend a run.",
        between(1, defaults.MOST_EPOCHS),
        bearing=Bearing.LENGTH,
    )
    max_minutes: float | None = _training(
        None,
        "Train for as long as lets the whole command end in time, or until --n_epochs.",
        POSITIVE,
        bearing=Bearing.LENGTH,
    )
    batch_size: int | None = _training(None, "By default the networks'.", between(1, 2**16))
    steps_per_epoch: int | None = _training(
        None, "By default one pass, or 500 for a table.", between(1, 10**9)
    )
    update: str | None = _training(
        None, "The order; by default the networks'.", one_of("simultaneous", "alternating")
    )
    d_steps: int = _training(
        1, "D's updates for each of G's, each on a fresh batch.", between(1, 100)
    )
    gen_optimizer: str | None = _training(
        None, "G's optimizer; by default muon for projected, else adam.", one_of(*OPTIMIZER_TYPES)
    )
    gen_lr: float | None = _training(None, "G's learning rate; by default the networks'.", POSITIVE)
    dis_lr: float | None = _training(None, "D's learning rate; by default the networks'.", POSITIVE)
    lr_half_life: int | None = _training(
        None, "Let both rates fall smoothly, by half in so many steps.", between(1, 10**9)
    )
    lr_decay_steps: int | None = _training(
        None,
        "Lower both rates to a twentieth during the second half of so many steps, or of "
        "--max_minutes. By default only projected with adam does, over its length; 0 is off.",
        between(0, 10**15),
        bearing=Bearing.LENGTH,  # It grows when a run is extended.
    )
    beta_1: float | None = _training(None, "Adam's β₁; by default the networks'.", DECAY)
    beta_2: float | None = _training(None, "Adam's β₂; by default the networks'.", DECAY)
    epsilon: float | None = _training(None, "Adam's ε; by default the networks'.", POSITIVE)
    clip_norm: float | None = _training(
        None, "Shrink each network's gradient to this length where it is longer.", POSITIVE
    )
    seed: int = _training(42, "Fixes the weights, latents, dropout and data order.", SEED)

    average: float | None = _option(
        None,
        "Score, sample and export a moving average of the generator, with this decay. By default "
        "0.998 for table and projected, 0.999 for tuned and your other data, and else 0, which "
        "is off.",
        DECAY,
    )
    augment: str | None = _option(
        None,
        "Change real and generated images at random before D sees them, for small data sets. By "
        "default none, or the networks' own.",
        _AUGMENT,
    )
    spectral_norm: bool = _option(False, "Keep the spectral norm of each of D's kernels at 1.")

    metrics: str | None = _scores(
        None,
        "The first picks the best epoch; the default suits the data. paper_fid is on pixels, and "
        "fid on --features.",
        _SCORES,
        bearing=Bearing.SCORING,
    )
    features: str | None = _scores(
        None,
        f"The feature network: {', '.join(FEATURES)}, a .keras or .safetensors file, or a "
        "SavedModel. By default dinov2 for projected, digits for digits, and else inception.",
        bearing=Bearing.SOURCE,  # A file may move; the scores' protocols are what count.
    )
    num_images: int | None = _scores(
        None,
        "Samples on each side of a score. By default 20,000 for table, up to 1,000 for projected, "
        "and else 10,000, or fewer on your own images.",
        between(2, 200_000),
        bearing=Bearing.SCORING,
    )
    eval_every: int | None = _scores(
        None,
        "Score and draw every this many epochs, and at the last. By default 1, but less often "
        "on your own images.",
        between(1, 10**6),
        bearing=Bearing.LENGTH,
    )
    max_copies: float | None = _scores(
        None,
        "Pass over epochs whose memorisation is above this, unless all are. By default 0.03 for "
        "projected.",
        FRACTION,
    )
    score_at_end: bool | None = _scores(
        None,
        "Use the feature network after the last epoch alone. By default so where Inception would "
        "take longer than the training.",
        bearing=Bearing.NOTHING,
    )

    strategy: str | None = _run(
        None,
        "Share each batch among all GPUs, or among the machines in $TF_CONFIG.",
        one_of("mirrored", "multi_worker"),
        bearing=Bearing.NOTHING,
    )
    threads: int | None = _run(
        None,
        "CPU threads; by default all, but 1 in a sweep.",
        between(1, 1024),
        bearing=Bearing.NOTHING,
    )
    keep_every: int | None = _run(
        None,
        "Keep the generator of every so many epochs too, for --epoch in other commands.",
        between(1, defaults.MOST_EPOCHS),
        bearing=Bearing.NOTHING,
    )
    tensorboard: bool = _run(
        False, "Log to tensorboard/ in the run folder too.", bearing=Bearing.NOTHING
    )
    out_dir: str | None = _run(
        None,
        "The run folder; by default under runs/, named after the settings.",
        bearing=Bearing.NOTHING,
    )

    def resolved(self, data_shape: tuple[int, ...] | None = None) -> Resolved:
        """Return these settings with the defaults that depend on others filled in.

        Args:
            data_shape: (count, *an example's shape), which only a user's own data needs.
        """
        usual = defaults.for_settings(self, data_shape)
        given = {name: x for name, x in vars(self.with_absolute_paths()).items() if x is not None}
        if given.get("augment") == "none" and "augment" not in usual:  # Then it is the default.
            del given["augment"]
        known = {field.name for field in dataclasses.fields(Settings)}
        filled = Resolved(**usual | {name: x for name, x in given.items() if name in known})
        first, expected = parts.split(filled.metrics)[0], "a score that can pick the best epoch"
        require(METRICS.find(first).picks_best, "The first of `metrics`", first, expected)
        are_both = filled.lr_half_life and filled.lr_decay_steps
        require(not are_both, "lr_decay_steps", filled.lr_decay_steps, "0 with `lr_half_life`")
        is_timed = filled.max_minutes and filled.strategy == "multi_worker"
        require(not is_timed, "max_minutes", filled.max_minutes, "left out with several workers")
        is_counted = self.max_copies is None or COPIES in parts.split(filled.metrics)
        require(is_counted, "metrics", filled.metrics, "a list with memorisation, for `max_copies`")
        folder = files.local(self.out_dir or f"runs/{filled.folder_name()}")
        return dataclasses.replace(filled, out_dir=str(folder))

    def with_absolute_paths(self) -> Self:
        """Return settings that name the same data and feature network from any directory."""
        names = {
            "dataset": tuple(BUILT_IN),
            "data_dir": (None,),
            "features": (None, *FEATURES),
            "pretrained": (None,),
            "init_from": (None,),
        }
        paths: dict[str, Any] = {
            field: os.path.abspath(Path(value).expanduser())  # noqa: PTH100 (keeps links)
            for field, no_paths in names.items()
            if (value := getattr(self, field)) not in no_paths and not names_code(value)
        }
        if self.labels and (table := Path(self.labels)).suffix and table.is_file():
            source = Path(self.dataset).expanduser()
            if not ((source if source.is_dir() else source.parent) / table).is_file():
                paths["labels"] = os.path.abspath(table)  # noqa: PTH100
        return dataclasses.replace(self, **paths)

    def code(self) -> source_code.Digests:
        """Return hashes of the user's own code that these settings name."""
        texts = [self.gan_type, self.d_loss, self.g_loss, self.gp_type, self.architecture]
        specs = map(parts.parse, texts + parts.split(self.metrics or ""))
        found = (spec.code() for spec in specs if spec)
        return {name: digest for some in found for name, digest in some.items()}

    def identity(self) -> dict[str, Any]:
        """Return the settings that a resumed run must keep, as JSON holds them."""
        stored = self.saved_form()
        return {name: stored[name] for name in bearing_on(Bearing.TRAINING | Bearing.SCORING)}

    def saved_form(self) -> dict[str, Any]:
        """Return the settings for JSON, which has no infinity."""
        return {name: "inf" if value == math.inf else value for name, value in vars(self).items()}

    @classmethod
    def from_saved_form(cls, values: dict[str, Any]) -> Self:
        """Undo `saved_form`, leaving out what is no setting."""
        fields = [field for field in dataclasses.fields(cls) if values.get(field.name) is not None]
        given = {field.name: values[field.name] for field in fields}
        infinite = (x.name for x in fields if value_type(x) is float and given[x.name] == "inf")
        given |= dict.fromkeys(infinite, math.inf)
        return cls(**given)

    def without_effect(self) -> list[str]:
        """Return the settings that were changed although the chosen losses never read them."""
        values, usual = vars(self), vars(Settings()) | defaults.NO_PENALTY
        return [x for x in sorted(unread(values)) if values[x] not in (None, usual[x])]


LOSS_SETTINGS = frozenset(
    x.name for x in dataclasses.fields(Settings) if x.metadata["group"] == families.GROUP
)


class Resolved(Settings):
    """Settings whose defaults are filled in, so that these are never None."""

    non_saturating: bool
    l1: bool
    gp: bool
    gp_type: str
    gp_coef: float
    gp_every: int
    architecture: str
    precision: str
    n_epochs: int
    batch_size: int
    update: str
    gen_optimizer: str
    gen_lr: float
    dis_lr: float
    average: float
    metrics: str
    num_images: int
    eval_every: int
    out_dir: str

    @property
    def augmentation(self) -> str:
        """`augment` as `LAlphaGAN` takes it."""
        return "" if self.augment in (None, "none") else str(self.augment)

    def compiled(self) -> dict[str, Any]:
        """Return the settings that two runs must share for one to use the other's compiled step."""
        states = ["seed", "out_dir", "n_epochs", "lr_decay_steps"]
        if not self.lr_half_life:  # A schedule is compiled into the step.
            states += "gen_lr", "dis_lr"
        return self.saved_form() | dict.fromkeys(states)

    def folder_name(self) -> str:
        """Name the data, the networks, the losses and the seed."""
        own = [f"{who}-{spec}" for who, spec in [("d", self.d_loss), ("g", self.g_loss)] if spec]
        switches = {"rp": self.relativistic, "ns": self.non_saturating, "l1": self.l1}
        switches |= {"gp": self.gp, self.gp_type: self.gp and self.gp_type != "r1"}
        switches |= {f"d{self.d_steps}": self.d_steps > 1, "conditional": self.conditional}
        switches |= {f"from-{Path(self.init_from or '').name[:60]}": bool(self.init_from)}
        family = families.chosen(vars(self)).label()
        losses = "-".join([family, *own, *(name for name, is_on in switches.items() if is_on)])
        data = re.sub(r"[^\w-]+", "-", Path(self.dataset).name.partition(".")[0])[:40]
        networks, losses = (
            re.sub(r"[^\w.]+", "-", text).strip("-")[:most]
            for text, most in [(self.architecture, 40), (losses, 150)]
        )
        return "_".join(dict.fromkeys([data, networks, losses, f"seed{self.seed}"]))


@functools.cache
def bearing_on(kinds: Bearing) -> tuple[str, ...]:
    """Return the names of the settings that bear on any of these."""
    return tuple(x.name for x in dataclasses.fields(Settings) if x.metadata["bearing"] & kinds)


def names_code(source: str | None) -> bool:
    """Say whether data or a feature network is given as a user's function, and not as a path."""
    return bool(parts.parse(source)) and not os.path.exists(str(source))  # noqa: PTH110


def unread(values: Mapping[str, Any]) -> set[str]:
    """Return the settings that the losses chosen by these values never read."""
    for_d, for_g = families.chosen(values).flags()
    names = {field.name for field in dataclasses.fields(families.FamilyFlags)} - {"gan_type"}
    names -= (set() if values["d_loss"] else for_d) | (set() if values["g_loss"] else for_g)
    names |= {"gp_coef"} if "(" in (values["gp_type"] or "") else set()
    return names if values["gp"] else names | defaults.NO_PENALTY.keys() - {"gp"}


def warn_of_unread(names: Iterable[str]) -> None:
    """Say that these settings, from `without_effect`, were given in vain."""
    for name in names:
        is_of_penalty = name.startswith("gp_")
        cause = (
            "without `gp`, or on a penalty with arguments" if is_of_penalty else "with these losses"
        )
        logging.getLogger(__name__).warning(f"`{name}` has no effect {cause}.")
