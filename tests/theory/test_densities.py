import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from lalpha_keras import theory
from lalpha_keras.errors import InputError

N = stats.norm


def close(value):
    return pytest.approx(value, rel=1e-7, abs=1e-11)


def u_log_u(u):
    return u * np.log(u)


@pytest.mark.parametrize(
    ("a", "s", "b", "t"),
    [(0, 1, 0, 1), (0, 1, 1, 2), (0, 1, 1e4, 1), (3, 1e-6, 0, 100), (0, 100, 3, 1e-6)],
)
def test_normals_near_far_and_narrow(a, s, b, t):
    p, q = N(a, s), N(b, t)
    kl = math.log(t / s) + (s**2 + (a - b) ** 2) / (2 * t**2) - 0.5
    assert theory.kl_divergence(p, q) == close(kl)
    assert theory.f_divergence(u_log_u, p, q) == close(kl)
    renyi = (a - b) ** 2 / (2 * (s**2 + t**2)) + math.log((s**2 + t**2) / (2 * s * t))
    assert theory.renyi_divergence(p, q, 0.5) == close(renyi)


@pytest.mark.parametrize("shift", [0.3, 7, 1e3])
def test_shifted_normals(shift):
    p, q = N(), N(shift)
    assert theory.total_variation(p, q) == close(special.erf(shift / 8**0.5))
    assert theory.renyi_divergence(p, q, 4) == close(2 * shift**2)  # Its mass is beyond both.


def test_jensen_shannon_matches_quad():
    p, q = stats.t(3), stats.logistic(1, 2)

    def integrand(x):
        a, b = p.pdf(x), q.pdf(x)
        return special.rel_entr([a, b], (a + b) / 2).mean()

    expected = integrate.quad(integrand, -np.inf, np.inf)[0]
    assert theory.jensen_shannon_divergence(p, q) == close(expected)
    assert theory.jensen_f_divergence(lambda u: u * math.log(u), p, q) == close(expected)


def test_different_and_disjoint_supports():
    narrow, wide, apart = stats.uniform(0, 1), stats.uniform(0, 4), stats.expon(5)
    assert theory.kl_divergence(narrow, wide) == close(math.log(4))
    assert theory.kl_divergence(wide, narrow) == math.inf
    assert theory.f_divergence(u_log_u, wide, narrow) == math.inf
    assert theory.total_variation(narrow, wide) == close(0.75)
    assert theory.jensen_f_divergence(u_log_u, narrow, apart) == close(math.log(2))
    assert theory.renyi_divergence(narrow, apart, 0.5) == math.inf
    assert theory.kl_divergence(stats.halfnorm(), N()) == close(math.log(2))


@pytest.mark.parametrize(
    ("p", "q", "expected"),
    [
        (stats.cauchy(), stats.cauchy(1e6), math.log(1 + 1e12 / 4)),
        (stats.beta(0.1, 0.5), stats.uniform(), -stats.beta(0.1, 0.5).entropy()),
        (stats.beta(2, 0.7), stats.uniform(), -stats.beta(2, 0.7).entropy()),
        (stats.pareto(5), stats.pareto(20), math.log(5 / 20) + 3),
        (stats.laplace(0, 1000), stats.laplace(), 999 - math.log(1000)),
        (N(), stats.gumbel_r(), math.exp(0.5) - N().entropy()),
    ],
    ids=["heavy", "poles", "pole at 1", "power underflow", "underflow", "overflow"],
)
def test_poles_and_awkward_tails(p, q, expected):
    assert theory.kl_divergence(p, q) == pytest.approx(expected, rel=1e-6)


def test_a_gaussian_tail_that_underflows_stays_gaussian():
    expected = math.log(2 * 0.9 / math.sqrt(2 - 1 / 0.9**2))
    assert theory.renyi_divergence(stats.foldnorm(0), N(0, 0.9), 2) == close(expected)


def test_infinite_integrals_are_infinite():
    assert theory.kl_divergence(stats.cauchy(), N()) == math.inf
    assert theory.pearson_divergence(N(), N(0, 1.5)) == math.inf
    assert theory.pearson_divergence(stats.beta(2, 2), stats.uniform()) == math.inf
    assert theory.f_divergence(lambda u: (u - 1) ** 2, N(0, 1.5), N()) == math.inf
    finite = 1 / (1.4 * math.sqrt(2 - 1.4**2)) - 1
    assert theory.f_divergence(lambda u: (u - 1) ** 2, N(0, 1.4), N()) == close(finite)


def test_histograms_agree_with_their_bins():
    p, q, edges = np.array([0.2, 0, 0.5, 0.3]), np.array([0.1, 0.4, 0.5, 0]), np.arange(5) * 0.7
    densities = [stats.rv_histogram((bins, edges)) for bins in (p, q)]
    for divergence in theory.jensen_shannon_divergence, theory.kl_divergence:
        assert divergence(*densities) == close(divergence(p, q))
        assert divergence(*densities[::-1]) == close(divergence(q, p))


@pytest.mark.parametrize(
    ("p", "message"),
    [
        ([0.5, 0.5], "both arrays"),
        (stats.poisson(3), "both arrays"),
        (stats.gamma, "frozen one-dimensional"),
        (N(0, -1), "valid parameters"),
        (N([0, 1]), "one-dimensional"),
        (stats.multivariate_normal([0, 0]), "one-dimensional"),
        (N(1e9, 1e-9), "float64 can resolve"),
    ],
)
def test_bad_densities_are_refused(p, message):
    with pytest.raises(InputError, match=message):
        theory.kl_divergence(p, N())
