"""Name settings as the papers do."""

from collections.abc import Iterable
from typing import Any

from lalpha_keras.reports.stored import Values

IN_SYSTEM = {
    *("gan_type", "alpha_d", "alpha_g", "k", "shifted", "loss_type"),
    *("d_loss", "g_loss", "non_saturating", "l1", "gp"),
}


def system(settings: Values) -> str:
    """Return the losses' systematic name, such as "NS (1, 2)-GAN-GP". It tells all `IN_SYSTEM`."""
    family = settings["gan_type"]
    alpha_d, alpha_g, k = (shown(settings[name]) for name in ("alpha_d", "alpha_g", "k"))
    d_name = "Lk" if settings["loss_type"] == "lk" else "Vanilla"
    g_name = f"{'SLk' if settings['shifted'] else 'Lk'}GAN-{k}"
    name = {
        "alpha": f"({alpha_d}, {alpha_g})-GAN",
        "lk": f"{d_name}-{g_name}".replace("Lk-LkGAN", "LkGAN"),
        "lsgan": "LSGAN",
        "renyi": f"RényiGAN-{alpha_g}",
    }.get(family, str(family))
    if settings["d_loss"] or settings["g_loss"]:
        d_usual = {"alpha": f"α={alpha_d}", "lsgan": "LSGAN"}.get(family, d_name)
        g_usual = {"alpha": f"α={alpha_g}", "lk": g_name}.get(family, name)
        name = f"D {settings['d_loss'] or d_usual}, G {settings['g_loss'] or g_usual}"
    if bool(settings["l1"]) != (family == "renyi" and not settings["g_loss"]):
        name += "-L1" if settings["l1"] else "-noL1"
    return "NS " * bool(settings["non_saturating"]) + name + "-GP" * bool(settings["gp"])


def usual(settings: Values) -> str:
    """Return `system`, but with the L_α-GAN paper's names for the (1, 1)-GANs on its data."""
    name = system(settings)
    if settings["architecture"] in ("ring", "stacked") or settings["d_loss"] or settings["g_loss"]:
        return name
    return name.replace("NS (1, 1)-GAN", "DCGAN").replace("(1, 1)-GAN", "VanillaGAN")


def label(settings: Values, varied: Iterable[str]) -> str:
    """Return the losses' name, and whichever varied settings it does not tell."""
    others = listed(settings, (name for name in varied if name not in IN_SYSTEM))
    return ", ".join(filter(None, [usual(settings), others]))


def listed(settings: Values, names: Iterable[str]) -> str:
    """Return "a=1, b=2", without the settings that have no value."""
    return ", ".join(f"{x}={shown(settings[x])}" for x in names if settings.get(x) is not None)


def shown(value: Any) -> str:
    """Return a setting's value for people."""
    if value is None:
        return "default"
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def printable(text: str) -> str:
    """Spell out line breaks, control characters and the bytes of a name that is not UTF-8."""
    if text.isprintable():
        return text
    return "".join(x if x.isprintable() else x.encode("unicode_escape").decode() for x in text)
