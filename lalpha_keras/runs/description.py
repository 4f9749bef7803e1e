"""Say in a few lines what a run will train."""

from typing import Any

from lalpha_keras.datasets import wording
from lalpha_keras.gan.model import LAlphaGAN
from lalpha_keras.metrics.catalog import label
from lalpha_keras.runs.defaults import MOST_EPOCHS
from lalpha_keras.runs.settings import Resolved
from lalpha_keras.runs.summary import Summary


def describe(
    settings: Resolved, gan: LAlphaGAN, facts: Summary, steps: int, deferred: list[str]
) -> str:
    """Return the text, given the summary's facts, an epoch's steps and the scores left to last."""
    count, *shape = facts["data"]["shape"]
    classes = f" in {gan.sampler.classes} classes" if gan.sampler.classes else ""
    penalty = "".join(f" + {penalty}" for penalty in gan.penalties)
    replicas = gan.distribute_strategy.num_replicas_in_sync
    scores = [_score(name, x, count) for name, x in facts["protocols"].items()]
    if deferred:
        cause = (
            ""
            if settings.score_at_end
            else ", since the feature network takes longer than the training"
        )
        scores.append(f"{', '.join(deferred)} after the last epoch only{cause}")
    options = {
        f"samples from G's average, with decay {settings.average}": settings.average,
        f"augmented by {settings.augment}": settings.augmentation,
        f"{settings.gen_optimizer} for G": settings.gen_optimizer != "adam",
        "spectral norm in D": settings.spectral_norm,
        f"{settings.d_steps} updates of D for each of G's": settings.d_steps > 1,
        f"the rates halve every {settings.lr_half_life} steps": settings.lr_half_life,
        "the rates fall in the second half": settings.lr_decay_steps,
    }
    limits = [f"epochs {settings.n_epochs}"] * (settings.n_epochs < MOST_EPOCHS)
    limits += [f"minutes {settings.max_minutes:g}"] if settings.max_minutes else []
    length = " or ".join(limits)
    size = "x".join(map(str, shape)) if shape[1:] else wording.counted(shape[0], "number")
    lines = {
        "Data": f"{settings.dataset}, {count:,} examples of {size}{classes}",
        "Networks": f"{settings.architecture}, with {gan.generator.count_params():,} weights "
        f"in G and {gan.discriminator.count_params():,} in D",
        "Losses": f"D {gan.d_objective}{penalty}; G {gan.g_objective}",
        "Guarantee": facts["guarantee"],
        "Training": f"{length}, {settings.update} steps per epoch {steps:,}, "
        f"batch {settings.batch_size}{f' over {replicas} replicas' * (replicas > 1)}, "
        f"seed {settings.seed}",
        "Options": "; ".join(text for text, is_on in options.items() if is_on),
        "Scores": "; ".join(scores),
        "Device": facts["device"],
        "Folder": settings.out_dir,
    }
    return "\n".join(f"{title + ':':11}{text}" for title, text in lines.items() if text)


def _score(name: str, protocol: dict[str, Any], available: int) -> str:
    real = protocol["real"]
    against = f" against {'all ' * (real == available)}{real:,} real" if real else ""
    return f"{label(name, protocol)} of {protocol['generated']:,} samples{against}"
