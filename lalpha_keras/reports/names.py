"""Name settings as the papers do."""

from collections.abc import Iterable
from typing import Any

from lalpha_keras.architectures import dual
from lalpha_keras.declare import shown as shown
from lalpha_keras.runs import families
from lalpha_keras.runs.settings import LOSS_SETTINGS

type Values = dict[str, Any]
IN_SYSTEM = {x for x in LOSS_SETTINGS if not x.startswith(("gp_", "lk_"))}


def system(settings: Values) -> str:
    """Return the losses' systematic name, such as "NS (1, 2)-GAN-GP". It tells all `IN_SYSTEM`."""
    family = families.chosen(settings)
    name, d_name, g_name = family.titles()
    if settings["d_loss"] or settings["g_loss"]:
        name = f"D {settings['d_loss'] or d_name}, G {settings['g_loss'] or g_name}"
    is_built_in = settings["gan_type"] in families.FAMILIES and not settings["g_loss"]
    if bool(settings["l1"]) != bool(is_built_in and family.defaults().get("l1")):
        name += "-L1" if settings["l1"] else "-noL1"
    form = "Relativistic " * settings["relativistic"] + "NS " * bool(settings["non_saturating"])
    return form + name + "-GP" * bool(settings["gp"])


def usual(settings: Values) -> str:
    """Return `system`, but with the L_α-GAN paper's names for the (1, 1)-GANs on its data."""
    name = system(settings)
    if settings["architecture"] in dual.ENTRIES or settings["d_loss"] or settings["g_loss"]:
        return name
    return name.replace("NS (1, 1)-GAN", "DCGAN").replace("(1, 1)-GAN", "VanillaGAN")


def label(settings: Values, varied: Iterable[str]) -> str:
    """Return the losses' name, and whichever varied settings it does not tell."""
    others = listed(settings, (name for name in varied if name not in IN_SYSTEM))
    return ", ".join(filter(None, [usual(settings), others]))


def listed(settings: Values, names: Iterable[str]) -> str:
    """Return "a=1, b=2", without the settings that have no value."""
    return ", ".join(f"{x}={shown(settings[x])}" for x in names if settings.get(x) is not None)
