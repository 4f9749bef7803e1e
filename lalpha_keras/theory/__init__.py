"""Divergences, guarantees and bounds, in float64. Throughout, p is real and q generated."""

import keras  # noqa: F401  (first: see `lalpha_keras._register_with_keras`)

from lalpha_keras.theory.bounds import (
    NetworkBounds,
    estimation_error_bound,
    estimation_error_lower_bound,
)
from lalpha_keras.theory.discriminators import optimal_discriminator, optimal_output
from lalpha_keras.theory.divergences import (
    arimoto_divergence,
    f_divergence,
    hellinger_divergence,
    jensen_f_divergence,
    jensen_renyi_divergence,
    jensen_shannon_divergence,
    kl_divergence,
    pearson_divergence,
    pearson_vajda_divergence,
    renyi_divergence,
    total_variation,
)
from lalpha_keras.theory.guarantees import Guarantee, guarantee
from lalpha_keras.theory.plots import plot_f, plot_losses, plot_regions
from lalpha_keras.theory.regions import in_region
from lalpha_keras.theory.theorem import LossAnalysis, analyze
from lalpha_keras.theory.values import generator_f, generator_loss, generator_value

__all__ = [
    "Guarantee",
    "LossAnalysis",
    "NetworkBounds",
    "analyze",
    "arimoto_divergence",
    "estimation_error_bound",
    "estimation_error_lower_bound",
    "f_divergence",
    "generator_f",
    "generator_loss",
    "generator_value",
    "guarantee",
    "hellinger_divergence",
    "in_region",
    "jensen_f_divergence",
    "jensen_renyi_divergence",
    "jensen_shannon_divergence",
    "kl_divergence",
    "optimal_discriminator",
    "optimal_output",
    "pearson_divergence",
    "pearson_vajda_divergence",
    "plot_f",
    "plot_losses",
    "plot_regions",
    "renyi_divergence",
    "total_variation",
]
