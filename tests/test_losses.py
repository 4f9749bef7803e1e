import math

import keras
import numpy as np
import pytest
import scipy.special
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from lalpha_keras import losses as L

LOGITS = np.linspace(-5, 5, 21)
EXTREMES = np.array([-3e38, -1e9, -1e4, -100, -20, 0, 20, 100, 1e4, 1e9, 3e38], "float32")
ON_LABEL_ONE = [
    (L.VanillaLoss(), lambda p: -np.log(p)),
    (L.AlphaLoss(0.5), lambda p: 1 / p - 1),
    (L.AlphaLoss(0.2), lambda p: (p**-4 - 1) / 4),
    (L.AlphaLoss(5), lambda p: 1.25 * (1 - p**0.8)),
    (L.AlphaLoss(math.inf), lambda p: 1 - p),
    (L.ShiftedLkLoss(0.25), lambda p: 1 - p**0.25),
    (L.ShiftedLkLoss(15), lambda p: 1 - p**15),
    (L.LeastSquaresLoss(), lambda p: (1 - p) ** 2 / 2),
]
CPE_LOSSES = [loss for loss, _ in ON_LABEL_ONE]


def value_and_slope(function, logits):
    logits = tf.constant(logits)
    with tf.GradientTape() as tape:
        tape.watch(logits)
        value = function(logits)
    return value.numpy(), tape.gradient(value, logits).numpy()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-7)])
@pytest.mark.parametrize(("loss", "formula"), ON_LABEL_ONE)
def test_values_and_slopes_match_the_formula(loss, formula, dtype, tolerance):
    value, slope = value_and_slope(loss.on_label_one, LOGITS.astype(dtype))
    exact = formula(1 / (1 + np.exp(-(LOGITS + 1e-30j))))  # A complex step differentiates it.
    np.testing.assert_allclose(value, exact.real, rtol=tolerance)
    np.testing.assert_allclose(slope, exact.imag * 1e30, rtol=tolerance)


@pytest.mark.parametrize("loss", [*CPE_LOSSES, L.AlphaLoss(0.01), L.AlphaLoss(0.999)], ids=repr)
def test_loss_slope_and_squared_slope_are_finite_at_every_logit(loss):
    value, slope = value_and_slope(loss.on_label_one, EXTREMES)
    assert np.isfinite([value, slope, np.square(slope)]).all()
    assert (slope <= 0).all() and (np.diff(value) <= 0).all()
    if getattr(loss, "alpha", 2) <= 1:
        assert (slope[EXTREMES <= 0] < 0).all()


def test_a_negative_power_is_exact_to_its_limit_and_smooth_beyond():
    logits = np.array([-29.999, -30.001, -40.0])
    value, slope = value_and_slope(L.AlphaLoss(0.5).on_label_one, logits)
    np.testing.assert_allclose(value, [np.exp(29.999), np.exp(30.001), 11 * np.exp(30)], rtol=1e-5)
    np.testing.assert_allclose(slope, -np.exp([29.999, 30, 30]), rtol=1e-4)


@given(st.floats(-1e-5, 1e-5), st.floats(-20, 20))
def test_the_alpha_loss_meets_the_vanilla_loss(offset, logit):
    value = L.AlphaLoss(1 + offset).on_label_one(tf.constant(logit))
    assert float(value) == pytest.approx(np.logaddexp(0, -logit), rel=2e-4)


@pytest.mark.parametrize("reduction", ["sum_over_batch_size", "sum", None])
@pytest.mark.parametrize("label_shape", [(21,), (21, 1)])
def test_vanilla_loss_is_keras_cross_entropy(reduction, label_shape):
    labels, weights = np.random.default_rng(0).random((2, 21))
    stock = keras.losses.BinaryCrossentropy(from_logits=True, reduction=reduction)
    ours = L.VanillaLoss(reduction=reduction)(labels.reshape(label_shape), LOGITS[:, None], weights)
    np.testing.assert_allclose(ours, stock(labels[:, None], LOGITS[:, None], weights), rtol=1e-5)


OBJECTIVES = [
    L.LkDiscriminator(),
    L.LkDiscriminator(0.9, 0.1),
    L.LkGenerator(0.25),
    L.LkGenerator(0.25, c=0.5),
    L.LkGenerator(3, c=0),
    L.RenyiGenerator(0.1),
    L.RenyiGenerator(1),
    L.L1(L.RenyiGenerator(9)),
    L.Saturating(L.AlphaLoss(0.3)),
    L.CPEDiscriminator(L.AlphaLoss(0.3)),
]


@pytest.mark.parametrize("objective", OBJECTIVES, ids=repr)
def test_objectives_stay_finite(objective):
    value, slope = value_and_slope(lambda x: objective(x, x), EXTREMES[1:-1])
    assert np.isfinite([value, *slope]).all()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_objectives_compute_in_float32(dtype):
    logits = tf.constant([-12.0, 3.0], dtype)
    value = L.NonSaturating(L.AlphaLoss(0.5))(logits, logits)
    assert value.dtype == tf.float32
    assert float(value) == pytest.approx(np.exp([12, -3]).mean(), rel=1e-5)


@given(st.floats(0.1, 20))
def test_lk_is_the_shifted_loss_plus_one(k):
    shifted = L.Saturating(L.ShiftedLkLoss(k))(LOGITS, LOGITS)
    assert float(L.LkGenerator(k)(LOGITS, LOGITS)) == pytest.approx(float(shifted) + 1)


def test_renyi_meets_its_limit():
    logits = LOGITS.astype("float32")
    limit = np.log(scipy.special.expit(-LOGITS)).mean()
    assert float(L.RenyiGenerator(1 + 1e-6)(logits, logits)) == pytest.approx(limit, rel=1e-5)


class OwnLoss(L.CPELoss):
    def __init__(self, gamma, **kwargs):
        super().__init__(**kwargs)
        self.gamma = gamma

    def on_label_one(self, logits):
        return keras.ops.sigmoid(-logits) ** self.gamma * keras.ops.softplus(-logits)


@pytest.mark.parametrize("item", [*CPE_LOSSES, *OBJECTIVES, OwnLoss(2, reduction="sum")], ids=repr)
def test_everything_survives_serialisation(item):
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(item))
    assert repr(copy) == repr(item)
    assert float(copy(LOGITS**2 / 25, LOGITS)) == float(item(LOGITS**2 / 25, LOGITS))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: L.AlphaLoss(0), "alpha must be above 0; received 0"),
        (lambda: L.AlphaLoss(math.nan), "alpha"),
        (lambda: L.ShiftedLkLoss(-1), "k must be"),
        (lambda: L.objectives_for("mse", L.VanillaLoss()), "d_loss must be"),
        (lambda: L.objectives_for(L.LSGANGenerator(), L.VanillaLoss()), "for the discriminator"),
        (lambda: L.objectives_for(L.VanillaLoss(), L.LkGenerator(2), True), "non_saturating"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
