"""Give a stored run the defaults that it began with."""

import dataclasses
import logging
from collections.abc import Callable, Iterable
from typing import Any

from lalpha_keras.architectures import ARCHITECTURES
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.runs import data, inheriting
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.reuse import Reuse
from lalpha_keras.runs.settings import Resolved, Settings
from lalpha_keras.runs.summary import Summary

_logger = logging.getLogger(__name__)


def run(given: Settings, reuse: Reuse) -> Resolved:
    """Resolve settings, for the run in their folder if there is one."""
    now = earlier_defaults(given, reuse, lambda x: [RunFolder(x.out_dir).stored().get("settings")])
    folder = RunFolder(now.out_dir)
    if (kept := channels(now, reuse, folder.stored()).channels) != now.channels:
        return run(dataclasses.replace(given, channels=kept), reuse)  # Other defaults follow.
    return folder.continuing(now)


def earlier_defaults(
    given: Settings, reuse: Reuse, begun: Callable[[Resolved], Iterable[dict[str, Any] | None]]
) -> Resolved:
    """Resolve settings; with an earlier default, if only runs with that have begun.

    Args:
        given: The settings.
        reuse: Has the data.
        begun: Returns the stored settings of the runs that resolved ones would go on with.
    """

    def has_begun(settings: Resolved) -> bool:
        chosen = settings.architecture, settings.gen_optimizer
        return any(x and (x["architecture"], x["gen_optimizer"]) == chosen for x in begun(settings))

    given = inheriting.settings(given) if given.init_from else given
    now = data.resolve(given, reuse)
    for name, former in ARCHITECTURES.find(now.architecture).earlier:
        if getattr(given, name) is None and not has_begun(now):
            then = data.resolve(dataclasses.replace(given, **{name: former}), reuse)
            if has_begun(then):
                _logger.info(
                    f"The run here began with `{name}={former!r}`, and goes on with it. A new "
                    f"run would get `{name}={getattr(now, name)!r}`."
                )
                return then
    return now


def channels[Given: Settings](settings: Given, reuse: Reuse, summary: Summary) -> Given:
    """Return settings that remove the data's alpha channel if this stored run began without it."""
    began = summary.get("data", {}).get("shape", [])[3:]
    if settings.channels or began in ([], [4]) or settings.dataset in BUILT_IN:
        return settings
    if data.load(settings, reuse).images.shape[3:] != (4,):
        return settings
    _logger.info(f"The run began without the alpha channel, so it keeps to `channels={began[0]}`.")
    return dataclasses.replace(settings, channels=began[0])
