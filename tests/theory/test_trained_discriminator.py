import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import special, stats

from lalpha_keras import theory
from lalpha_keras.losses.cpe import AlphaLoss
from lalpha_keras.losses.objectives import objectives_for


def test_a_trained_discriminator_finds_the_optimum_and_the_predicted_value():
    p, q = stats.norm(0.5, 0.8), stats.norm(-0.5, 1.2)
    d_loss, g_loss = AlphaLoss(0.7), AlphaLoss(2.0)
    d_objective, g_objective = objectives_for(d_loss, g_loss)
    levels = (np.arange(1000) + 0.5) / 1000  # Stratified samples leave little sampling error.
    real, fake = (tf.constant(d.ppf(levels)[:, None], "float32") for d in (p, q))
    start = keras.initializers.GlorotUniform
    network = keras.Sequential(
        [
            keras.Input((1,)),
            keras.layers.Dense(16, "tanh", kernel_initializer=start(seed=0)),
            keras.layers.Dense(1, kernel_initializer=start(seed=1)),
        ]
    )
    optimizer = keras.optimizers.Adam(0.03)

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            loss = d_objective(network(real), network(fake))
        weights = network.trainable_weights
        optimizer.apply(tape.gradient(loss, weights), weights)

    for _ in range(600):
        step()

    x = np.linspace(-2, 2, 41)
    found = special.expit(network(x[:, None]).numpy()[:, 0])
    assert found == pytest.approx(theory.optimal_discriminator(d_loss, p, q, x), abs=0.02)

    on_fake = float(g_objective(network(real), network(fake)))
    on_real = float(g_objective(network(fake), -network(real)))
    assert on_fake == pytest.approx(theory.generator_loss(d_loss, g_loss, p, q), abs=0.005)
    divergence = theory.f_divergence(theory.generator_f(d_loss, g_loss), p, q)
    assert divergence > 0.1
    assert on_real + on_fake - 2 * (2**0.5 - 2) == pytest.approx(divergence, abs=0.005)
