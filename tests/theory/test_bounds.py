import math

import numpy as np
import pytest
from scipy.special import expit

from lalpha_keras import theory
from lalpha_keras.errors import InputError

D = theory.NetworkBounds([1.5, 0.5, 2], input_norm=0.8, lipschitz=[1, 0.9])
G = theory.NetworkBounds([1.2, 1.1], input_norm=2)


def steepest_slope(h, alpha):
    logits = np.linspace(-h, h, 100_001) if alpha <= 1 else np.linspace(-9, 9, 100_001)
    return (expit(logits) ** (1 - 1 / alpha) * expit(-logits)).max()


@pytest.mark.parametrize("alpha", [0.4, 1, 1.5, 10, math.inf])
def test_upper_bound_is_the_printed_sum(alpha):
    n, m, delta, u_d, u_g, b_x, b_z = 1000, 300, 0.01, 1.35, 1.32, 0.8, 2
    c_x, c_z = steepest_slope(u_d * b_x, alpha), steepest_slope(u_d * u_g * b_z, alpha)
    expected = (
        4 * c_x * b_x * u_d * math.sqrt(3 * 3 / n)
        + 4 * c_z * u_d * u_g * b_z * math.sqrt(3 * (3 + 2 - 1) / m)
        + u_d
        * math.sqrt(math.log(1 / delta))
        * (4 * c_x * b_x / math.sqrt(2 * n) + 4 * c_z * b_z * u_g / math.sqrt(2 * m))
    )
    assert theory.estimation_error_bound(D, G, alpha, n, m, delta) == pytest.approx(expected)


def test_upper_bound_may_be_infinite():
    huge = theory.NetworkBounds([100] * 3, input_norm=28)
    assert theory.estimation_error_bound(huge, G, 0.5, 100, 100) == math.inf


def test_lower_bound_follows_the_layers():
    activations = [lambda x: max(x, 0.2 * x), lambda x: 0.9 * x]
    found = theory.estimation_error_lower_bound(D, activations, 400)
    assert found == pytest.approx(math.log(2) / 20 * (expit(1.08) - expit(-0.216)) / 20)
    assert found < theory.estimation_error_bound(D, G, math.inf, 400, 400)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: theory.NetworkBounds([], 1), "norms"),
        (lambda: theory.NetworkBounds([1], -1), "input_norm"),
        (lambda: theory.NetworkBounds([1, 2], 1, [1, 1]), "lipschitz"),
        (lambda: theory.estimation_error_bound(D, G, 1, 0, 5), "n must"),
        (lambda: theory.estimation_error_bound(D, G, 1, 5, 5, delta=0.5), "delta"),
        (lambda: theory.estimation_error_lower_bound(D, [abs], 5), "activations"),
    ],
)
def test_bad_input_is_refused(call, name):
    with pytest.raises(InputError, match=name):
        call()
