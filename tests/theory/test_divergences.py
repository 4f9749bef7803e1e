import math

import numpy as np
import pytest
from scipy import special
from scipy.spatial import distance

from lalpha_keras import theory
from lalpha_keras.errors import InputError


def pairs(zeros):
    rng = np.random.default_rng(0)
    for size in 3, 5, 40:
        p, q = rng.dirichlet(np.ones(size), 2)
        yield p, q
        if zeros:
            for at_p, at_q in ([0], []), ([], [1]), ([0], [0]), ([0], [1]):
                a, b = p.copy(), q.copy()
                a[at_p], b[at_q] = 0, 0
                yield a / a.sum(), b / b.sum()


def close(value):
    return pytest.approx(value, rel=1e-11, abs=1e-13)


def u_log_u(u):
    return u * np.log(u)


@pytest.mark.parametrize(("p", "q"), list(pairs(zeros=True)))
def test_named_divergences_match_scipy_and_their_formulas(p, q):
    assert theory.kl_divergence(p, q) == close(special.rel_entr(p, q).sum())
    assert theory.jensen_shannon_divergence(p, q) == close(distance.jensenshannon(p, q) ** 2)
    assert theory.total_variation(p, q) == close(abs(p - q).sum() / 2)
    affinity = (p**0.3 * q**0.7).sum()
    assert theory.hellinger_divergence(p, q, 0.3) == close((affinity - 1) / -0.7)
    assert theory.renyi_divergence(p, q, 0.3) == close(math.log(affinity) / -0.7)
    for a in 0.4, 3:
        norm = ((p**a + q**a) ** (1 / a)).sum()
        assert theory.arimoto_divergence(p, q, a) == close(a / (a - 1) * (norm - 2 ** (1 / a)))


@pytest.mark.parametrize(("p", "q"), list(pairs(zeros=False)))
def test_divergences_with_a_denominator_match_their_formulas(p, q):
    assert theory.pearson_divergence(p, q) == close(((q - p) ** 2 / p).sum())
    assert theory.pearson_vajda_divergence(p, q, 3.5) == close((abs(q - p) ** 3.5 / p**2.5).sum())
    hellinger = ((p**3 / q**2).sum() - 1) / 2
    assert theory.hellinger_divergence(p, q, 3) == close(hellinger)
    assert theory.renyi_divergence(p, q, 3) == close(math.log1p(2 * hellinger) / 2)


@pytest.mark.parametrize(("p", "q"), list(pairs(zeros=True)))
def test_plain_functions_get_the_right_limits_at_zeros(p, q):
    cases = [
        (u_log_u, theory.kl_divergence(p, q)),
        (lambda u: u * math.log(u), theory.kl_divergence(p, q)),
        (lambda u: -math.log(u), theory.kl_divergence(q, p)),
        (lambda u: (u - 1) / 2 if u > 1 else (1 - u) / 2, theory.total_variation(p, q)),
        (lambda u: (1 - u) ** 2 / u, theory.pearson_divergence(p, q)),
        (lambda u: (u**0.99 - 1) / -0.01, theory.hellinger_divergence(p, q, 0.99)),
        (lambda u: (math.pow(u, 15) - 1) / 14, theory.hellinger_divergence(p, q, 15)),
        (lambda u: u_log_u(u) - 2 * u_log_u((u + 1) / 2), 2 * distance.jensenshannon(p, q) ** 2),
        (
            lambda u: 1.25 * ((1 + u**5) ** 0.2 - (1 + u) - 2**0.2 + 2),
            theory.arimoto_divergence(p, q, 5),
        ),
        (lambda u: 0, 0),
    ]
    for f, expected in cases:
        assert theory.f_divergence(f, p, q) == close(expected)


@pytest.mark.parametrize(("p", "q"), list(pairs(zeros=True)))
@pytest.mark.parametrize("f", [u_log_u, lambda u: u * (u**2.5 - 1), lambda u: -np.log(u)])
def test_jensen_f_divergence_is_its_definition_and_the_divergence_of_f_bar(f, p, q):
    def f_bar(u):
        return (u + 1) / 4 * (f(2 * u / (u + 1)) + f(2 / (u + 1)))

    m, value = (p + q) / 2, theory.jensen_f_divergence(f, p, q)
    assert value == close((theory.f_divergence(f, p, m) + theory.f_divergence(f, q, m)) / 2)
    assert value == close(theory.f_divergence(f_bar, p, q))


def test_disjoint_distributions():
    p, q = [1, 0], [0, 1]
    assert theory.jensen_f_divergence(u_log_u, p, q) == close(math.log(2))
    assert theory.jensen_f_divergence(lambda u: math.sqrt(2 - u), p, q) == close(0.5**0.5)
    assert theory.jensen_renyi_divergence(p, q, 3) == close(math.log(2))
    assert theory.renyi_divergence(p, q, 0.5) == theory.renyi_divergence(p, q, 2) == math.inf
    assert theory.hellinger_divergence(p, q, 0.5) == close(2)


def test_families_meet_their_limits():
    p, q = next(pairs(zeros=False))
    kl, jsd = theory.kl_divergence(p, q), theory.jensen_shannon_divergence(p, q)
    for alpha in 1, 1 + 1e-12:
        assert theory.renyi_divergence(p, q, alpha) == close(kl)
        assert theory.hellinger_divergence(p, q, alpha) == close(kl)
    for alpha in 1, 1 + 1e-7:
        assert theory.arimoto_divergence(p, q, alpha) == pytest.approx(2 * jsd, rel=1e-6)
    for alpha in math.inf, 1e9:
        assert theory.arimoto_divergence(p, q, alpha) == pytest.approx(abs(p - q).sum() / 2)


def test_extreme_ratios_do_not_overflow():
    p, q = np.array([0.5, 0.5]), np.array([1e-300, 1])
    assert theory.f_divergence(u_log_u, p, q) == close(special.rel_entr(p, q).sum())
    assert theory.renyi_divergence(p, q, 11) == close(300 * math.log(10) - 1.1 * math.log(2))


@pytest.mark.parametrize(
    ("p", "message"),
    [
        ([0.5, 0.6], "sum of p must be 1; received 1.1"),
        ([], "sum of p"),
        ([1.5, -0.5], "probability in p .* -0.5"),
        ([math.nan, 1], "probability in p"),
        ([0.2, 0.3, 0.5], r"shape of q .*\(3,\); received \(2,\)"),
        ("half", "array of probabilities"),
    ],
)
def test_bad_distributions_are_refused(p, message):
    with pytest.raises(InputError, match=message):
        theory.jensen_f_divergence(u_log_u, p, [0.5, 0.5])


def test_bad_orders_and_functions_are_refused():
    p, q = [0.25, 0.75], [0.5, 0.5]
    for divergence in theory.renyi_divergence, theory.arimoto_divergence:
        with pytest.raises(InputError, match="alpha"):
            divergence(p, q, 0)
    with pytest.raises(InputError, match="k must"):
        theory.pearson_vajda_divergence(p, q, 0.5)
    with pytest.raises(InputError, match="f must be a function"):
        theory.f_divergence(p, p, q)
    with pytest.raises(InputError, match=r"none at u = 0\.5"):
        theory.f_divergence(lambda u: math.sqrt(u - 1), p, q)
