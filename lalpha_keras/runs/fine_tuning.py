"""Start a run from another's kept generator and last discriminator."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np

from lalpha_keras import internals, parts
from lalpha_keras.architectures import ARCHITECTURES
from lalpha_keras.architectures.architecture import Pair
from lalpha_keras.errors import InputError, require
from lalpha_keras.gan.model import LAlphaGAN
from lalpha_keras.runs import loading
from lalpha_keras.runs.folder import RunFolder
from lalpha_keras.runs.settings import Resolved
from lalpha_keras.runs.summary import DataFacts, Summary

_logger = logging.getLogger(__name__)


def start(
    gan: LAlphaGAN, settings: Resolved, known: DataFacts, build: Callable[[int], Pair]
) -> None:
    """Give a new GAN the trained weights of the run that `init_from` names.

    Args:
        gan: The new one. Its frozen layers and its optimizers stay as they are.
        settings: Its settings.
        known: What its summary says of its data.
        build: Returns networks like its own, for so many classes.
    """
    source = RunFolder(str(settings.init_from))
    summary, spec = source.read_summary(), parts.parse(settings.architecture)
    before, classes = (list(x.get("classes", ())) for x in (summary["data"], known))
    _require_unseen(summary["data"], known)
    _require_alike(summary, vars(settings), gan.sampler.shape)
    modules = [spec.module] if spec else []
    try:
        trained = source.sampler(modules)
        sources = trained.generator, loading.discriminator(source.checkpoint, modules)
    except InputError as error:
        raise InputError(f"`init_from` needs a run's generator and checkpoint: {error}") from error
    found, expected = gan.sampler.latent_shape, trained.latent_shape
    require(found == expected, "latent_size", found[0], f"{expected[0]}, as in `init_from`")
    networks = gan.generator, gan.discriminator

    # The axes that hold classes are those that grow with their number.
    others, count = sources, len(before)
    if count == len(classes) and before != list(classes):
        others, count = build(count + 1), count + 1
    fresh = 0
    for three in zip(networks, sources, others, strict=True):
        weights = list(map(_learnt, three))
        if len(set(map(len, weights))) > 1:
            raise InputError(f"`init_from={str(source.path)!r}` has networks with other layers.")
        for weight, old, other in zip(*weights, strict=True):
            value = old.numpy()
            for axis, (size, other_size) in enumerate(zip(weight.shape, other.shape, strict=False)):
                if other_size - size == count - len(classes) != 0:
                    value = _with_classes(value, axis, before, classes)
            if value.shape == weight.shape:
                weight.assign(value)
            fresh += value.shape != weight.shape
    if gan.averaged_generator:
        gan.averaged_generator.set_weights(gan.generator.get_weights())

    shared = len(set(classes) & set(before))
    kept = f" Of {len(classes)} classes, {shared} keep their weights." * bool(classes)
    kept += " Its classes are dropped, as `conditional` is off." * bool(before and not classes)
    _logger.info(f"Starting from the networks of {source.path}.{kept}")
    if fresh:
        _logger.warning(f"{fresh} of their arrays of weights have another shape, and start afresh.")


def _require_alike(summary: Summary, ours: dict[str, Any], shape: tuple[int, ...]) -> None:
    theirs, where = summary["settings"], "as in `init_from`"
    name = theirs["architecture"]
    require(ours["architecture"] == name, "architecture", ours["architecture"], f"{name}, {where}")
    usual = ARCHITECTURES[name].width if name in ARCHITECTURES else None
    width, expected = ours["width"] or usual, theirs["width"] or usual
    require(width == expected, "width", width, f"{expected}, {where}")
    expected = tuple(summary["data"]["shape"][1:])
    require(
        shape == expected, "The shape of an example in `dataset`", shape, f"{expected}, {where}"
    )


def _require_unseen(theirs: DataFacts, ours: DataFacts) -> None:
    """Refuse to hold out examples that the other run was trained on."""
    whole = ours.get("held_out", {}).get("taken_from")
    is_shared = whole == theirs.get("held_out", {}).get("taken_from", theirs["fingerprint"])
    if is_shared and ours["fingerprint"] != theirs["fingerprint"]:
        raise InputError(
            "`init_from` was trained on examples that `holdout` sets aside, so they would be no "
            "fair test. Give both runs the same `holdout` and `data_seed`."
        )


def _learnt(network: keras.Model) -> list[keras.Variable]:
    """Return the weights that training moves, in an order that classes do not change."""

    def when_made(layer: keras.Layer) -> tuple[str, int]:
        number = re.search(r"\d*$", layer.name)
        return type(layer).__name__, int(number[0] or 0) if number else 0

    layers = (x for x in sorted(internals.all_layers(network), key=when_made) if x.trainable)
    return [weight for layer in layers for some in internals.own_weights(layer) for weight in some]


def _with_classes(
    value: np.ndarray, axis: int, before: Sequence[str], classes: Sequence[str]
) -> np.ndarray:
    """Rearrange the last entries of an axis, one for each class. A new class gets their mean."""
    rest, known = np.split(np.moveaxis(value, axis, 0), [value.shape[axis] - len(before)])
    mean, by_name = known.sum(axis=0) / max(len(known), 1), dict(zip(before, known, strict=False))
    return np.stack([*rest, *(by_name.get(name, mean) for name in classes)], axis)
