import math

import numpy as np
import pytest
from keras import ops
from scipy.spatial import distance

from lalpha_keras import theory
from lalpha_keras.errors import InputError
from lalpha_keras.losses.cpe import (
    AlphaLoss,
    CPELoss,
    LeastSquaresLoss,
    ShiftedLkLoss,
    VanillaLoss,
)

U = np.linspace(0, 2, 21)
P, Q = np.random.default_rng(1).dirichlet(np.ones(6), 2)
PAIRS = [(P, Q), (np.array([0, 0.3, 0.7, 0]), np.array([0.4, 0.6, 0, 0]))]


class Formula(CPELoss):
    def __init__(self, formula):
        super().__init__()
        self.formula = formula

    def on_label_one(self, logits):
        return self.formula(logits)


def close(value):
    return pytest.approx(value, rel=1e-11, abs=1e-13)


def check_row(loss, a, f, constant):
    found = theory.analyze(loss)
    assert (found.applies, found.shape, found.numerical) == (True, "concave", False)
    assert found.a == close(a)
    assert found.f(U) == close(f(U))
    for p, q in PAIRS:
        expected = 2 * a * theory.jensen_f_divergence(f, p, q) + constant
        assert found.value(p, q) == close(expected)
        for d_loss in VanillaLoss(), LeastSquaresLoss():
            assert theory.generator_value(d_loss, loss, p, q) == close(expected)


def test_vanilla_gives_the_jensen_shannon_divergence():
    check_row(VanillaLoss(), 1, lambda u: u * np.log(u + (u == 0)), -2 * math.log(2))
    expected = 2 * distance.jensenshannon(P, Q) ** 2 - 2 * math.log(2)
    assert theory.analyze(VanillaLoss()).value(P, Q) == close(expected)


@pytest.mark.parametrize("alpha", [0.51, 0.8, 3, 20, math.inf])
def test_alpha_loss(alpha):
    r = 1 / alpha
    check_row(
        AlphaLoss(alpha), 2 ** (r - 1), lambda u: (u ** (2 - r) - u) / (1 - r), (2**r - 2) / (1 - r)
    )


@pytest.mark.parametrize("k", [0.25, 1, 2, 7.5, 15])
def test_shifted_lk_loss(k):
    check_row(ShiftedLkLoss(k), 2**-k, lambda u: u * (u**k - 1), 2 ** (1 - k) - 2)


def test_at_one_half_the_divergence_vanishes():
    found = theory.analyze(AlphaLoss(0.5))
    assert (found.shape, found.applies) == ("linear", False)
    assert theory.jensen_f_divergence(found.f, P, Q) == close(0)


@pytest.mark.parametrize(
    ("formula", "shape", "applies"),
    [
        (lambda x: ops.exp(-x / 2), "concave", True),
        (lambda x: -ops.log(ops.sigmoid(x)), "concave", True),
        (lambda x: ops.softplus(-ops.cast(x, "float32")), "concave", True),
        (lambda x: ops.ones(()) - ops.sigmoid(x), "concave", True),
        (lambda x: 1e-20 * ops.softplus(-x), "concave", True),
        (lambda x: ops.sigmoid(x), "convex", True),
        (AlphaLoss(0.4).on_label_one, "convex", False),
        (lambda x: ops.exp(-x), "linear", False),
        (lambda x: ops.exp(-ops.cast(x, "float32")), "linear", False),
        (lambda x: x * 0, "linear", False),
        (LeastSquaresLoss().on_label_one, "neither", False),
        (lambda x: ops.relu(ops.sigmoid(x) - 0.75), "neither", False),  # Flat around 1.
        (lambda x: ops.log(x), "neither", False),
    ],
)
def test_conditions_for_a_users_loss(formula, shape, applies):
    found = theory.analyze(Formula(formula))
    assert (found.shape, found.applies, found.numerical) == (shape, applies, True)
    assert found.a == (-1 if shape == "convex" else 1)


@pytest.mark.parametrize("alpha", [0.45, 0.499, 0.5, 0.501, 1, 4, math.inf])
def test_the_numerical_check_agrees_with_the_closed_form(alpha):
    exact = theory.analyze(AlphaLoss(alpha))
    found = theory.analyze(Formula(AlphaLoss(alpha).on_label_one))
    assert (found.shape, found.continuous) == (exact.shape, exact.continuous)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_users_loss_meets_the_identity_in_both_cases(sign):
    found = theory.analyze(Formula(lambda x: sign * ops.exp(-x / 2)))
    assert (found.a, found.b) == (sign, 1)
    assert found.f(U) == close(U - np.sqrt(U * (2 - U)))
    for p, q in PAIRS:
        assert found.value(p, q) == close(-2 * sign * np.sqrt(p * q).sum())
        assert sign * (found.value(p, q) - found.value(p, p)) > 0


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="a CPELoss"):
        theory.analyze("vanilla")
    with pytest.raises(InputError, match="from 0 to 2"):
        theory.analyze(VanillaLoss()).f(2.5)
    with pytest.raises(InputError, match=r"shape from Formula\.on_label_one"):
        theory.analyze(Formula(ops.mean))
