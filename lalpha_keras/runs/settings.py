"""Every setting of a training run."""

import dataclasses
import functools
import re
from pathlib import Path
from typing import Any, Self

from lalpha_keras.errors import require
from lalpha_keras.runs.declare import (
    DECAY,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    Check,
    Declared,
    as_flag,
    between,
    one_of,
    setting,
    some_of,
)

_loss, _data, _nets, _training, _scores, _run = (
    functools.partial(setting, group)
    for group in ("Losses", "Data", "Networks", "Training", "Scores", "Run")
)
_ALPHA = Check(lambda value: value > 0, "above 0, or inf")
_SPEC = "module:Name(arguments)"

# Each paper's protocol: what None means for the networks that the paper used.
_PROTOCOL_FIELDS = "gen_lr", "dis_lr", "beta_1", "beta_2", "epsilon", "batch_size", "update"
_L_ALPHA_PROTOCOL = 2e-4, 2e-4, 0.5, 0.999, 1e-7, 100, "simultaneous"
_PROTOCOLS = {
    "ring": (1e-4, 1e-4, 0.9, 0.999, 1e-8, 128, "alternating"),
    "stacked": (1e-3, 1e-3, 0.9, 0.99, 1e-8, 64, "alternating"),
}
# For each data set: its epochs, its default metrics and any others that suit it.
_DATASETS = {
    "mnist": (250, "paper_fid,fid", ""),
    "mnist-5k": (250, "paper_fid,fid", ""),
    "cifar10": (500, "paper_fid", ""),
    "stacked-mnist": (500, "paper_fid,fid", ",modes,mode_kl"),
    "ring": (400, "modes,in_mode,mode_kl", ""),
}
_READ_BY_GAN_TYPE = {
    "alpha": {"alpha_d", "alpha_g"},
    "lk": {"k", "shifted", "loss_type", "lk_real", "lk_fake", "lk_target"},
    "lsgan": set(),
    "renyi": {"alpha_g"},
}


@dataclasses.dataclass(frozen=True)
class Settings(Declared):
    """The flags of `bin/train`. None means "as suits the others"; `resolved` fills those in."""

    gan_type: str = _loss("alpha", "The family of losses.", one_of(*_READ_BY_GAN_TYPE))
    alpha_d: float = _loss(1.0, "alpha: the discriminator's α.", _ALPHA)
    alpha_g: float = _loss(1.0, "alpha and renyi: the generator's α.", _ALPHA)
    k: float = _loss(2.0, "lk: the generator's power.", POSITIVE)
    shifted: bool = _loss(False, "lk: use the shifted loss, SLk.")
    loss_type: str = _loss("vanilla", "lk: the discriminator's loss.", one_of("vanilla", "lk"))
    lk_real: float = _loss(1.0, "lk: the lk discriminator's label for real data.", FRACTION)
    lk_fake: float = _loss(0.0, "lk: its label for generated data.", FRACTION)
    lk_target: float = _loss(1.0, "lk: the label c that an unshifted generator aims at.", FRACTION)
    d_loss: str | None = _loss(None, f"Your own loss for the discriminator, as {_SPEC}.")
    g_loss: str | None = _loss(None, f"Your own loss for the generator, as {_SPEC}.")
    non_saturating: bool | None = _loss(
        None, "Use the non-saturating objective. By default only alpha at --alpha_g=1 does."
    )
    l1: bool | None = _loss(
        None, "Descend the distance from the loss at D = 1/2. By default only renyi does."
    )
    gp: bool = _loss(False, "Add the gradient penalty on real samples.")
    gp_coef: float = _loss(5.0, "The penalty's weight.", NOT_NEGATIVE)

    dataset: str = _data("mnist", "What to train on.", one_of(*_DATASETS))
    data_dir: str | None = _data(
        None, "Read MNIST or CIFAR-10 from this folder instead of downloading it.", fixed=False
    )
    image_size: int | None = _data(None, "For stacked-mnist: 32, or 28.", between(28, 32))
    data_seed: int = _data(0, "Fixes the stacks of stacked-mnist and the ring's points.", SEED)

    architecture: str | None = _nets(
        None,
        "By default ring for the ring, stacked for 28x28 stacks, and else paper.",
        one_of("paper", "original", "original_slk", "ring", "stacked", "small"),
    )
    latent_size: int | None = _nets(None, "By default the architecture's.", between(1, 10_000))
    precision: str = _nets(
        "float32",
        "What the layers compute in; losses and the penalty stay in float32.",
        one_of("float32", "mixed_bfloat16", "mixed_float16"),
    )
    fast_kernels: bool = _nets(True, "Compute the same layers faster on a CPU.", fixed=False)

    n_epochs: int | None = _training(
        None, "By default the paper's. Raise it to extend a run.", between(1, 10**6), fixed=False
    )
    batch_size: int | None = _training(None, "By default the paper's.", between(1, 2**16))
    steps_per_epoch: int | None = _training(None, "By default one pass.", between(1, 10**9))
    update: str | None = _training(
        None, "The order; by default the paper's.", one_of("simultaneous", "alternating")
    )
    gen_lr: float | None = _training(None, "G's learning rate; by default the paper's.", POSITIVE)
    dis_lr: float | None = _training(None, "D's learning rate; by default the paper's.", POSITIVE)
    beta_1: float | None = _training(None, "Adam's β₁; by default the paper's.", DECAY)
    beta_2: float | None = _training(None, "Adam's β₂; by default the paper's.", DECAY)
    epsilon: float | None = _training(None, "Adam's ε; by default the paper's.", POSITIVE)
    seed: int = _training(42, "Fixes the weights, latents, dropout and data order.", SEED)

    metrics: str | None = _scores(
        None,
        "The first picks the best epoch; the default suits the data. paper_fid is on pixels and "
        "fid on --features: neither is Inception FID.",
        some_of("paper_fid", "fid", "modes", "in_mode", "mode_kl"),
    )
    features: str = _scores("digits", "The feature network of fid.", one_of("digits"))
    num_images: int = _scores(10_000, "Samples for fid and paper_fid.", between(2, 200_000))
    eval_every: int = _scores(
        1, "Score and draw every this many epochs, and at the last.", between(1, 10**6), fixed=False
    )

    out_dir: str | None = _run(
        None, "The run folder; by default under runs/, named after the settings.", fixed=False
    )

    def resolved(self) -> Self:
        """Return these settings with the defaults that depend on others filled in."""
        is_28_stack = self.dataset == "stacked-mnist" and self.image_size == 28
        usual = "ring" if self.dataset == "ring" else "stacked" if is_28_stack else "paper"
        architecture = self.architecture or usual
        epochs, metrics, more_metrics = _DATASETS[self.dataset]
        suited = some_of(*(metrics + more_metrics).split(","))
        expected = f"{suited.expected}, for {self.dataset}"
        require(suited.accepts(self.metrics or metrics), "--metrics", self.metrics, expected)

        protocol = _PROTOCOLS.get(architecture, _L_ALPHA_PROTOCOL)
        defaults: dict[str, Any] = dict(zip(_PROTOCOL_FIELDS, protocol, strict=True)) | {
            "architecture": architecture,
            "n_epochs": epochs,
            "metrics": metrics,
            "non_saturating": self.gan_type == "alpha" and self.alpha_g == 1 and not self.g_loss,
            "l1": self.gan_type == "renyi" and not self.g_loss,
        }
        if self.dataset == "stacked-mnist":
            defaults["image_size"] = 32
            if architecture == "stacked":
                defaults |= {"image_size": 28, "n_epochs": 50, "metrics": "modes,mode_kl,fid"}
        if self.dataset == "cifar10" and architecture.startswith("original"):
            defaults["latent_size"] = 100
        missing = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        filled = dataclasses.replace(self, **missing)
        parts = dict.fromkeys([self.dataset, architecture, filled._label(), f"seed{self.seed}"])
        folder = f"runs/{'_'.join(parts)}"
        return dataclasses.replace(
            filled,
            out_dir=str(Path(self.out_dir or folder).expanduser()),
            data_dir=self.data_dir and str(Path(self.data_dir).expanduser().absolute()),
        )

    def without_effect(self) -> list[str]:
        """Return the flags that were changed although the chosen losses never read them."""
        unread = set().union(*_READ_BY_GAN_TYPE.values()) - _READ_BY_GAN_TYPE[self.gan_type]
        for condition, names in [
            (not self.gp, {"gp_coef"}),
            (self.shifted, {"lk_target"}),
            (self.loss_type != "lk", {"lk_real", "lk_fake"}),
            (self.d_loss, {"alpha_d", "loss_type", "lk_real", "lk_fake"}),
            (self.g_loss, {"alpha_g", "k", "shifted", "lk_target"}),
        ]:
            unread |= names if condition else set()
        changed = (
            name for name in sorted(unread) if getattr(self, name) != getattr(Settings, name)
        )
        return [as_flag(name, getattr(self, name)) for name in changed]

    def _label(self) -> str:
        """Name the losses, for a folder."""
        family = {
            "alpha": f"alpha-{self.alpha_d:g}-{self.alpha_g:g}",
            "lk": f"{self.loss_type}-{'slk' if self.shifted else 'lk'}-{self.k:g}",
            "lsgan": "lsgan",
            "renyi": f"renyi-{self.alpha_g:g}",
        }[self.gan_type]
        own = [f"{who}-{spec}" for who, spec in [("d", self.d_loss), ("g", self.g_loss)] if spec]
        switches = {"ns": self.non_saturating, "l1": self.l1, "gp": self.gp}
        label = "-".join([family, *own, *(name for name, is_on in switches.items() if is_on)])
        return re.sub(r"[^\w.]+", "-", label).strip("-")[:150]
