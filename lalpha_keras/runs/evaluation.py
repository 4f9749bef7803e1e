"""Score a run's best generator, or one data set against another."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from lalpha_keras import files, messages, parts
from lalpha_keras.errors import InputError, require
from lalpha_keras.metrics.catalog import METRICS, NUM_IMAGES, usual_metrics
from lalpha_keras.runs import class_names, compared, outputs
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.settings import Settings
from lalpha_keras.startup import load_tensorflow, thread_limits


def evaluate(
    run: files.PathLike | None = None,
    fake: str | None = None,
    floor: bool = False,
    picture: files.PathLike | None = None,
    fake_range: str | None = None,
    modules: Sequence[str] = (),
    classes: str | None = None,
    epoch: int | None = None,
    **given: Any,
) -> dict[str, Any]:
    """Return scores as `lalpha_keras.metrics.evaluate` does.

    Args:
        run: A run folder, whose settings are then the defaults.
        fake: Or generated data, named as `dataset` is. With neither there is only the floor.
        floor: Add the scores of one half of the real data against the other.
        picture: Where to draw the memorisation check.
        fake_range: Black and white in `fake`, as "0,1". By default, deep values share the
            real data's.
        modules: The user's own that the run needs. Those that it merely names are not imported.
        classes: Score only these, joined by commas, on both sides.
        epoch: That of a generator which the run kept, in place of its best.
        **given: Settings of the data, the scores, the seed and the threads.
    """
    summary = RunFolder(run).read_summary() if run else {"settings": {}}
    settings = dataclasses.replace(Settings.from_saved_form(summary["settings"]), **given)
    settings = dataclasses.replace(settings, out_dir=str(run) if run else None)
    os.environ.update(thread_limits(given.get("threads")))
    if run:
        RunFolder(run).generator_of(epoch)
    require(run or epoch is None, "epoch", epoch, "left out without `run`")
    for name in {"dataset", "metrics", "features"} - given.keys():
        for spec in map(parts.parse, parts.split(getattr(settings, name) or "")):
            if spec and spec.module not in modules:
                raise InputError(
                    f"The {name} of {run} is code of your own. If you trust its module, name it: "
                    f"`modules={[spec.module]}`."
                )
    from lalpha_keras.metrics import moments

    samples: Any = moments.Statistics.load(str(fake)) if moments.are_in(fake) else None
    real: Any = moments.Statistics.load(x) if moments.are_in(x := settings.dataset) else None
    if samples or real:  # The run's own scores and features say nothing of those in the file.
        chosen_metrics, features = given.get("metrics") or "fid", given.get("features")
        settings = dataclasses.replace(settings, metrics=chosen_metrics, features=features)
    like = test = None
    if not real:
        like, test = compared.real_data(settings, summary if run else None, given)
    real = real or like
    if fake and not samples:
        samples = compared.samples(settings, fake, fake_range, like)
    known = list(summary["data"].get("classes", ()) if run else like.classes if like else ())
    require(known or run or not classes, "classes", classes, "left out, as `dataset` has none")
    chosen = class_names.labels(classes, known) or []
    names = (
        parts.split(settings.metrics) if settings.metrics else usual_metrics(real.images.shape[1:])
    )
    scores = list(map(METRICS.find, names))
    if picture and any(score.draws for score in scores):
        trained_on = summary["settings"].get("dataset")
        picture = outputs.harmless("picture", picture, [settings.dataset, fake, trained_on])
    num_images = settings.num_images or NUM_IMAGES

    load_tensorflow()
    from lalpha_keras import metrics
    from lalpha_keras.callbacks.scoring import generated

    if run:
        sampler = RunFolder(run).sampler(modules, epoch)
        if chosen:  # They keep their proportions, as on the real side.
            counts = enumerate(sampler.class_counts.numpy())
            sampler.class_counts.assign([x * (label in chosen) for label, x in counts])
        count = max(score.samples(num_images) for score in scores)
        with messages.waiting("Sampling"):
            samples = generated(sampler, count, settings.seed, known)
    return metrics.evaluate(
        real,
        samples,
        scores,
        settings.features,
        num_images=num_images,
        floor=floor,
        picture=picture,
        test=test,
        classes=[known[label] for label in chosen],
    )
