"""Each fast path against the stock layer or optimizer."""

import keras
import numpy as np
import pytest
import scipy.stats
import tensorflow as tf
from helpers import images, state, tiny_gan
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import layers

import lalpha_keras as lk
from lalpha_keras import internals
from lalpha_keras.kernels import choice, convolution, fixed, winograd
from lalpha_keras.kernels.geometry import Axis, Tiling
from lalpha_keras.kernels.twin import accelerate, suits_xla
from lalpha_keras.pretrained import resnet


def derivatives(network, x, training=True, jit=False):
    """Return the output, a loss's gradients, and the gradients of their squared norm."""
    sources = [x, *(weight.value for weight in network.trainable_weights)]

    @tf.function(jit_compile=jit, autograph=False)
    def compute():
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = network(x, training=training)
                loss = tf.reduce_sum(tf.sin(y + np.random.default_rng(0).normal(size=y.shape)))
            first = inner.gradient(loss, sources)
            norm = sum(tf.reduce_sum(tf.square(gradient)) for gradient in first)
        return [y, *first, *outer.gradient(norm, sources)]

    return [tensor.numpy() for tensor in compute()]


def assert_close(actual, expected):
    for ours, stock in zip(actual, expected, strict=True):
        assert ours.shape == stock.shape
        assert np.abs(ours - stock).max() <= 1e-4 * np.abs(stock).max()


def normal(*shape):
    return tf.random.stateless_normal(shape, [3, 4])


def sequential(shape, *stack):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input(shape), *stack])
    for weight in model.weights:
        if len(weight.shape) == 1:  # Biases and BatchNorm's weights would start at 0 or 1.
            weight.assign(np.random.default_rng(len(weight.name)).uniform(0.5, 1.5, weight.shape))
    return model


@st.composite
def tilings(draw):
    kernel, stride, fine = (
        draw(st.integers(1, 7)),
        draw(st.integers(1, 3)),
        draw(st.integers(7, 20)),
    )
    padding = draw(st.integers(0, kernel - 1))
    coarse = (fine + 2 * padding - kernel) // stride + 1
    size, lead = draw(st.integers(1, min(coarse, 8))), draw(st.integers(0, stride - 1))
    return Tiling(Axis(fine, coarse, kernel, stride, padding), size, lead)


@settings(max_examples=40)
@given(tilings(), tilings())
def test_the_matrices_convolve_for_any_tiling_in_float32(rows, columns):
    random = np.random.default_rng(0)
    image = random.normal(size=(rows.axis.fine, columns.axis.fine)).astype("float32")
    kernel = random.normal(size=(rows.axis.kernel, columns.axis.kernel)).astype("float32")
    padded = np.pad(image, 50)
    patches = padded[rows.axis.patch_pixels() + 50][..., columns.axis.patch_pixels() + 50]
    expected = np.einsum("kiKI,kK->iI", patches, kernel)

    windows = padded[rows.fine_pixels() + 50][..., columns.fine_pixels() + 50]
    windows = np.einsum("jtpJTP->jJtTpP", windows).reshape(
        -1, *windows.shape[1::3], *windows.shape[2::3]
    )
    split = np.einsum("dpk,DPK,kK->dDpP", rows.split_kernel(), columns.split_kernel(), kernel)
    outputs, taps, window = (
        m.astype("float32") for m in winograd.transforms(rows.tile, columns.tile)
    )
    weights = np.tensordot(taps, split.reshape(-1, *split.shape[2:]).astype("float32"), 1)
    tiles = np.einsum("qi,qtTpP,qpP->tTi", outputs, np.tensordot(window, windows, 1), weights)
    tiles = tiles.reshape(rows.count, columns.count, rows.size, columns.size).transpose(0, 2, 1, 3)
    result = tiles.reshape(rows.count * rows.size, -1)[: rows.axis.coarse, : columns.axis.coarse]
    assert_close([result], [expected])


@settings(max_examples=25)
@given(tilings(), st.integers(0, 1))
def test_a_band_and_its_transpose_are_their_matrix_for_any_tiling(tiling, side):
    band = convolution.bands(tiling)[side]
    picks = band.pixels[..., None] == np.arange(band.length)
    matrix = np.einsum("qj,jtfh->qtfh", band.matrix, picks)
    x = normal(2, 3, band.length, 2, 4)
    y = band.cut(x)
    assert_close([y.numpy()], [np.einsum("qtfh,gbhuc->gqbtufc", matrix, x)])
    assert_close([band.paste(y).numpy()], [np.einsum("qtfh,gqbtufc->gbhuc", matrix, y)])


def test_five_taps_on_seven_pixels_take_121_products():
    tile = Tiling(Axis(7, 7, 5, 1, 2), size=7, lead=0).tile
    assert winograd.product_count(tile, tile) == len(winograd.transforms(tile, tile).taps) == 121


METHODS = {
    "small_tiles": lambda *axes: convolution.Winograd(*(Tiling(a, 3, a.stride - 1) for a in axes)),
    "one_tile": lambda *axes: convolution.Winograd(*(Tiling(a, a.coarse, 0) for a in axes)),
    "patches": convolution.Patches,
    "batch_last": convolution.BatchLast,
}
CONVOLUTIONS = [
    (layers.Conv2D, (11, 8, 3), (5, (4, 3), (2, 3), "same")),
    (layers.Conv2D, (9, 10, 5), (2, (2, 5), 1, "valid")),
    (layers.Conv2DTranspose, (5, 3, 4), (3, (5, 2), (2, 3), "same")),
    (layers.Conv2DTranspose, (3, 4, 2), (6, (3, 4), (2, 1), "valid")),
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("kind", "shape", "arguments"), CONVOLUTIONS)
def test_convolutions_match_to_the_second_derivative(monkeypatch, method, kind, shape, arguments):
    used = []
    monkeypatch.setattr(choice, "choose", lambda *x: used.append(x) or METHODS[method](*x[:2]))
    model, x = sequential(shape, kind(*arguments)), normal(3, *shape)
    assert_close(
        derivatives(accelerate(model), x, jit=method == "batch_last"), derivatives(model, x)
    )
    assert used


@pytest.mark.parametrize(("shape", "jit"), [((2, 3, 5, 4), False), ((1, 1, 2, 1), True)])
def test_enlarging_and_convolving_match_to_the_second_derivative(monkeypatch, shape, jit):
    model = sequential(shape[1:], layers.UpSampling2D(), layers.Conv2D(6, 3, padding="same"))
    x = normal(*shape)
    stock = derivatives(model, x)
    monkeypatch.delattr(layers.UpSampling2D, "call")
    assert_close(derivatives(accelerate(model), x, jit=jit), stock)


@pytest.mark.parametrize("shape", [(2, 6, 5, 3), (1, 1, 2, 1)])
def test_pooling_gives_the_gradient_to_the_same_one_of_equal_values(shape):
    x = tf.constant(np.random.default_rng(0).integers(1, 4, shape), "float32")

    def value_and_gradient(pool):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = pool(x)
        return [y.numpy(), tape.gradient(y, x, normal(*y.shape)).numpy()]

    assert_close(value_and_gradient(fixed._pool), value_and_gradient(resnet.pool))


@pytest.mark.parametrize(
    ("shape", "activation", "training"),
    [
        ((5, 3, 6), layers.LeakyReLU, True),
        ((7,), layers.ReLU, True),
        ((5, 3, 6), layers.ReLU, False),
    ],
)
def test_batch_norm_matches_to_the_second_derivative(shape, activation, training):
    ours, stock = (sequential(shape, layers.BatchNormalization(), activation()) for _ in range(2))
    x = 3 + 2 * normal(9, *shape)
    assert_close(derivatives(accelerate(ours), x, training), derivatives(stock, x, training))
    assert_close(ours.get_weights(), stock.get_weights())


@pytest.mark.parametrize("with_norm", [False, True])
def test_dropout_is_a_mask_in_values_and_derivatives(with_norm):
    def front():
        first = layers.BatchNormalization() if with_norm else layers.Conv2D(4, 3, padding="same")
        return first, layers.LeakyReLU(0.2)

    x = normal(6, 5, 5, 2)
    ours = derivatives(accelerate(sequential((5, 5, 2), *front(), layers.Dropout(0.4))), x)
    mask = (ours[0] != 0).astype("float32") / 0.6
    masked = layers.Lambda(lambda y: y * mask, output_shape=mask.shape[1:])
    assert_close(ours, derivatives(sequential((5, 5, 2), *front(), masked), x))


def test_dropout_masks_are_fair_and_independent():
    twin = accelerate(sequential((1000,), layers.Dropout(0.3)))
    first, second = (twin(tf.ones((500, 1000)), training=True).numpy() > 0 for _ in range(2))
    assert scipy.stats.binomtest(first.sum(), first.size, 0.7).pvalue > 1e-3
    for other in second, np.roll(first, 1, 0), np.roll(first, 1, 1), np.roll(second, 1, 1):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 4 / first.size**0.5
    assert (twin(tf.ones((500, 1000)), training=False).numpy() == 1).all()


@pytest.mark.parametrize("shape", [(28, 28, 1), (32, 32, 3)])
def test_the_papers_generators_match(shape):
    generator, z = lk.networks.build("paper", shape, 10, seed=0)[0], normal(48, 10)
    assert_close(
        [accelerate(generator)(z, training=True).numpy()], [generator(z, training=True).numpy()]
    )


def test_functional_models_and_unusual_options_match():
    x = keras.Input((8, 8, 2))
    left = layers.Conv2D(3, 3, padding="same", activation="tanh")(x)
    unusual = (
        layers.Conv2D(3, 3, padding="same", dilation_rate=2),
        layers.BatchNormalization(axis=1),
    )
    right = sequential((8, 8, 2), *unusual, layers.ReLU(max_value=1.0))(x)
    model = keras.Model(x, left * right)
    assert_close(
        derivatives(accelerate(model), normal(2, 8, 8, 2)), derivatives(model, normal(2, 8, 8, 2))
    )


def test_the_choice_follows_the_shape():
    wide, strided = Axis(7, 7, 5, 1, 2), Axis(16, 8, 3, 2, 0)
    assert isinstance(choice.choose(wide, wide, (128, 256), 100, False), convolution.Winograd)
    assert isinstance(choice.choose(strided, strided, (3, 128), 100, False), convolution.Patches)
    assert isinstance(choice.choose(strided, strided, (8, 16), 100, True), convolution.BatchLast)
    assert choice.choose(strided, strided, (16, 16), 100, False) is None
    assert choice.choose(strided, strided, (3, 3), 100, False) is None
    apart = Axis(24, 6, 4, 4, 0)
    assert isinstance(choice.choose(apart, apart, (64, 64), 10, False), convolution.Patches)


def test_a_gpu_keeps_the_stock_layers(monkeypatch):
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: ["GPU:0"])
    model = sequential((4, 4, 1), layers.Conv2D(2, 3))
    assert accelerate(model) is model


@pytest.mark.parametrize("jit_compile", [False, True])
def test_fused_adam_matches_and_checkpoints_move_between_paths(tmp_path, jit_compile):
    def gan(fast_kernels):
        keras.utils.set_random_seed(0)
        generator = keras.Sequential(
            [keras.Input((2, 2, 3)), layers.Conv2DTranspose(1, 3, 2, "same")]
        )
        judge = sequential((4, 4, 1), layers.Conv2D(2, 3), layers.Flatten(), layers.Dense(1))
        options = {"fast_kernels": fast_kernels, "gp_coef": 1}
        adam = keras.optimizers.Adam(0.01, 0.8, 0.9, 1e-3, weight_decay=0.1)
        return tiny_gan((generator, judge), options, d_optimizer=adam, jit_compile=jit_compile)

    fast, plain, path = gan(True), gan(False), tmp_path / "state.weights.h5"
    for source, target in (fast, plain), (plain, fast):
        source.fit(images(12), batch_size=4, verbose=0)
        source.save_weights(path)
        target.load_weights(path)
        for model in fast, plain:
            model.fit(images(12), batch_size=4, verbose=0)
        np.testing.assert_allclose(state(fast), state(plain), rtol=1e-4, atol=1e-6)


def test_only_small_batches_are_one_program_unless_that_is_asked_for(monkeypatch):
    class Watched(lk.LAlphaGAN):
        def train_step(self, data):
            compiled[data.shape[0]] = internals.inside_xla()
            return {"x": tf.reduce_sum(data)}

    monkeypatch.setattr("lalpha_keras.gan.players._MOST_XLA_FLOPS", 40)  # 12 for each point.
    gan = Watched(sequential((2,), layers.Dense(2)), sequential((2,), layers.Dense(1)))
    for jit_compile, expected in ("auto", {4: False, 3: True}), (True, {4: True, 3: True}):
        compiled = {}
        gan.compile(jit_compile=jit_compile)
        gan.fit(np.ones((7, 2)), batch_size=4, verbose=0)
        assert compiled == expected


@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_mixed_precision_is_close_to_float32_to_the_second_derivative(monkeypatch, has_bfloat16):
    def model(policy):
        keras.utils.set_random_seed(0)
        options = {"dtype": policy, "padding": "same"}
        stack = [layers.UpSampling2D(dtype=policy), layers.Conv2D(8, 3, use_bias=False, **options)]
        stack += [layers.BatchNormalization(dtype=policy), layers.Conv2D(3, 3, 2, **options)]
        return sequential((6, 6, 8), *stack, layers.Dense(2, "tanh", dtype=policy))

    monkeypatch.setattr("lalpha_keras.machine.has_bfloat16", lambda: has_bfloat16)
    monkeypatch.setattr(choice, "choose", lambda *x: METHODS["small_tiles"](*x[:2]))
    twin, x = accelerate(model("mixed_bfloat16")), normal(4, 6, 6, 8)
    wide = keras.Sequential([twin, layers.Identity()])
    for ours, exact in zip(derivatives(wide, x), derivatives(model("float32"), x), strict=True):
        error = np.linalg.norm(ours - exact) / np.linalg.norm(exact)
        assert error < (0.1 if has_bfloat16 else 1e-4)


def test_small_networks_in_mixed_precision_are_one_program_in_float32(monkeypatch):
    def model(policy):
        keras.utils.set_random_seed(0)
        stack = layers.Dense(4, dtype=policy), layers.Conv2D(2, 3, dtype=policy)
        return sequential((4, 4, 3), *stack)

    monkeypatch.setattr("lalpha_keras.machine.has_bfloat16", lambda: True)
    mixed, x = model("mixed_bfloat16"), normal(2, 4, 4, 3)
    assert suits_xla(mixed) and not suits_xla(model("mixed_float16"))
    assert_close(derivatives(accelerate(mixed), x, jit=True), derivatives(model("float32"), x))


@pytest.mark.parametrize(
    ("axis", "channels"), [(Axis(7, 7, 5, 1, 2), (128, 256)), (Axis(32, 16, 4, 2, 1), (64, 64))]
)
def test_tiles_in_bfloat16_lose_little_more_than_the_stock_kernel(axis, channels):
    method = choice.choose(axis, axis, channels, 100, False, True)
    x, kernel = normal(2, axis.fine, axis.fine, 8), normal(axis.kernel, axis.kernel, 8, 8)[::-1]
    exact = tf.nn.conv2d(x, kernel, axis.stride, "SAME")
    ours = tf.cast(method.down(tf.cast(x, "bfloat16"), tf.cast(kernel, "bfloat16")), "float32")
    assert np.linalg.norm(ours - exact) < 0.02 * np.linalg.norm(exact)
