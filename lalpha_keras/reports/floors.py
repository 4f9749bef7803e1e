"""What real data scores against other real data, which is as good as samples can expect."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import math
from typing import Any, NamedTuple

from lalpha_keras import __version__, files, messages
from lalpha_keras.errors import InputError
from lalpha_keras.metrics.catalog import METRICS, NUM_IMAGES
from lalpha_keras.reports.reading import Run
from lalpha_keras.runs import compared
from lalpha_keras.runs.settings import Settings, names_code
from lalpha_keras.startup import load_tensorflow
from lalpha_keras.texts import printable

_logger = logging.getLogger(__name__)


class Floors(NamedTuple):
    """The floor of each score that has one, and a sentence or two on how to read them."""

    values: dict[str, float]
    note: str = ""


def of(run: Run) -> Floors:
    """Return the floors of a run's scores, as `evaluate` takes them; or why there are none."""
    names = [x for x in run.protocols if x in METRICS and not METRICS[x].needs_test]
    if not names:
        return Floors({})
    try:
        found = _cached(run, names)
    except (InputError, OSError) as error:
        reason = printable(messages.spell(str(error))).partition(". ")[0].rstrip(".")
        _logger.warning(note := f"The scores have no floor: {reason}.")
        return Floors({}, note)
    pairs = {x: (found["protocols"][x], run.protocols[x]) for x in names}
    pairs = {x: (new, old) for x, (new, old) in pairs.items() if new["features"] == old["features"]}
    note = "The floor is what one half of the real data scores in the samples' place"
    fewer = [new["generated"] for new, old in pairs.values() if new["generated"] < old["generated"]]
    if fewer:
        note += f". It has only {fewer[0]:,} examples, which harms scores, so samples may beat it"
    return Floors({x: found[x] for x in pairs if math.isfinite(found[x])}, f"{note}.")


def _cached(run: Run, names: list[str]) -> dict[str, Any]:
    summary = run.folder.read_summary()
    key = json.dumps([__version__, summary["data"], run.protocols, run.sources["num_images"]])
    path = files.cache_folder("floors") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    with contextlib.suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    settings = Settings.from_saved_form(summary["settings"] | {"out_dir": run.name})
    if names_code(settings.dataset) or names_code(settings.features):
        raise InputError("that needs code of your own, which a report does not run")
    real, _ = compared.real_data(dataclasses.replace(settings, metrics="fid"), summary, {})
    _logger.info("Scoring the data against itself, once; `floor=False` skips this.")
    with messages.waiting("Scoring"):
        load_tensorflow()
        from lalpha_keras import metrics

        whole, count = dataclasses.replace(real, labels=None), settings.num_images or NUM_IMAGES
        found = metrics.evaluate(
            whole, None, names, settings.features, num_images=count, floor=True
        )
    with contextlib.suppress(OSError):  # The cache only saves time.
        files.write_text(path, json.dumps(found["floor"]))
    return found["floor"]
