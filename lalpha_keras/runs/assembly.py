"""Build what the settings describe: the data, the losses and the GAN."""

import keras

from lalpha_keras import datasets, losses, networks
from lalpha_keras.gan.model import LAlphaGAN
from lalpha_keras.runs import loss_spec
from lalpha_keras.runs.settings import Settings

Loss = losses.CPELoss | losses.Objective


def load_data(settings: Settings) -> datasets.Dataset:
    """Return the training data."""
    return datasets.load(
        settings.dataset, settings.data_dir, settings.image_size, settings.data_seed
    )


def build_losses(settings: Settings) -> tuple[Loss, Loss]:
    """Return the discriminator's and the generator's losses."""
    d_loss, g_loss = _losses_of_gan_type(settings)
    return (
        loss_spec.build("--d_loss", settings.d_loss) if settings.d_loss else d_loss,
        loss_spec.build("--g_loss", settings.g_loss) if settings.g_loss else g_loss,
    )


def build_gan(settings: Settings, shape: tuple[int, ...]) -> LAlphaGAN:
    """Return a compiled GAN for examples of this shape, from resolved settings."""
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(settings.precision)
    try:
        pair = networks.build(
            str(settings.architecture), shape, settings.latent_size, settings.seed
        )
    finally:
        keras.config.set_dtype_policy(previous)
    gp_coef = settings.gp_coef if settings.gp else 0.0
    gan = LAlphaGAN(*pair, gp_coef, str(settings.update), settings.seed, settings.fast_kernels)
    d_adam, g_adam = (
        keras.optimizers.Adam(rate, settings.beta_1, settings.beta_2, settings.epsilon)
        for rate in (settings.dis_lr, settings.gen_lr)
    )
    gan.compile(
        *build_losses(settings), d_adam, g_adam, bool(settings.non_saturating), bool(settings.l1)
    )
    return gan


def _losses_of_gan_type(settings: Settings) -> tuple[Loss, Loss]:
    if settings.gan_type == "alpha":
        return losses.AlphaLoss(settings.alpha_d), losses.AlphaLoss(settings.alpha_g)
    if settings.gan_type == "lsgan":
        return losses.LSGANDiscriminator(), losses.LSGANGenerator()
    if settings.gan_type == "renyi":
        return losses.VanillaLoss(), losses.RenyiGenerator(settings.alpha_g)
    d_loss: Loss = losses.VanillaLoss()
    if settings.loss_type == "lk":
        labels = settings.lk_real, settings.lk_fake
        d_loss = losses.LeastSquaresLoss() if labels == (1, 0) else losses.LkDiscriminator(*labels)
    if settings.shifted:
        return d_loss, losses.ShiftedLkLoss(settings.k)
    return d_loss, losses.LkGenerator(settings.k, settings.lk_target)
