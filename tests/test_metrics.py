import sys

import keras
import numpy as np
import pytest
import scipy.linalg
from helpers import images
from hypothesis import given, settings
from hypothesis import strategies as st

import lalpha_keras as lk
from lalpha_keras.datasets import ring
from lalpha_keras.metrics import features, tfgan
from lalpha_keras.metrics.images import Images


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
        lk.metrics.FeatureNetwork("digits", size)(Images.of(real)) for size in (200, 70)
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
    classifier = features.digit_classifier()
    assert np.mean(classifier(padded).numpy().argmax(1) == digits.labels[:1000]) > 0.993
    assert classifier.count_params() * 4 < 1e6


def test_ring_modes():
    real = np.repeat(ring.MEANS, 9, axis=0)
    fake = np.concatenate([ring.MEANS[:2] * 1.029, ring.MEANS[:1] * 1.031, ring.MEANS[2:3] * 9])
    shares = np.array([3, 2, 2, 1, 1, 1, 1, 1]) / 12
    expected = {"modes": 2, "in_mode": 0.5, "mode_kl": np.log(1 / 8 / shares).mean()}
    assert lk.metrics.ring_modes(real, fake) == pytest.approx(expected)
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
    with pytest.raises(lk.InputError, match="among fid, paper_fid;"):
        lk.metrics.Scoreboard(digits.images, ["modes"])


def test_tf_gan_is_the_installed_one_and_leaves_no_stand_ins():
    assert "site-packages" in tfgan.classifier_metrics().__file__
    assert not [
        name for name in sys.modules if name.startswith(("tensorflow_gan", "tensorflow_hub"))
    ]
