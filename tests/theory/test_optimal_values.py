import math

import numpy as np
import pytest
from keras import ops
from scipy import optimize, special, stats

from lalpha_keras import losses, theory
from lalpha_keras.errors import InputError
from lalpha_keras.losses.cpe import AlphaLoss, CPELoss, ShiftedLkLoss, VanillaLoss

# Batches with these counts of each outcome make an objective's means exact expectations.
REAL, FAKE = np.array([1, 6, 3, 10]), np.array([7, 2, 3, 8])
P, Q = REAL / 20, FAKE / 20
ALPHAS = np.exp(np.random.default_rng(2).uniform(-1, 1.5, (8, 2))).tolist()


class Disguised(CPELoss):
    def __init__(self, loss):
        super().__init__()
        self.loss = loss

    def on_label_one(self, logits):
        return self.loss.on_label_one(logits)


class Exponential(CPELoss):
    def on_label_one(self, logits):
        return ops.exp(-logits / 2)


class Focal(CPELoss):
    def on_label_one(self, logits):
        return ops.square(ops.sigmoid(-logits)) * ops.softplus(-logits)


def close(value):
    return pytest.approx(value, rel=1e-10, abs=1e-12)


def on_batches(objective, outputs):
    return float(objective(np.repeat(outputs, REAL), np.repeat(outputs, FAKE)))


@pytest.mark.parametrize(
    "d",
    [
        *(
            losses.CPEDiscriminator(loss)
            for loss in (AlphaLoss(0.3), ShiftedLkLoss(0.5), losses.LeastSquaresLoss(), Focal())
        ),
        losses.LkDiscriminator(),
        losses.LkDiscriminator(0.2, 0.9),
        losses.LSGANDiscriminator(),
    ],
    ids=repr,
)
def test_the_optimal_output_minimises_the_training_objective(d):
    best = optimize.minimize(lambda outputs: on_batches(d, outputs), np.zeros(4), tol=1e-7)
    assert theory.optimal_output(d, np.log(P / Q)) == pytest.approx(best.x, abs=1e-4)


@pytest.mark.parametrize("alpha", [0.2, 1, 5, math.inf])
def test_numerical_and_closed_form_discriminators_agree(alpha):
    p, q = np.array([0, 0, 0.2, 0.3, 0.4, 0.1]), np.array([0, 0.3, 0, 0.3, 1e-6, 0.4 - 1e-6])
    with np.errstate(all="ignore"):
        expected = np.where(p == q, 0.5, 1 / (1 + (q / p) ** alpha))
    for loss in AlphaLoss(alpha), Disguised(AlphaLoss(alpha)):
        assert theory.optimal_discriminator(loss, p, q) == close(expected)


def test_discriminators_for_densities_and_labels():
    x, p, q = np.array([-50, 0.25, 3]), stats.norm(1), stats.norm(0)
    assert theory.optimal_discriminator(AlphaLoss(2), p, q, x) == close(special.expit(2 * x - 1))
    found = theory.optimal_discriminator(losses.LkDiscriminator(0.9, 0.3), P, Q)
    assert found == close((0.9 * P + 0.3 * Q) / (P + Q))
    assert theory.optimal_discriminator(losses.LSGANDiscriminator(), P, Q) == close(P / (P + Q))
    with pytest.raises(InputError, match="x must"):
        theory.optimal_discriminator(VanillaLoss(), p, q)


@pytest.mark.parametrize("l1", [False, True])
@pytest.mark.parametrize(
    ("d_loss", "g_loss", "non_saturating"),
    [
        (AlphaLoss(0.3), VanillaLoss(), False),
        (AlphaLoss(2), AlphaLoss(0.7), True),
        (Focal(), Focal(), False),
        (losses.LkDiscriminator(0.8, 0.1), losses.LkGenerator(1.5, 0.3), False),
        (losses.LSGANDiscriminator(), losses.LSGANGenerator(), False),
        (VanillaLoss(), losses.RenyiGenerator(3), False),
        (VanillaLoss(), losses.RenyiGenerator(1), False),
    ],
    ids=repr,
)
def test_generator_loss_is_what_training_computes(d_loss, g_loss, non_saturating, l1):
    d, g = losses.objectives_for(d_loss, g_loss, non_saturating, l1)
    expected = on_batches(g, theory.optimal_output(d, np.log(P / Q)))
    assert theory.generator_loss(d_loss, g_loss, P, Q, non_saturating, l1) == close(expected)


@pytest.mark.parametrize(("d", "g"), ALPHAS)
def test_dual_objective_values(d, g):
    big_a, c, pair, u = g / (g - 1), 1 - 1 / g, (AlphaLoss(d), AlphaLoss(g)), P / Q
    saturating = big_a * ((u ** (d * c + 1) + 1) / (u**d + 1) ** c - 2 ** (1 / g))
    value = Q @ saturating + big_a * (2 ** (1 / g) - 2)
    assert theory.generator_value(*pair, P, Q) == close(value)
    assert theory.generator_f(*pair)(u) == close(saturating - big_a * (u - 1))
    non_saturating = big_a * (2 ** (1 / g - 1) - u ** (d * c) / (u**d + 1) ** c)
    value = Q @ non_saturating + big_a * (1 - 2 ** (1 / g - 1))
    assert theory.generator_value(*pair, P, Q, non_saturating=True) == close(value)
    assert theory.generator_f(*pair, non_saturating=True)(u) == close(non_saturating)


@pytest.mark.parametrize(
    ("p", "q"),
    [(P, Q), ([0, 0.5, 0.5], [0.2, 0.8, 0]), (stats.norm(), stats.uniform(-1, 3))],
    ids=["positive", "zeros", "densities"],
)
def test_equal_alphas_give_arimoto_and_total_variation(p, q):
    for a in 0.7, 4:
        expected = theory.arimoto_divergence(p, q, a) + a / (a - 1) * (2 ** (1 / a) - 2)
        assert theory.generator_value(AlphaLoss(a), AlphaLoss(a), p, q) == close(expected)
    loss = AlphaLoss(math.inf)
    assert theory.generator_value(loss, loss, p, q) == close(theory.total_variation(p, q) - 1)


@pytest.mark.parametrize(("real", "fake", "k"), [(1, 0, 1), (1, 0, 2), (0.2, 0.7, 3.5)])
def test_lkgan_gives_pearson_vajda(real, fake, k):
    c = (real + fake) / 2
    pair = losses.LkDiscriminator(real, fake), losses.LkGenerator(k, c)
    unnormalised = (abs(2 * Q - (P + Q)) ** k / (P + Q) ** (k - 1)).sum()
    assert unnormalised == close(2 * theory.pearson_vajda_divergence((P + Q) / 2, Q, k))
    assert theory.generator_value(*pair, P, Q) == close(abs(c - real) ** k * unnormalised)


def test_lkgan_at_one_is_shifted_lk_plus_a_constant():
    d = losses.LkDiscriminator()
    shifted = theory.generator_value(d, ShiftedLkLoss(0.25), P, Q)
    assert theory.generator_value(d, losses.LkGenerator(0.25), P, Q) == close(shifted + 2)


@pytest.mark.parametrize("alpha", [0.5, 3, 9])
def test_renyigan_gives_jensen_renyi(alpha):
    m = (P + Q) / 2
    jensen = (theory.renyi_divergence(P, m, alpha) + theory.renyi_divergence(Q, m, alpha)) / 2
    assert theory.jensen_renyi_divergence(P, Q, alpha) == close(jensen)
    value = theory.generator_value(VanillaLoss(), losses.RenyiGenerator(alpha), P, Q)
    assert value == close(2 * jensen - 2 * math.log(2))


@pytest.mark.parametrize("d_loss", [VanillaLoss(), Exponential()], ids=repr)
def test_a_loss_that_overflows_in_the_tails_keeps_its_finite_value(d_loss):
    value = theory.generator_value(d_loss, Exponential(), stats.norm(0), stats.norm(1))
    assert value == close(-2 * math.exp(-1 / 8))


def test_objectives_without_a_formula_are_refused():
    with pytest.raises(InputError, match="batch mean"):
        theory.generator_f(VanillaLoss(), losses.RenyiGenerator(2))
    with pytest.raises(InputError, match="d_loss"):
        theory.optimal_discriminator(losses.LkGenerator(2), P, Q)
