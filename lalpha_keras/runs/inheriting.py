"""Take the defaults of the networks from the run that `init_from` names."""

import dataclasses

from lalpha_keras.architectures import ARCHITECTURES
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.errors import InputError
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.settings import Settings


def settings(given: Settings) -> Settings:
    """Return settings that are as in `init_from` wherever its networks need that."""
    summary = RunFolder(given.out_dir).stored() if given.out_dir else {}
    if not (summary.get("epochs") and summary["settings"]["init_from"]):  # Else it may be gone.
        try:
            summary = RunFolder(str(given.init_from)).read_summary()
        except InputError as error:
            raise InputError(f"`init_from` must name a run: {error}") from error
    usual = {name: summary["settings"][name] for name in ("architecture", "width", "latent_size")}
    if not given.architecture and usual["architecture"] not in ARCHITECTURES:
        raise InputError(
            f"`init_from={given.init_from!r}` has networks of your own. If you trust their module, "
            f"name them: `architecture={usual['architecture']!r}`."
        )
    if given.architecture not in (None, usual["architecture"]):
        return given
    shape = summary.get("data", {}).get("shape", [])[1:]
    if len(shape) == 3 and given.dataset not in BUILT_IN:
        usual |= {"image_size": f"{shape[0]}x{shape[1]}", "channels": shape[2]}
    unset = {name: x for name, x in usual.items() if getattr(given, name) is None}
    return dataclasses.replace(given, **unset)
