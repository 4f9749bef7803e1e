import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import images, pair, state, tiny_gan
from keras import layers

import lalpha_keras as lk

QUIET = {"batch_size": 4, "verbose": 0}


class MeanOfReal(lk.losses.Objective):
    def call(self, real, fake):
        return keras.ops.mean(real) + 0 * keras.ops.mean(fake)


def probe_gan(**options):
    """Return a GAN on single numbers whose d_loss is the mean of the batch."""
    generator = keras.Sequential([keras.Input((1,)), layers.Dense(1)])
    judge = keras.Sequential([keras.Input((1,)), layers.Dense(1, kernel_initializer="ones")])
    frozen = keras.optimizers.SGD(0.0)
    return tiny_gan((generator, judge), d_loss=MeanOfReal(), d_optimizer=frozen, **options)


def test_logs_are_epoch_means_of_the_two_losses():
    history = probe_gan().fit(np.array([[1.0], [3.0]]), batch_size=1, verbose=0).history
    assert history.keys() == {"d_loss", "g_loss"} and history["d_loss"] == [2]


def test_each_pass_has_every_example_once_in_a_new_order():
    history = probe_gan().fit(
        np.arange(8.0)[:, None], batch_size=1, steps_per_epoch=1, epochs=16, verbose=0
    )
    first, second = np.reshape(history.history["d_loss"], (2, 8)).tolist()
    assert sorted(first) == sorted(second) == list(range(8)) and first != second


@pytest.mark.parametrize(("count", "steps"), [(10, 3), (3, 1)])
def test_a_short_last_batch_trains(count, steps):
    gan = tiny_gan(gan_options={"gp_coef": 1})
    assert np.isfinite(gan.fit(images(count), **QUIET).history["d_loss"]).all()
    assert gan.d_optimizer.iterations.numpy() == gan.g_optimizer.iterations.numpy() == steps


@pytest.mark.parametrize("streamed", [False, True])
def test_grouped_steps_do_not_overshoot(streamed):
    gan = probe_gan(steps_per_execution=4)
    data = np.arange(7.0)[:, None]
    data = tf.data.Dataset.from_tensor_slices(data).batch(1) if streamed else data
    history = gan.fit(data, batch_size=1, steps_per_epoch=10, epochs=2, shuffle=False, verbose=0)
    assert gan.g_optimizer.iterations.numpy() == 20
    assert history.history["d_loss"] == pytest.approx((np.arange(20) % 7).reshape(2, 10).mean(1))


class Batches(keras.utils.PyDataset):
    def __init__(self, data):
        super().__init__(workers=2)
        self.data = data

    def __len__(self):
        return len(self.data) // 4

    def __getitem__(self, index):
        return self.data[4 * index : 4 * index + 4], np.zeros(4)


def test_every_form_of_the_same_data_gives_the_same_losses():
    data, gan = images(8), tiny_gan()
    slices = tf.data.Dataset.from_tensor_slices
    forms = [
        (data / 127.5 - 1, {}),
        (data[..., 0], {}),
        ((data, np.zeros(8)), {}),
        (data / 255, {"value_range": (0, 1)}),
        (data.astype(int), {"value_range": (0, 255)}),
        (slices(data).batch(4), {}),
        (slices((data / 127.5 - 1, np.zeros(8))).batch(4).filter(lambda x, y: True), {}),
        (Batches(data), {}),
    ]
    expected = gan.evaluate(data, **QUIET)
    for form, options in forms:
        assert gan.evaluate(form, **QUIET, **options) == pytest.approx(expected, rel=1e-5)
    for form, options in forms:
        gan.fit(form, **QUIET, **options)
    assert gan.steps.numpy() == 2 * len(forms)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (images(8) / 255, r"wholly in \[0, 1\]"),
        (images(8) * 1.0, r"span \[0, 248\]"),
        (np.full((8, 4, 4, 1), np.nan), "NaN"),
        (images(0), "at least one example"),
        (np.zeros((8, 5, 5, 1), np.uint8), r"\(n, 4, 4, 1\)"),
        ("digits.npy", "an array of numbers"),
        (tf.data.Dataset.from_tensor_slices(images(8)), "in batches"),
        (tf.data.Dataset.from_tensor_slices(images(8)).batch(4).repeat(), "endless"),
        (Batches(np.concatenate([images(4) / 127.5 - 1, images(4) - 5.0])), "span"),
    ],
)
def test_unfit_data_is_refused(data, message):
    with pytest.raises(lk.InputError, match=message):
        tiny_gan().fit(data, **QUIET)


def test_a_sigmoid_generator_works_in_zero_to_one():
    gan, data = tiny_gan(pair(g_end="sigmoid")), images(8)
    losses = [gan.evaluate(form, **QUIET) for form in (data, data / 255, data / 127.5 - 1)]
    np.testing.assert_allclose(losses, [losses[0]] * 3, rtol=1e-5)
    floats = gan.sampler.sample(5, 0, quantize=False)
    np.testing.assert_allclose(gan.sample(5, 0), floats * 255, atol=0.501)


@keras.saving.register_keras_serializable("tests")
class Wrapped(keras.Model):
    def __init__(self, inner, squash):
        super().__init__()
        self.inner, self.squash = inner, squash

    def call(self, x, training=False):
        y = self.inner(x, training=training)
        return keras.ops.sigmoid(y)[:, 0] if self.squash else y


@pytest.mark.parametrize("form", ["activation", "subclass", "eager"])
def test_a_final_sigmoid_is_left_out(form):
    generator, judge = pair(d_end=None if form == "subclass" else "sigmoid")
    if form == "subclass":
        generator, judge = Wrapped(generator, False), Wrapped(judge, True)
        generator(np.zeros((1, 3)))
    squashed = tiny_gan((generator, judge), {"gp_coef": 2}, run_eagerly=form == "eager")
    plain = tiny_gan(gan_options={"gp_coef": 2})
    for gan in squashed, plain:
        gan.fit(images(8), **QUIET)
    np.testing.assert_allclose(state(squashed), state(plain), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("fast_kernels", [False, True])
def test_regularisers_count(fast_kernels):
    def losses(penalty):
        def network():
            dense = layers.Dense(1, kernel_initializer="ones", kernel_regularizer=penalty)
            return keras.Sequential([keras.Input((1,)), dense])

        gan = tiny_gan((network(), network()), {"fast_kernels": fast_kernels})
        return np.array(gan.train_on_batch(np.ones((4, 1))))

    assert losses(keras.regularizers.L2(3.0)) - losses(None) == pytest.approx([3, 3])


def test_latents_and_dropout_differ_between_steps():
    frozen = {name: keras.optimizers.SGD(0.0) for name in ("d_optimizer", "g_optimizer")}
    gan = tiny_gan(d_loss=MeanOfReal(), **frozen)
    d_losses = gan.fit(images(4), epochs=3, shuffle=False, **QUIET).history["d_loss"]
    g_losses = probe_gan(g_optimizer=frozen["g_optimizer"].from_config({"learning_rate": 0.0}))
    g_losses = g_losses.fit(np.ones((4, 1)), epochs=3, **QUIET).history["g_loss"]
    assert len(set(d_losses)) == len(set(g_losses)) == 3


def test_callbacks_leave_training_unchanged(tmp_path):
    bare, watched = (tiny_gan(gan_options={"fast_kernels": True}) for _ in range(2))
    batches = []
    callbacks = [
        lk.callbacks.Scores(images(12), ["paper_fid"], num_images=20),
        lk.callbacks.Samples(tmp_path),
        keras.callbacks.LambdaCallback(on_train_batch_end=lambda n, logs: batches.append(n)),
    ]
    bare.fit(images(12), epochs=2, **QUIET)
    history = watched.fit(
        images(12), epochs=2, callbacks=callbacks, validation_data=images(4), **QUIET
    )
    assert np.array_equal(state(bare), state(watched))
    assert batches == [0, 1, 2] * 2
    assert set(history.history) == {"d_loss", "g_loss", "val_d_loss", "val_g_loss", "paper_fid"}


def test_stock_callbacks_work_on_a_new_gan(tmp_path):
    def stock():
        return [
            keras.callbacks.BackupAndRestore(tmp_path / "backup"),
            keras.callbacks.ModelCheckpoint(tmp_path / "gan.keras"),
            keras.callbacks.ModelCheckpoint(tmp_path / "gan.weights.h5", save_weights_only=True),
            keras.callbacks.EarlyStopping("g_loss", mode="min", patience=9),
            keras.callbacks.CSVLogger(tmp_path / "log.csv", append=True),
            keras.callbacks.TensorBoard(tmp_path / "board"),
            keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2),
        ]

    def new():
        return tiny_gan(d_optimizer=keras.optimizers.Adam(8e-4))

    crash = keras.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: 1 / (epoch - 2))
    with pytest.raises(ZeroDivisionError):
        new().fit(images(8), epochs=3, callbacks=[crash, *(first := stock())], **QUIET)
    first[4].on_train_end()
    resumed, unbroken = new(), new()
    resumed.fit(images(8), epochs=3, callbacks=stock(), batch_size=4)
    unbroken.fit(images(8), epochs=3, callbacks=stock()[-1:], **QUIET)
    assert np.array_equal(state(resumed), state(unbroken))
    assert float(resumed.d_optimizer.learning_rate) == pytest.approx(1e-4)
    assert np.array_equal(state(keras.saving.load_model(tmp_path / "gan.keras")), state(unbroken))
    assert len((tmp_path / "log.csv").read_text().split()) == 4
    assert list((tmp_path / "board").rglob("events*"))


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_each_networks_mixed_precision_update_is_close_to_float32(policy):
    def updates(policy):
        keras.config.set_dtype_policy(policy)
        try:
            networks = pair()
        finally:
            keras.config.set_dtype_policy("float32")
        networks[1].layers[2].rate = 0  # Masks depend on the precision.
        sgd = {name: keras.optimizers.SGD(1.0) for name in ("d_optimizer", "g_optimizer")}
        gan = tiny_gan(networks, {"gp_coef": 0.1, "fast_kernels": True}, **sgd)
        before = [
            network.layers[-2 if network is gan.generator else -1].kernel.numpy()
            for network in networks
        ]
        gan.train_on_batch(images(32))
        scaled = [
            isinstance(x, keras.optimizers.LossScaleOptimizer)
            for x in (gan.d_optimizer, gan.g_optimizer)
        ]
        assert scaled == [policy == "mixed_float16"] * 2
        return networks[0].layers[-2].kernel - before[0], networks[1].layers[-1].kernel - before[1]

    for mixed, full in zip(updates(policy), updates("float32"), strict=True):
        assert np.linalg.norm(mixed - full) < 0.05 * np.linalg.norm(full)


def test_early_samples_have_the_statistics_of_training():
    gan = tiny_gan()
    gan.generator.layers[0].kernel.assign(gan.generator.layers[0].kernel * 0.1)
    gan.fit(images(600), batch_size=200, verbose=0)
    z = np.random.default_rng(0).normal(size=(2000, 3))
    inference = gan.generator(z).numpy()
    assert inference.std() == pytest.approx(gan.generator(z, training=True).numpy().std(), rel=0.1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lk.LAlphaGAN(*pair(), update="both"), "update must be"),
        (lambda: lk.LAlphaGAN(*pair(), gp_coef=-1), "gp_coef must be"),
        (lambda: lk.LAlphaGAN(*pair()[::-1]), "the discriminator takes"),
        (lambda: lk.LAlphaGAN(keras.Sequential([layers.Dense(2)]), pair()[1]), "keras.Input"),
        (lambda: tiny_gan(d_optimizer=(x := keras.optimizers.SGD()), g_optimizer=x), "its own"),
    ],
)
def test_mistakes_in_setting_up_are_named(make, message):
    with pytest.raises(lk.InputError, match=message):
        make()


def test_a_sigmoid_is_found_behind_cropping_and_pooling():
    generator = keras.Sequential([*pair(g_end="sigmoid")[0].layers, layers.UpSampling2D(2)])
    generator.add(layers.Cropping2D(2))
    generator.build((None, 3))
    patches = [layers.Dense(1, "sigmoid"), layers.GlobalAveragePooling2D()]
    gan = lk.LAlphaGAN(generator, keras.Sequential([keras.Input((4, 4, 1)), *patches]))
    x = images(3) / 255
    assert gan.sampler.value_range == (0, 1)
    np.testing.assert_allclose(keras.ops.sigmoid(gan.logits(x)), gan.discriminator(x), atol=1e-6)


def test_terminate_on_nan_and_swap_ema_weights_work():
    gan = tiny_gan(g_optimizer=keras.optimizers.Adam(0.1, use_ema=True))
    gan.fit(images(8), callbacks=[keras.callbacks.SwapEMAWeights(swap_on_epoch=True)], **QUIET)
    gan.generator.weights[1].assign(gan.generator.weights[1] * np.nan)
    gan.fit(images(8), epochs=3, callbacks=[keras.callbacks.TerminateOnNaN()], **QUIET)
    assert gan.steps.numpy() == 2 + 1


def test_the_first_epoch_is_scored_for_callbacks_that_keep_the_best():
    scores = lk.callbacks.Scores(images(8), ["paper_fid"], every=3, num_images=8)
    history = tiny_gan().fit(images(8), epochs=3, callbacks=[scores], **QUIET).history
    assert np.isnan(history["paper_fid"]).tolist() == [False, True, False]


def test_an_epoch_is_a_whole_pass_wherever_training_stood():
    gan, data = probe_gan(), np.arange(8.0)[:, None] ** 2
    assert gan.train_on_batch((data[:2], np.zeros(2)))[0] == 0.5
    assert gan.fit(data, batch_size=1, verbose=0).history["d_loss"] == [data.mean()]


def test_a_py_dataset_goes_on_where_it_stood():
    whole, parts = tiny_gan(), tiny_gan()
    whole.fit(Batches(images(12)), steps_per_epoch=2, epochs=2, verbose=0)
    for _ in range(2):
        parts.fit(Batches(images(12)), steps_per_epoch=2, verbose=0)
    assert np.array_equal(state(whole), state(parts))


def test_float32_networks_stay_so_under_a_global_mixed_policy():
    networks, z = lk.networks.build("small", (8, 8, 1), seed=0), np.ones((1, 64), "float32")
    keras.config.set_dtype_policy("mixed_float16")
    try:
        gan = lk.LAlphaGAN(*networks)
    finally:
        keras.config.set_dtype_policy("float32")
    fake = gan.generator(z)
    np.testing.assert_allclose(gan.logits(fake), gan.discriminator(fake), rtol=1e-4)
