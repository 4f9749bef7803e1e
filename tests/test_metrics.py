import sys

import keras
import numpy as np
import pytest
import scipy.linalg
import scipy.spatial
import scipy.special
from helpers import images
from hypothesis import given, settings
from hypothesis import strategies as st

import lalpha_keras as lk
from lalpha_keras.datasets import ring
from lalpha_keras.metrics import digits as digits_network
from lalpha_keras.metrics import tfgan
from lalpha_keras.metrics.examples import Examples


def textbook(real, fake, mean_power):
    """Return the Fréchet formula, its root from singular values so that any rank is exact."""
    x, y = (np.reshape(a, (len(a), -1)).astype(float) for a in (real, fake))
    a, b = ((v - v.mean(0)) / (len(v) - 1) ** 0.5 for v in (x, y))
    spread = (a**2).sum() + (b**2).sum() - 2 * scipy.linalg.svdvals(a @ b.T).sum()
    return np.linalg.norm(x.mean(0) - y.mean(0)) ** mean_power + spread


@settings(max_examples=30)
@given(st.integers(2, 50), st.integers(2, 50), st.integers(1, 9))
def test_paper_fid_follows_its_formula_at_any_rank(n, m, divisor):
    real, fake = images(n), images(m, seed=1) // divisor
    real[:, 0] = 0
    expected = textbook(real / 255, fake / 255, mean_power=1)
    assert lk.metrics.paper_fid(real, fake) == pytest.approx(expected, abs=1e-6)
    assert lk.metrics.paper_fid(real / 127.5 - 1, fake[..., 0]) == pytest.approx(expected, abs=1e-6)


def test_paper_fid_is_tf_gans_distance_but_for_the_square(digits):
    real, fake = (digits.images[part, ::2, ::2] for part in np.split(np.arange(5000), 2))
    x, y = (a.reshape(2500, -1) / 255 for a in (real, fake))
    gap = np.linalg.norm(x.mean(0) - y.mean(0))
    theirs = tfgan.classifier_metrics().frechet_classifier_distance_from_activations(x, y)
    assert lk.metrics.paper_fid(real, fake) - gap + gap**2 == pytest.approx(float(theirs), abs=1e-3)


@pytest.fixture(scope="module")
def linear():
    stack = [keras.Input((4, 4, 3)), keras.layers.Flatten(), keras.layers.Dense(5)]
    return keras.Sequential(stack, name="linear")


def test_fid_follows_its_formula_on_any_model(linear):
    real, fake = np.tile(images(60), 3), np.tile(images(70, seed=1) // 2, 3)
    expected = textbook(*(linear(x / 127.5 - 1).numpy() for x in (real, fake)), mean_power=2)
    assert lk.metrics.fid(real, fake, linear) == pytest.approx(expected, rel=1e-5)
    assert lk.metrics.fid(real[..., :1], fake[..., 0] / 127.5 - 1, linear) == pytest.approx(
        expected, rel=1e-5
    )
    assert lk.metrics.FeatureNetwork(linear).name.startswith("linear@")


@pytest.mark.parametrize("name", ["fid", "paper_fid"])
def test_degenerate_sets(name, linear):
    def score(real, fake):
        return getattr(lk.metrics, name)(real, fake, *[linear] * (name == "fid"))

    black = np.zeros((50, 4, 4, 1), np.uint8)
    for same in images(2), images(50), black:
        assert 0 <= score(same, same) < 1e-3
    assert 0 < score(black, black + 255) < np.inf and 0 < score(images(2), black) < np.inf
    for fake, message in [
        (images(1), "at least 2 images"),
        (images(5) / 255, r"wholly in \[0, 1\]"),
        (images(5)[:, :3], "the real ones"),
    ]:
        with pytest.raises(lk.InputError, match=message):
            score(images(5), fake)


def test_a_pixel_score_too_large_for_memory_is_refused():
    with pytest.raises(lk.InputError, match="at most 12,288"):
        lk.metrics.paper_fid(*np.zeros((2, 2, 128, 128, 3), np.uint8))


def test_digits_features_ignore_batch_size_tiling_and_padding(digits):
    real, fake = digits.images[:200], digits.images[200:400] // 2
    whole, split = (
        lk.metrics.FeatureNetwork("digits", size)(Examples.of(real)).features for size in (200, 70)
    )
    np.testing.assert_allclose(whole, split, atol=1e-3)
    stacks = (np.pad(np.tile(x, 3), [(0, 0), (2, 2), (2, 2), (0, 0)]) for x in (real, fake))
    assert lk.metrics.fid(*stacks) == pytest.approx(lk.metrics.fid(real, fake), rel=1e-3)


def test_stacked_modes_reads_the_digits(digits):
    stacks = digits.images[:900, ..., 0].reshape(300, 3, 28, 28).transpose(0, 2, 3, 1)
    triples = digits.labels[:900].reshape(300, 3) @ [100, 10, 1]
    scores = lk.metrics.stacked_modes(stacks, stacks)
    assert scores == {"modes": pytest.approx(len(set(triples)), abs=2), "mode_kl": 0}
    collapsed = lk.metrics.stacked_modes(stacks, stacks[[0] * 300])
    assert collapsed["modes"] == 1 and collapsed["mode_kl"] > 0.2


def test_the_classifier_is_accurate_and_small(digits):
    padded = np.pad(digits.images[:1000], [(0, 0), (2, 2), (2, 2), (0, 0)]) / 127.5 - 1
    classifier = digits_network.classifier()
    assert np.mean(classifier(padded).numpy().argmax(1) == digits.labels[:1000]) > 0.993
    assert classifier.count_params() * 4 < 1e6


def test_ring_modes():
    real = np.repeat(ring.MEANS, 9, axis=0)
    fake = np.concatenate([ring.MEANS[:2] * 1.029, ring.MEANS[:1] * 1.031, ring.MEANS[2:3] * 9])
    shares = np.array([3, 2, 2, 1, 1, 1, 1, 1]) / 12
    expected = {"modes": 2, "in_mode": 0.5, "mode_kl": np.log(1 / 8 / shares).mean()}
    assert lk.metrics.ring_modes(real, fake) == pytest.approx(expected | {"mode_fill": 2 / 8})
    # Of the real points 1/2, 1/4 and 1/4 lie in three modes, and nothing is due to the rest.
    uneven = lk.metrics.ring_modes(ring.MEANS[[0, 0, 1, 2]], ring.MEANS[[0] * 7 + [1]])
    assert uneven["mode_fill"] == pytest.approx((1 + 0.5 + 0) / 3)
    assert np.isnan(lk.metrics.ring_modes(real * 5, real)["mode_fill"])
    points = lk.datasets.load("ring").images
    assert lk.metrics.ring_modes(points, points)["in_mode"] == pytest.approx(
        1 - np.exp(-4.5), abs=2e-3
    )


def test_each_score_states_its_protocol(digits):
    protocols = lk.callbacks.FID(digits.images[:30], num_images=50).protocols
    assert protocols == {
        "fid": {"features": "digits", "real": 30, "generated": 50},
        "paper_fid": {"features": "pixels", "real": 30, "generated": 50},
    }
    with pytest.raises(lk.InputError, match=r"among fid, .*, memorisation, usefulness;"):
        lk.metrics.Scoreboard(digits.images, ["modes"])


def test_tf_gan_is_the_installed_one_and_leaves_no_stand_ins():
    assert "site-packages" in tfgan.classifier_metrics().__file__
    assert not [
        name for name in sys.modules if name.startswith(("tensorflow_gan", "tensorflow_hub"))
    ]


def flat(x):
    return x.reshape(len(x), -1) / 127.5 - 1


@pytest.fixture(scope="module")
def identity():
    return keras.Sequential([keras.Input((4, 4, 1)), keras.layers.Flatten()], name="identity")


def test_kid_is_the_unbiased_mmd(identity):
    real, fake = images(40), images(55, seed=1) // 2
    x, y = flat(real), flat(fake)
    xx, yy, xy = ((a @ b.T / 16 + 1) ** 3 for a, b in ((x, x), (y, y), (x, y)))
    within = sum(k[~np.eye(len(k), dtype=bool)].mean() for k in (xx, yy))
    assert lk.metrics.kid(real, fake, identity) == pytest.approx(within - 2 * xy.mean(), rel=1e-5)


def test_kid_is_not_fooled_by_sorted_classes_or_by_few_real_images():
    values = np.repeat([[1.0], [-1.0]], 1500, axis=0)
    assert abs(tfgan.kid(values, values[::-1])) < 0.05
    assert np.isfinite(tfgan.kid(values[[0, -1, 1]], values))


def test_the_inception_score_counts_confident_classes(digits, identity):
    logits = digits_network.classifier()(
        np.pad(digits.images[:200], [(0, 0), (2, 2), (2, 2), (0, 0)]) / 127.5 - 1
    )
    p = scipy.special.softmax(logits.numpy().astype(float), axis=1)
    expected = np.exp(scipy.special.rel_entr(p, p.mean(0)).sum(1).mean())
    for fake in digits.images[:200], np.tile(digits.images[:200], 3):
        assert lk.metrics.inception_score(fake, "digits") == pytest.approx(expected, rel=1e-4)
    with pytest.raises(lk.InputError, match="also gives logits"):
        lk.metrics.inception_score(images(5), identity)


@settings(max_examples=20)
@given(st.integers(4, 60), st.integers(4, 60), st.floats(0, 3))
def test_precision_and_recall_agree_with_a_tree_search(n, m, shift):
    random = np.random.default_rng(n)
    real, fake = random.normal(size=(n, 3)), random.normal(shift, size=(m, 3))

    def covered(points, centres):
        radii = scipy.spatial.KDTree(centres).query(centres, k=4)[0][:, -1]
        return (scipy.spatial.distance.cdist(points, centres) <= radii).any(axis=1).mean()

    x, y = real / real.std(axis=0), fake / real.std(axis=0)
    expected = {"precision": covered(y, x), "recall": covered(x, y)}
    assert lk.metrics.precision_recall(real, fake) == pytest.approx(expected)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 12), st.integers(1, 60))
def test_batches_are_the_examples_in_order_whatever_the_chunks(lengths, size, first):
    values = np.arange(sum(lengths))[:, None]
    chunks = np.split(values, np.cumsum(lengths)[:-1])
    batches = list(Examples(chunks.__iter__, len(values), (1,), None).first(first).batches(size))
    assert np.array_equal(np.concatenate(batches), values[:first])
    assert all(len(batch) == size for batch in batches[:-1])


def test_the_floor_compares_disjoint_halves(digits):
    result = lk.metrics.evaluate(digits.images[:101], None, ["fid", "memorisation"], floor=True)
    floor = result.pop("floor")
    assert result == {} and floor["fid"] > 1 and floor["memorisation"] < 0.05
    assert floor["protocols"]["fid"] == {"features": "digits", "real": 51, "generated": 50}


POINT_SCORES = ["fid", "kid", "precision", "recall"]


@settings(max_examples=5)
@given(st.lists(st.floats(-6, 6), min_size=3, max_size=3), st.floats(-1e4, 1e4))
def test_no_score_of_points_depends_on_a_unit_or_an_offset(powers, offset):
    real, fake = np.random.default_rng(0).normal(size=(2, 80, 3))
    real[:, 2], fake[:60, 2] = 0.1, 0.1
    moved = ((x + offset) * 10.0 ** np.array(powers) for x in (real, fake))
    plain, other = (
        lk.metrics.evaluate(*x, POINT_SCORES, floor=True) for x in ((real, fake), moved)
    )
    for name in POINT_SCORES:
        assert other[name] == pytest.approx(plain[name], abs=1e-6)
        assert other["floor"][name] == pytest.approx(plain["floor"][name], abs=1e-6)
    assert 0.6 < plain["precision"] < 0.85  # A quarter break the constant column.


def test_a_small_column_counts_as_much_as_a_large_one():
    real, fake = np.random.default_rng(0).normal([5e4, 40, 1.7], [2e4, 10, 0.1], (2, 500, 3))
    fake[:, 2] *= -1
    result = lk.metrics.evaluate(real, fake, ["precision", "fid"], floor=True)
    assert result["precision"] == 0
    assert result["protocols"]["fid"]["features"] == "standardised points"
    held_out, rest = np.split(np.random.default_rng(2).permutation(real / real.std(axis=0)), 2)
    assert result["floor"]["fid"] == pytest.approx(textbook(rest, held_out, 2), abs=1e-6)
    raw = lk.metrics.Scoreboard(real, ["fid"], standardise=False)
    assert raw(Examples.of(fake))["fid"] == pytest.approx(textbook(real, fake, 2), rel=1e-4)
    assert raw.protocols["fid"]["features"] == "points"


@given(st.lists(st.integers(0, 11), min_size=2, max_size=40).filter(lambda x: len(set(x)) > 1))
def test_distinct_keeps_the_first_of_equal_images_and_every_point(picks):
    pool = images(12)
    pool[:6, 1:] = 0  # These differ in their first line alone.
    (kept,) = Examples.of(pool[picks]).distinct().batches(40)
    assert np.array_equal(kept, pool[list(dict.fromkeys(picks))])
    assert Examples.of(np.array(picks, float)[:, None]).distinct().count == len(picks)


def test_scores_and_the_floor_count_each_real_image_once():
    real, fake = images(30), images(30, seed=1)
    repeated = np.concatenate([real, real[:20], real[:5]])
    once, again = (
        lk.metrics.evaluate(x, fake, ["paper_fid"], floor=True) for x in (real, repeated)
    )
    assert once == again
    for distinct, counted in (True, real), (False, repeated):
        board = lk.metrics.Scoreboard(repeated, ["paper_fid"], distinct=distinct)
        assert board.protocols["paper_fid"]["real"] == len(counted)
        expected = textbook(counted / 255, fake / 255, mean_power=1)
        assert board(Examples.of(fake))["paper_fid"] == pytest.approx(expected, abs=1e-6)


def test_cached_features_are_private(identity, tmp_path, monkeypatch):
    monkeypatch.setenv("LALPHA_CACHE", str(tmp_path))
    lk.metrics.fid(images(5), images(5, seed=1), identity)
    entries = [tmp_path / "features", *(tmp_path / "features").iterdir()]
    assert any(x.suffix == ".npz" for x in entries)
    assert not any(x.stat().st_mode & 0o077 for x in entries)
