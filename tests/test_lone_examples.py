"""No stock convolution gets a batch of one, on which oneDNN is hundreds of times as slow."""

import keras
import numpy as np
import tensorflow as tf
from helpers import images
from keras import layers

import lalpha_keras as lk
from lalpha_keras.kernels.twin import accelerate
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.sampling.sampler import Sampler


class Sociable(keras.Layer):
    """Adds NaN to a lone example."""

    def call(self, x):
        return x + tf.where(tf.shape(x)[0] == 1, np.nan, 0.0)

    def compute_output_shape(self, shape):
        return shape


def generator(side):
    keras.utils.set_random_seed(0)
    stack = layers.Dense(side * side, "tanh"), Sociable(), layers.Reshape((side, side, 1))
    return keras.Sequential([keras.Input((2,)), *stack])


def test_large_samples_and_one_served_latent(tmp_path):
    sampler = Sampler(model := generator(256))
    expected = model(z := sampler.latents(3))
    np.testing.assert_allclose(sampler.sample(3, quantize=False), expected, atol=1e-6)
    sampler.export(tmp_path / "model")
    served = tf.saved_model.load(tmp_path / "model")
    for count in 0, 1, 3:
        np.testing.assert_allclose(served.serve(z[:count]), expected[:count], atol=1e-6)


def test_one_image_is_projected():
    sampler = Sampler(generator(4))
    assert sampler.project(sampler.sample(1, seed=5), steps=100).errors[0] < 1


def test_a_last_lone_image_keeps_its_features_and_each_channels_logits():
    flat = layers.Flatten()(Sociable()(plane := keras.Input((4, 4, 1))))
    network = lk.metrics.FeatureNetwork(keras.Model(plane, [flat, 2 * flat]), batch_size=2)
    features, logits = network(Examples.of(images(3)))
    np.testing.assert_allclose(features, images(3).reshape(3, -1) / 127.5 - 1, atol=1e-6)
    _, of_colour = network(Examples.of(images(3).repeat(3, axis=3)))
    np.testing.assert_array_equal(of_colour, logits.repeat(3, axis=0))


def test_a_last_batch_of_one_trains_by_matrix_products():
    model = keras.Sequential([keras.Input((40, 40, 6)), layers.Conv2D(6, 1)])
    convolve, x = tf.function(accelerate(model)), tf.random.stateless_normal((2, 40, 40, 6), [1, 2])
    for count, is_stock in (2, True), (1, False):
        operations = convolve.get_concrete_function(x[:count]).graph.get_operations()
        assert ("Conv2D" in {op.type for op in operations}) == is_stock
        np.testing.assert_allclose(convolve(x[:count]), model(x)[:count], atol=1e-5)
