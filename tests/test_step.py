"""Subclasses, several heads, frozen parts, regularisers and several steps of the discriminator."""

import pickle
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import images, pair, state, tiny_gan
from keras import layers, ops

import lalpha_keras as lk

QUIET = {"batch_size": 4, "verbose": 0}


@keras.saving.register_keras_serializable("tests")
class AsInKerasGuide(lk.LAlphaGAN):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.extra = self.add_weight((), "zeros", name="extra")

    def train_step(self, data):
        self.extra.assign_add(1.0)
        self.generator.weights[1].assign_add(tf.ones(8))
        return {"d_loss": ops.mean(data), "count": self.extra}


class Extended(lk.LAlphaGAN):
    def train_step(self, data):
        return super().train_step(data) | {"step": self.steps + 0}


@pytest.mark.parametrize("eagerly", [False, True])
def test_a_subclass_keeps_its_logs_and_gets_counting_and_hooks(tmp_path, eagerly):
    gan = AsInKerasGuide(*pair(), seed=0, average=0.5)
    gan.compile(run_eagerly=eagerly)
    data = np.arange(8, dtype="uint8")[:, None, None, None] * np.ones((4, 4, 1), "uint8")
    history = gan.fit(data, batch_size=1, steps_per_epoch=1, epochs=8, verbose=0).history
    assert sorted(np.round((np.array(history["d_loss"]) + 1) * 127.5)) == list(range(8))
    assert history["count"] == list(range(1, 9)) and gan.steps.numpy() == 8
    assert 7 < gan.averaged_generator.weights[1].numpy()[0] < 8
    gan.save(tmp_path / "gan.keras")
    assert keras.saving.load_model(tmp_path / "gan.keras").extra.numpy() == 8


def test_a_subclass_that_calls_ours_trains_alike_and_so_does_a_direct_call():
    options = {"seed": 1, "average": 0.5, "spectral_norm": True, "fast_kernels": False}
    plain, extended, direct = (x(*pair(), **options) for x in (lk.LAlphaGAN, Extended, Extended))
    for gan in plain, extended, direct:
        gan.compile()
    data = (images(8) / 127.5 - 1).astype("float32")
    ours, theirs = (gan.fit(data, shuffle=False, **QUIET).history for gan in (extended, plain))
    assert ours == theirs | {"step": [1]} and np.array_equal(state(extended), state(plain))
    for step, batch in zip(
        [direct.train_step, tf.function(direct.train_step)], np.split(data, 2), strict=True
    ):
        step(tf.constant(batch))
    np.testing.assert_allclose(direct.logits(data), plain.logits(data), atol=1e-5)
    assert direct.steps.numpy() == 2


def line(weight, *more, **options):
    dense = layers.Dense(1, kernel_initializer=keras.initializers.Constant(weight), **options)
    return keras.Sequential([keras.Input((1,)), dense, *more])


def constant_generator():
    return line(0, bias_initializer=keras.initializers.Constant(2))


@pytest.mark.parametrize("form", ["stock", "fast", "eager sigmoid"])
def test_activity_counts_in_both_passes_and_weights_once(form):
    def d_loss(**regularisers):
        end = [layers.Activation("sigmoid")] * (form == "eager sigmoid")
        networks = constant_generator(), line(1, *end, **regularisers)
        gan = tiny_gan(networks, {"fast_kernels": form == "fast"}, run_eagerly=bool(end))
        return gan.train_on_batch(np.full((4, 1), 3.0))[0]

    square = keras.regularizers.L2(1.0)
    found = d_loss(activity_regularizer=square, kernel_regularizer=square) - d_loss()
    assert found == pytest.approx(3**2 + 2**2 + 1)


def test_sample_weights_are_refused():
    parts = images(4), np.zeros(4), np.ones(4)
    for data in parts, tf.data.Dataset.from_tensor_slices(parts).batch(2):
        with pytest.raises(lk.InputError, match="take no weights"):
            tiny_gan().fit(data, **QUIET)


class Mixture(lk.losses.CPELoss):
    def __init__(self, scale, /, *alphas, shift=0.0):
        super().__init__()
        self.terms = scale, alphas, shift

    def on_label_one(self, logits):
        return sum(lk.losses.AlphaLoss(x).on_label_one(logits) for x in self.terms[1])


def test_a_loss_with_any_signature_is_saved(tmp_path):
    tiny_gan(g_loss=(loss := Mixture(2, 0.5, 3, shift=1))).save(tmp_path / "gan.keras")
    loaded = keras.saving.load_model(tmp_path / "gan.keras").g_objective.loss
    assert loaded.terms == pickle.loads(pickle.dumps(loss)).terms == (2, (0.5, 3), 1)
    assert repr(loaded) == "Mixture(2, 0.5, 3, shift=1)"


@pytest.mark.parametrize("fast_kernels", [False, True])
def test_objectives_and_penalties_are_averaged_over_heads_of_any_shape(fast_kernels):
    x = keras.Input((1,))
    patches = layers.Dense(6, "sigmoid", kernel_initializer=keras.initializers.Constant(-3))(x)
    heads = {"a": line(1)(x)[:, 0], "b": layers.Reshape((2, 3))(patches)}
    options = {"gp_coef": 10, "fast_kernels": fast_kernels}
    losses = {"d_loss": lk.losses.HingeDiscriminator(), "g_loss": lk.losses.WassersteinGenerator()}
    gan = tiny_gan((constant_generator(), keras.Model(x, heads)), options, **losses)
    assert gan.logits(np.ones((1, 1))).tolist() == [[1, *[-3] * 6]]
    hinge = ((0.5 + 3) + (2.5 + 0)) / 2  # Real logits are 0.5 and -1.5; generated ones 2 and -6.
    expected = [hinge + 10 * ((1 - 3) / 2) ** 2, -(2 - 6) / 2]
    assert gan.train_on_batch(np.full((4, 1), 0.5)) == pytest.approx(expected)


def with_frozen_trunk():
    generator, _ = pair()
    trunk = keras.Sequential([layers.Dense(20_000), layers.BatchNormalization()])
    discriminator = keras.Sequential(
        [keras.Input((4, 4, 1)), layers.Flatten(), trunk, layers.Lambda(first), layers.Dense(1)]
    )
    trunk.trainable = False
    return tiny_gan((generator, discriminator)), trunk


@keras.saving.register_keras_serializable("tests")
def first(x):
    return x[:, :8]


def test_frozen_parts_stay_and_are_written_once(tmp_path):
    (gan, trunk), (resumed, other_trunk) = with_frozen_trunk(), with_frozen_trunk()
    other_trunk.set_weights([x + 1 for x in trunk.get_weights()])
    before, path = trunk.get_weights(), tmp_path / "run" / "c.keras"
    gan.fit(images(8), callbacks=[lk.callbacks.Checkpoint(path)], **QUIET)
    (apart,) = path.parent.glob("*.npz")
    assert path.stat().st_size < 200_000 and apart.stat().st_size > 1_000_000
    assert sum(x.numpy().size for x in gan.d_optimizer.variables) < 100
    assert np.array_equal(state(keras.saving.load_model(path)), state(gan))

    moved, written = shutil.move(path.parent, tmp_path / "moved"), apart.name
    time = (moved / written).stat().st_mtime_ns
    resumed.fit(
        images(8), epochs=2, callbacks=[lk.callbacks.Checkpoint(moved / "c.keras")], **QUIET
    )
    gan.fit(images(8), **QUIET)
    assert np.array_equal(state(resumed), state(gan))
    assert (moved / written).stat().st_mtime_ns == time
    np.testing.assert_equal(trunk.get_weights(), before)
    gan.save(tmp_path / "whole.keras")
    assert (tmp_path / "whole.keras").stat().st_size > 1_000_000


class Spy(keras.Layer):
    def call(self, x):
        tf.numpy_function(self.seen, [x], [])
        return x


@pytest.mark.parametrize("eagerly", [False, True])
def test_each_of_the_discriminators_steps_has_a_fresh_batch(eagerly):
    spy, seen, ends = Spy(), [], []
    spy.seen = lambda x: seen.append(x.ravel().tolist())
    networks = line(0.01), keras.Sequential([keras.Input((1,)), spy, line(1)])
    gan = tiny_gan(networks, {"d_steps": 3}, run_eagerly=eagerly)
    watch = keras.callbacks.LambdaCallback(on_train_batch_end=lambda step, logs: ends.append(step))
    gan.fit(np.arange(10.0, 20)[:, None], batch_size=2, callbacks=[watch], verbose=0)
    assert [x.iterations.numpy() for x in (gan.d_optimizer, gan.g_optimizer)] == [6, 2]
    real, fake = ([x for x in seen if (x[0] >= 10) == side] for side in (True, False))
    assert sorted(np.ravel(real[:5])) == list(range(10, 20)) and ends == [0, 1]
    assert len(real) == len(set(map(tuple, fake))) == 6


def test_penalties_and_steps_survive_saving(tmp_path):
    penalties = [lk.penalties.Lazy(lk.penalties.R2(1), 2), lk.penalties.Interpolates(1)]
    options = {"penalties": penalties, "d_steps": 2, "average": 0.5, "fast_kernels": True}
    unbroken = tiny_gan(None, options, relativistic=True)
    unbroken.fit(images(12), **QUIET)
    unbroken.save(tmp_path / "gan.keras")
    resumed = keras.saving.load_model(tmp_path / "gan.keras")
    for gan in unbroken, resumed:
        gan.fit(images(12), **QUIET)
    assert np.array_equal(state(resumed), state(unbroken))


def test_many_gans_in_one_process_draw_no_warning_of_retracing(caplog):
    for _ in range(6):
        gan = lk.LAlphaGAN(constant_generator(), line(1), fast_kernels=False)
        gan.compile(jit_compile=False)
        gan.test_on_batch(np.ones((2, 1)))
    assert "retracing" not in caplog.text
