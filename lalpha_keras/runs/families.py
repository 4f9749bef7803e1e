"""The families of losses that `--gan_type` names, and the flags that they read."""

import abc
import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any

from lalpha_keras import parts
from lalpha_keras.declare import FRACTION, POSITIVE, Check, Declared, among, one_of, setting, shown
from lalpha_keras.errors import require

losses = parts.Later("lalpha_keras.losses")


class Family(abc.ABC):
    """A pair of losses with its defaults. In a built-in one, each field takes a flag's value."""

    @abc.abstractmethod
    def losses(self) -> tuple[Any, Any]:
        """Return the discriminator's and the generator's losses, as `compile` takes them."""

    def defaults(self) -> dict[str, Any]:
        """Return the settings that it brings unless told otherwise, such as a penalty."""
        return {}

    def flags(self) -> tuple[set[str], set[str]]:
        """Return the flags that the discriminator's loss reads, and the generator's."""
        return set(), set()

    def titles(self) -> tuple[str, str, str]:
        """Return the names, for reports, of the pair and of each loss."""
        return (type(self).__name__,) * 3

    def label(self) -> str:
        """Return its name for a folder."""
        return type(self).__name__.lower()

    def has_both_forms(self) -> bool:
        """Say whether its generator's loss is in use both saturating and non-saturating."""
        return False

    def is_steep(self) -> bool:
        """Say whether the discriminator's loss grows exponentially with a logit."""
        return False


@dataclasses.dataclass(frozen=True)
class Alpha(Family):
    """The (α_D, α_G)-GAN."""

    alpha_d: float = 1.0
    alpha_g: float = 1.0

    def losses(self) -> tuple[Any, Any]:
        return losses.AlphaLoss(self.alpha_d), losses.AlphaLoss(self.alpha_g)

    def defaults(self) -> dict[str, Any]:
        return {"non_saturating": self.alpha_g == 1}  # As in the L_α-GAN paper's code.

    def flags(self) -> tuple[set[str], set[str]]:
        return {"alpha_d"}, {"alpha_g"}

    def titles(self) -> tuple[str, str, str]:
        d, g = shown(self.alpha_d), shown(self.alpha_g)
        return f"({d}, {g})-GAN", f"α={d}", f"α={g}"

    def label(self) -> str:
        return f"alpha-{self.alpha_d:g}-{self.alpha_g:g}"

    def has_both_forms(self) -> bool:
        return True

    def is_steep(self) -> bool:
        return self.alpha_d < 1


@dataclasses.dataclass(frozen=True)
class Lk(Family):
    """LkGAN and the two shifted LkGANs."""

    k: float = 2.0
    shifted: bool = False
    loss_type: str = "vanilla"
    lk_real: float = 1.0
    lk_fake: float = 0.0
    lk_target: float = 1.0

    def losses(self) -> tuple[Any, Any]:
        d_loss, labels = losses.VanillaLoss(), (self.lk_real, self.lk_fake)
        if self.loss_type == "lk":
            d_loss = (
                losses.LeastSquaresLoss() if labels == (1, 0) else losses.LkDiscriminator(*labels)
            )
        if self.shifted:
            return d_loss, losses.ShiftedLkLoss(self.k)
        return d_loss, losses.LkGenerator(self.k, self.lk_target)

    def flags(self) -> tuple[set[str], set[str]]:
        labels = ["lk_real", "lk_fake"] * (self.loss_type == "lk")
        return {"loss_type", *labels}, {"k", "shifted", *["lk_target"] * (not self.shifted)}

    def titles(self) -> tuple[str, str, str]:
        d, g = "Lk" if self.loss_type == "lk" else "Vanilla", "SLk" if self.shifted else "Lk"
        whole = f"{d}-{g}GAN-{shown(self.k)}".replace("Lk-LkGAN", "LkGAN")
        return whole, d, f"{g}GAN-{shown(self.k)}"

    def label(self) -> str:
        return f"{self.loss_type}-{'slk' if self.shifted else 'lk'}-{self.k:g}"


class LSGAN(Family):
    """Least squares on the raw output."""

    def losses(self) -> tuple[Any, Any]:
        return losses.LSGANDiscriminator(), losses.LSGANGenerator()


@dataclasses.dataclass(frozen=True)
class Renyi(Family):
    """RényiGAN."""

    alpha_g: float = 1.0

    def losses(self) -> tuple[Any, Any]:
        return losses.VanillaLoss(), losses.RenyiGenerator(self.alpha_g)

    def defaults(self) -> dict[str, Any]:
        require(self.alpha_g != math.inf, "alpha_g", self.alpha_g, "finite for `gan_type='renyi'`")
        return {"l1": True}

    def flags(self) -> tuple[set[str], set[str]]:
        return set(), {"alpha_g"}

    def titles(self) -> tuple[str, str, str]:
        return (whole := f"RényiGAN-{shown(self.alpha_g)}"), "Vanilla", whole

    def label(self) -> str:
        return f"renyi-{self.alpha_g:g}"


class Hinge(Family):
    """The hinge loss."""

    def losses(self) -> tuple[Any, Any]:
        return losses.HingeDiscriminator(), losses.WassersteinGenerator()

    def titles(self) -> tuple[str, str, str]:
        return "HingeGAN", "hinge", "Wasserstein"


class Wasserstein(Family):
    """WGAN-GP."""

    def losses(self) -> tuple[Any, Any]:
        return losses.WassersteinDiscriminator(), losses.WassersteinGenerator()

    def defaults(self) -> dict[str, Any]:
        return {"gp": True, "gp_type": "interpolates"}

    def titles(self) -> tuple[str, str, str]:
        return "WGAN", "Wasserstein", "Wasserstein"


class _Own(Family):
    """A user's family, known by its text. Only `losses` and `defaults` import its module."""

    def __init__(self, text: str) -> None:
        self._text = text

    def losses(self) -> tuple[Any, Any]:
        family = FAMILIES.find(self._text)
        with parts.blaming("gan_type", self._text):
            d_loss, g_loss = family.losses()
        return d_loss, g_loss

    def defaults(self) -> dict[str, Any]:
        return FAMILIES.find(self._text).defaults()

    def titles(self) -> tuple[str, str, str]:
        return (self._text,) * 3

    def label(self) -> str:
        return self._text


FAMILIES = parts.Catalog[Family](
    "gan_type",
    {
        "alpha": Alpha(),
        "lk": Lk(),
        "lsgan": LSGAN(),
        "renyi": Renyi(),
        "hinge": Hinge(),
        "wasserstein": Wasserstein(),
    },
    lambda spec: spec.instance(Family),
)
GROUP = "Losses"  # The heading of the settings that choose the losses and the penalty.
_flag = functools.partial(setting, GROUP)
_ALPHA = Check(lambda value: value > 0, "above 0, or inf")


@dataclasses.dataclass(frozen=True)
class FamilyFlags(Declared):
    """The choice of a family, and the flags that the families read."""

    gan_type: str = _flag("alpha", "The family of losses.", among(FAMILIES))
    alpha_d: float = _flag(1.0, "alpha: the discriminator's α.", _ALPHA)
    alpha_g: float = _flag(1.0, "alpha and renyi: the generator's α.", _ALPHA)
    k: float = _flag(2.0, "lk: the generator's power.", POSITIVE)
    shifted: bool = _flag(False, "lk: use the shifted loss, SLk.")
    loss_type: str = _flag("vanilla", "lk: the discriminator's loss.", one_of("vanilla", "lk"))
    lk_real: float = _flag(1.0, "lk: the lk discriminator's label for real data.", FRACTION)
    lk_fake: float = _flag(0.0, "lk: its label for generated data.", FRACTION)
    lk_target: float = _flag(1.0, "lk: the label c that an unshifted generator aims at.", FRACTION)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.lk_real != self.lk_fake, "lk_fake", self.lk_fake, "other than `lk_real`")


def chosen(values: Mapping[str, Any]) -> Family:
    """Return the family that these settings name, with their flags. This imports nothing."""
    if (usual := FAMILIES.get(values["gan_type"])) is None:
        return _Own(values["gan_type"])
    return type(usual)(**{name: values[name] for name in vars(usual)})
