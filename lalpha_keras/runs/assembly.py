"""Build what the settings describe: the losses, the GAN and where it runs."""

import functools
import os
import pkgutil
import sys

import keras
import tensorflow as tf

from lalpha_keras import datasets, losses, networks, parts
from lalpha_keras.architectures.architecture import Pair, Units
from lalpha_keras.datasets.built_in import BUILT_IN
from lalpha_keras.errors import InputError, require
from lalpha_keras.gan.model import LAlphaGAN
from lalpha_keras.pretrained.weights import WeightsError
from lalpha_keras.runs import capacity, families, loading
from lalpha_keras.runs.optimizer_types import ADAM, OPTIMIZER_TYPES, OptimizerType
from lalpha_keras.runs.penalty_types import PENALTY_TYPES
from lalpha_keras.runs.settings import Resolved

type Loss = losses.CPELoss | losses.Objective


@functools.cache
def strategy(name: str | None) -> tf.distribute.Strategy:
    """Return the strategy. A cluster's must be made before TensorFlow computes anything."""
    if name == "mirrored":
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return tf.distribute.MirroredStrategy(devices)
    if name == "multi_worker":
        try:
            cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver()
            cluster.cluster_spec().task_address(cluster.task_type, cluster.task_id)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            found = os.getenv("TF_CONFIG")
            raise InputError(
                '`strategy="multi_worker"` needs $TF_CONFIG, as {"cluster": {"worker": '
                f'["HOST:PORT", ...]}}, "task": {{"type": "worker", "index": 0}}}}; found {found}.'
            ) from error
        return tf.distribute.MultiWorkerMirroredStrategy(cluster)
    return tf.distribute.get_strategy()


def build_losses(settings: Resolved) -> tuple[Loss, Loss]:
    """Return the discriminator's and the generator's losses."""
    d_loss, g_loss = families.chosen(vars(settings)).losses()
    return (
        _own_loss("d_loss", settings.d_loss) if settings.d_loss else d_loss,
        _own_loss("g_loss", settings.g_loss) if settings.g_loss else g_loss,
    )


def build_gan(settings: Resolved, data: datasets.Dataset) -> LAlphaGAN:
    """Return a compiled GAN for the data."""
    units = _units(settings, data)
    gan = LAlphaGAN(
        *build_networks(settings, data, len(data.classes) * settings.conditional),
        **PENALTY_TYPES.find(settings.gp_type).arguments(settings.gp_coef) if settings.gp else {},
        update=settings.update,
        seed=settings.seed,
        fast_kernels=settings.fast_kernels,
        average=settings.average,
        augment=settings.augmentation,
        spectral_norm=settings.spectral_norm,
        gp_every=settings.gp_every,
        d_steps=settings.d_steps,
        units=units if settings.standardise else None,
    )
    optimizers = (
        _optimizer(ADAM, settings.dis_lr, settings, settings.d_steps),
        _optimizer(OPTIMIZER_TYPES[settings.gen_optimizer], settings.gen_lr, settings, 1),
    )
    forms = settings.non_saturating, settings.l1
    gan.compile(*build_losses(settings), *optimizers, *forms, relativistic=settings.relativistic)
    if spec := parts.parse(settings.architecture):
        with parts.blaming("architecture", settings.architecture):
            loading.require_saveable(gan, sys.modules.get(spec.module))
    if settings.gp and parts.parse(settings.gp_type):  # So that a slip shows before training.
        with parts.blaming("gp_type", settings.gp_type):
            labels = data.labels[:2] if data.labels is not None else None
            gan.test_on_batch(data.images[:2], labels)
    return gan


def _units(settings: Resolved, data: datasets.Dataset) -> Units | None:
    if data.images.ndim > 2 or settings.dataset in BUILT_IN:
        return None
    return data.images.mean(axis=0, dtype=float), data.images.std(axis=0, dtype=float)


def build_networks(settings: Resolved, data: datasets.Dataset, classes: int) -> Pair:
    """Return a generator and a discriminator for the data, which take so many classes."""
    count, *shape = data.images.shape
    choices = settings.latent_size, settings.seed, settings.width
    previous = keras.config.dtype_policy()
    given = _units(settings, data), data, settings.pretrained
    keras.config.set_dtype_policy(settings.precision)
    try:
        with capacity.weights_must_fit():
            pair = networks.build(settings.architecture, shape, *choices, classes, *given)
    except InputError as error:
        if parts.parse(settings.architecture) or isinstance(error, WeightsError):
            raise
        raise InputError(
            f"`architecture={settings.architecture!r}` does not suit: {error}"
        ) from error
    finally:
        keras.config.set_dtype_policy(previous)
    capacity.require_step_fits(pair, min(settings.batch_size, count))
    return pair


def _own_loss(argument: str, text: str) -> Loss:
    """Build a loss, by default one of ours, and call it, so that a slip shows before training."""
    if isinstance(text, parts.Carried) and text.made:
        require(isinstance(text.made, losses.CPELoss | losses.Objective), argument, text, "a loss")
        return text.made
    spec = parts.parse(text) or parts.parse(f"lalpha_keras.losses:{text}")
    require(spec, argument, text, f"{parts.FORM}, with literal arguments")
    assert spec
    with parts.blaming(argument, text):
        loss = spec.instance(losses.CPELoss, losses.Objective)
        loss(keras.ops.zeros((2, 1)), keras.ops.zeros((2, 1)))
    return loss


def _optimizer(
    kind: OptimizerType, rate: float, settings: Resolved, updates_per_step: int
) -> keras.Optimizer:
    if settings.lr_half_life:
        updates = settings.lr_half_life * updates_per_step
        rate = keras.optimizers.schedules.ExponentialDecay(rate, updates, 0.5)
    adam = settings.beta_1, settings.beta_2, settings.epsilon
    return pkgutil.resolve_name(kind.name)(rate, *adam, global_clipnorm=settings.clip_norm)
