"""Feature networks from files and hubs, and the cache of real features."""

import functools
import http.server
import shutil
import threading

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import images, tiny_gan

import lalpha_keras as lk
from lalpha_keras.kernels import fixed
from lalpha_keras.metrics import extractors, features, tfgan, tfgan_inception
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.pretrained import inception, weights

REAL, FAKE = images(30), images(30, seed=1) // 2


def test_a_model_scores_alike_in_memory_and_from_either_kind_of_file(tmp_path):
    x = keras.Input((6, 6, 3))
    hidden = keras.layers.Dense(5)(keras.layers.Flatten()(x))
    model = keras.Model(x, {"features": hidden, "logits": keras.layers.Dense(3)(hidden)})
    model.save(tmp_path / "net.keras")
    model.export(tmp_path / "net", verbose=False)
    first, *others = (
        lk.metrics.evaluate(REAL, FAKE, ["fid", "inception_score"], source)
        for source in (model, tmp_path / "net.keras", str(tmp_path / "net"))
    )
    for other in others:
        assert other.pop("protocols")["fid"]["features"].startswith("net@")
        assert other == pytest.approx({name: first[name] for name in other}, rel=1e-5)


def test_a_file_that_would_run_code_is_refused(tmp_path):
    keras.Sequential([keras.Input((4, 4, 1)), keras.layers.Lambda(lambda x: x)]).save(
        tmp_path / "net.keras"
    )
    with pytest.raises(lk.InputError, match=r"net\.keras could not be loaded.*Lambda"):
        lk.metrics.FeatureNetwork(tmp_path / "net.keras")


def test_tf_gans_module_is_fetched_once_and_called_as_tf_gan_does(tmp_path, monkeypatch):
    @tf.function(input_signature=[tf.TensorSpec((None, 299, 299, 3))], autograph=False)
    def stand_in(x):
        corner = x[:, :1, :1]
        return {"pool_3": corner, "logits": 9 * corner[:, 0, 0, :2], "mixed_4": x}

    module = type("Module", (tf.Module,), {})()
    module.__call__ = stand_in
    tf.saved_model.save(module, str(tmp_path / "module"))
    shutil.make_archive(str(tmp_path / "1"), "gztar", tmp_path / "module")
    source = tfgan.classifier_metrics().__file__.replace("classifier_", "inception_")
    with open(source) as file:  # noqa: PTH123
        assert f"'{tfgan_inception.ADDRESS.partition('?')[0]}'" in file.read()

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(tfgan_inception, "ADDRESS", f"{address}/module/saved_model.pb")
        with pytest.raises(lk.InputError, match="Unpack that archive into"):
            lk.metrics.FeatureNetwork("tfgan")
        monkeypatch.setattr(tfgan_inception, "ADDRESS", f"{address}/1.tar.gz")
        lk.metrics.FeatureNetwork("tfgan")
        server.shutdown()
    pooled, logits = lk.metrics.FeatureNetwork("tfgan")(Examples.of(REAL[:4]))
    np.testing.assert_allclose(pooled, np.tile(REAL[:4, 0, 0] / 127.5 - 1, 3), atol=1e-6)
    np.testing.assert_allclose(logits, 9 * pooled[:, :2], atol=1e-5)


def test_many_images_go_through_tiles_to_the_same_features(monkeypatch):
    x = images_in = keras.Input((17, 17, 48))
    for size, more in ((1, 7), {"padding": "same"}), (3, {}), (3, {"strides": 2}), (1, {}):
        x = keras.layers.Conv2D(48, size, activation="relu", bias_initializer="uniform", **more)(x)
    model = keras.Model(images_in, {"features": x})
    found = extractors.Extractor("own", (17, 17, 48), lambda: model, 1e12)
    monkeypatch.setattr(extractors, "find", lambda _: found._replace(for_many=fixed.for_inference))
    levels = np.random.default_rng(0).integers(256, size=(9, 17, 17, 48), dtype=np.uint8)
    expected = np.reshape(model(levels / 127.5 - 1)["features"], (9, -1))
    tiled = fixed._programs.cache_info().misses
    network = lk.metrics.FeatureNetwork("own", batch_size=4)
    np.testing.assert_allclose(network(Examples.of(levels)).features, expected, atol=1e-5)
    assert fixed._programs.cache_info().misses >= tiled + 2


@pytest.mark.hub
def test_inception_gives_timms_numbers():
    """The expected values are from timm's `inception_v3.tv_in1k` on the same input."""
    levels = np.random.default_rng(0).integers(256, size=(2, 23, 23, 3), dtype=np.uint8)
    pooled, logits = features.named("inception")(Examples.of(levels.repeat(13, 1).repeat(13, 2)))
    assert pooled.shape == (2, 2048) and logits.shape == (2, 1000)
    np.testing.assert_allclose(
        pooled[:, ::700], [[0.5925, 0.0781, 0.0003], [0.326, 0.022, 0.0201]], atol=1e-3
    )
    np.testing.assert_allclose(
        logits[:, ::400], [[1.4312, -0.1795, -0.021], [1.3038, 0.0437, -0.2512]], atol=1e-3
    )


def test_real_features_are_computed_once(tmp_path, monkeypatch):
    monkeypatch.setenv("LALPHA_CACHE", str(tmp_path))
    counts, compute = [], features.FeatureNetwork.__call__
    monkeypatch.setattr(
        features.FeatureNetwork,
        "__call__",
        lambda self, x: counts.append(x.count) or compute(self, x),
    )

    def score(real, activation="tanh"):
        counts.clear()
        net = keras.Sequential(
            [keras.Input((4, 4, 1)), keras.layers.Activation(activation)], name="n"
        )
        return lk.metrics.fid(real, FAKE[:9], net), 30 in counts

    (first, computed), again = score(REAL), score(REAL)
    assert computed and again == (first, False)
    (entry,) = tmp_path.glob("features/*.npz")
    entry.write_bytes(entry.read_bytes()[:-99])
    assert score(REAL) == (first, True) and score(FAKE)[1] and score(REAL, "relu")[1]


def test_inception_is_the_default_but_for_digits_and_waits_for_the_end(digits, monkeypatch, capsys):
    quick = keras.Sequential([keras.Input((299, 299, 3)), keras.layers.GlobalAveragePooling2D()])
    monkeypatch.setattr(weights.Published, "fetch", lambda self: "")
    monkeypatch.setattr(weights.Published, "read", lambda self, path: {})
    monkeypatch.setattr(inception, "build", lambda path: quick)
    monkeypatch.setattr(features, "named", features.FeatureNetwork)
    for data, name in (digits.images, "digits"), (255 - digits.images, "inception"):
        assert lk.callbacks.FID(data).protocols["fid"]["features"] == name

    stop = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda n, logs: setattr(gan, "stop_training", n)
    )
    for more in [], [stop]:
        gan, callbacks = tiny_gan(), [lk.callbacks.FID(REAL, num_images=4), *more]
        history = gan.fit(REAL, epochs=2 + len(more), callbacks=callbacks, verbose=0).history
        assert np.isnan(history["fid"]).tolist() == [True, False]
        assert np.isfinite(history["paper_fid"]).all() and "fid waits" in capsys.readouterr().err
