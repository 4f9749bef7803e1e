"""Muon against the singular value decomposition, and against Keras's optimizers."""

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lalpha_keras as lk
from lalpha_keras.engine.muon import orthogonalised


def moved(optimizer, *gradients):
    weight = keras.Variable(np.zeros_like(gradients[0]))
    for gradient in gradients:
        optimizer.apply([keras.ops.convert_to_tensor(gradient)], [weight])
    return weight.numpy()


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


@settings(max_examples=20)
@given(st.integers(2, 40), st.integers(2, 40), st.integers(-10, 10))
def test_singular_values_come_near_one_and_their_vectors_stay(rows, columns, exponent):
    u, _, v = np.linalg.svd(normal(rows, columns), full_matrices=False)
    matrix = u * np.geomspace(1, 1 / 50, len(v)) @ v * 10.0**exponent
    values = u.T @ np.asarray(orthogonalised(keras.ops.cast(matrix, "float32"))) @ v.T
    assert (abs(np.diag(values) - 0.95) < 0.3).all()
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=5e-3)


@pytest.mark.parametrize("size", [0, 1e-30, 1e-15])
def test_a_vanishing_gradient_gives_no_more_than_a_whole_step(size):
    assert abs(moved(lk.Muon(0.1), size * normal(9, 8))).max() < 0.1 * 9**0.5 * 1.25


def test_a_kernel_moves_as_keras_moves_its_matrix():
    gradients = normal(3, 2, 2, 5, 8)
    options = {"nesterov": False, "ns_steps": 10, "rms_rate": 1.0, "weight_decay": None}
    stock = moved(keras.optimizers.Muon(0.1, momentum=0.5, **options), *gradients.reshape(3, 20, 8))
    ours = moved(lk.Muon(0.1), *gradients).reshape(20, 8)
    assert np.linalg.norm(ours - stock) < 0.3 * np.linalg.norm(stock)


@pytest.mark.parametrize("shape", [(9,), (3, 3, 16, 3)])
def test_vectors_and_thin_kernels_move_as_under_adam(shape):
    ours, stock = (moved(x(0.1, 0.3), *normal(3, *shape)) for x in (lk.Muon, keras.optimizers.Adam))
    np.testing.assert_array_equal(ours, stock)
