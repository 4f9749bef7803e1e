"""The Inception of 2015, PyTorch's files, files of statistics, and scoring on a GPU."""

import base64
import json
import os
import pickle
import types
import zlib

import huggingface_hub
import keras
import numpy as np
import pytest
import safetensors.numpy
import scipy.linalg
import tensorflow as tf
from helpers import images, tiny_gan

import lalpha_keras as lk
from lalpha_keras.cli import evaluate
from lalpha_keras.metrics import extractors, tfgan
from lalpha_keras.metrics.examples import Examples
from lalpha_keras.pretrained import fid_inception, inception, weights

# What torch.save writes of {"a": arange(6.).reshape(2, 3).T[1:], "n": tensor(7)}, deflated.
STREAM = (
    "eNptULtOwzAUzasJGFrKY2FjTJeqLyI60QF1Ca+WxQuKQmI1RlHcmziVQKrUqQK+gYGRX+MTkBi4aQsCqZbvtX0f5xzf"
    "mfZC4q/X/ufR/fv1YX2mXXzo6Keg2LSqKMo4FVIEIvYmLM24SEDFAlrGTMyljJnHkpD7CWhPlGBQPoyZl/FHloE+BcOm"
    "JQxmkUgllFyN6vjiiQTTNahRYIhkBJZr5DlyBkgTs0AiS0au0pClLDzjgSSg1Iag2lTFDh+0QIo0iOpeLnmcES9ldzmP"
    "Q0+yJBOpN2kR0G2bWgUxVvojBsayhfRj4cubZZBAiVawpttpdk+c9rHTajdbDTAXGoNxjrLMSwkbA1d1NVebwyZe9DmQ"
    "56iQsyVhewjlhaYEKhFSRj805/irX5ad/ywdp9F0oBpZrorouwNXqdWWiHsS9odwUEzitpj+GnHqOiyN1U3l75qdouvh"
    "RpuhvfXUVcZand+T/n9J"
)
ZIP = (
    "eNqlVD1v00AYPjup47o0XyCldOjsSCWN810qmspCXoxEGoQUsViuYxILN845lyCYKiEqsdGl6oQQPwIQKysLCxMbQ8UC"
    "f4E7u3FsR0nacopz+XifD7/3Pm7IkSgALAumVhKkgWprXWOkb7VVpOb6z0xJjIMngXVEa5plmrqGDKs34B7abd3W2/cN"
    "DXEQZJuQ4lsUJlMhrSELs+WUITLMAafY+sHQMNsK0nsDy1ZGBQ5GeL4Vw8UDXKl2dBh1IZxkWip65P7IwSWHMA+ZVgTv"
    "Wn8IYzKDILsvUzIt08dwGX+IHEPuTZcYWEHwRhOuOqAejHexSHdM/MDqdTzehFMiwGQ3JlMIpvZlkM26HGkEbzbhrWGu"
    "IcfYj2e1b39wJbkaM7uXAate93JPLftQRcpItwe4S5K4PGmiQCg//f35iohTcynXQXVCedEjRTWNTu9Q7yFJLIaO5lKr"
    "UiIG6s/hbxpL0HMNpEDdM3DwAukWOWxJ3LmO7niZBkKmTjy8vvfrNoNVmLke4mA3MJVbeUm8+x8GXNajOn7bwy98HeHr"
    "/R5xlHl7frKG/1hb4Ggz6EiQRP7SjmIXLESv/+PcIgLsXL0E2PH0vImqXrcFRY4of3/Xebz4/DdAYTKAzq0OdNvAE/hS"
    "JelXjLYk5q5oJF+uCEK+Vi4UK8J2pZovF7ZLQqFUqVbLpYqQL5dq1W1BqNWIyy/wwymPffCOS4qY9Xz6U5mcch5+joXR"
    "/gBmAshdCszKcZjEH6L1AMmJn2QquWEefxBSAZ40DaYDGIb7pzYegJ/SIJSdMNY/gUEsHwlhhTDWP0OJAPbMh53RO//R"
    "bgTvOQoWDF1DZpjN8YhG7nhINrSv0O7+OTqOHOOk7yvjfnefvkuMi2Gderf2H/6uiT0="
)


@pytest.mark.parametrize("text", [STREAM, ZIP], ids=["stream", "zip"])
def test_pytorchs_files_are_read_whole_or_refused(tmp_path, text):
    (path := tmp_path / "w.pth").write_bytes(data := zlib.decompress(base64.b64decode(text)))
    found = {name: x.tolist() for name, x in weights.tensors(path).items()}
    assert found == {"a": [[1, 4], [2, 5]], "n": 7}
    for length in range(0, len(data), 7):
        path.write_bytes(data[:length])
        with pytest.raises(lk.InputError, match=r"w\.pth is no readable"):
            weights.tensors(path)


def test_a_file_of_weights_runs_nothing(tmp_path):
    trap = type("Trap", (), {"__reduce__": lambda _: (os.mkdir, (str(tmp_path / "ran"),))})
    (tmp_path / "w.pth").write_bytes(pickle.dumps(trap()))
    with pytest.raises(lk.InputError, match=r"asks to run \w+\.mkdir"):
        lk.metrics.FeatureNetwork(tmp_path / "w.pth")
    assert not (tmp_path / "ran").exists()


def test_only_the_published_file_gets_the_plain_name(tmp_path, monkeypatch):
    path = tmp_path / "w.safetensors"
    safetensors.numpy.save_file({"fc.weight": np.zeros((1008, 2048), "float16")}, path)
    assert extractors.find(path).name == f"pytorch-fid@{weights.digest(path)[:8]}"
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: str(path))
    with pytest.raises(lk.InputError, match=r"not the published file.*`features='FILE:PROGRAM'`"):
        extractors.find("clean-fid")
    monkeypatch.setattr(weights, "digest", lambda _: fid_inception.WEIGHTS.digest)
    assert {extractors.find(x).name for x in ("clean-fid", f"{path}:clean-fid")} == {"clean-fid"}


@pytest.mark.hub
def test_the_network_gives_each_programs_numbers():
    """The expected values are from each program's own code, with torchvision's weights."""
    levels = np.random.default_rng(0).integers(256, size=(2, 32, 40, 3), dtype=np.uint8)
    model, signed = inception.build(inception.WEIGHTS.read(), True), levels / 127.5 - 1
    for program, expected in [
        (fid_inception.pytorch_fid, [0.6019, 0.0015, 0.0063]),
        (fid_inception.clean_fid, [0.5101, 0.0, 0.0217]),
        (fid_inception.torch_fidelity, [0.5097, 0.0, 0.0637]),
    ]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(inception, "build", lambda *_, **__: model)
            network = program.build({"fc.bias": 0})
        found = network(program.resize(tf.constant(signed, "float32"), [299, 299]))
        np.testing.assert_allclose(found["features"][0, ::700], expected, atol=2e-4)


def test_a_file_of_statistics_stands_for_its_images(tmp_path, monkeypatch, digits, capsys):
    monkeypatch.chdir(tmp_path)
    network, moments = lk.metrics.FeatureNetwork("digits"), []
    for name, some in ("real", digits.images[:300]), ("fake", digits.images[300:600] // 2):
        features = network(Examples.of(some)).features.astype(float)
        moments.append((features.mean(axis=0), np.cov(features, rowvar=False)))
        np.savez(name, mu=moments[-1][0], sigma=moments[-1][1])
        np.save(name, some)
    (a, first), (b, second) = moments
    root = np.sqrt(scipy.linalg.eigvals(first @ second)).real.sum()
    expected = np.sum((a - b) ** 2) + np.trace(first + second) - 2 * root
    for real, fake in ("npz", "npy"), ("npy", "npz"), ("npz", "npz"):
        assert not evaluate.main(
            [f"--real=real.{real}", f"--fake=fake.{fake}", "--features=digits"]
        )
        assert json.loads(capsys.readouterr().out)["fid"] == pytest.approx(expected, rel=1e-4)

    np.savez("small", mu=np.zeros(3), sigma=np.eye(3))
    np.savez("odd", mu=np.zeros(3), sigma=np.eye(4))
    for flags, message in [
        ("--real=real.npz", "Name it as --features"),
        ("--real=real.npz --features=digits --metrics=kid", "fid alone"),
        ("--real=small.npz --features=digits", "must be 3, as in mu; received 128"),
        ("--real=odd.npz --features=digits", "(d,) and (d, d)"),
    ]:
        assert evaluate.main([*flags.split(), "--fake=fake.npy"]) == 2
        assert message in capsys.readouterr().err
    with pytest.raises(lk.InputError, match="holds statistics"):
        lk.datasets.load("real.npz")


def test_fewer_examples_than_features_give_the_same_distance():
    real, fake = np.random.default_rng(0).normal(size=(2, 20, 100)) * [[[1]], [[2]]]
    full = tfgan.classifier_metrics().frechet_classifier_distance_from_activations(real, fake)
    assert tfgan.fid(real, fake) == pytest.approx(float(full), rel=1e-8)


@pytest.mark.parametrize(("has_gpu", "batch", "waits"), [(False, 4, ["fid"]), (True, 30, [])])
def test_a_gpu_gets_large_batches_and_no_score_waits(monkeypatch, has_gpu, batch, waits):
    sizes = []
    mean = lambda x: sizes.append(x.shape[0]) or keras.ops.mean(x, (1, 2))  # noqa: E731
    costly = extractors.Extractor("costly", inception.INPUT, lambda: mean, inception.FLOPS)
    monkeypatch.setattr(extractors, "find", lambda _: costly)
    monkeypatch.setattr("lalpha_keras.devices.has_gpu", lambda: has_gpu)
    board = lk.metrics.Scoreboard(images(30), ["fid"], 30, "costly")
    assert lk.callbacks.Scores(board).defer(tiny_gan(), 30) == waits
    board.network(Examples.of(images(30)))
    assert max(sizes) == batch


def test_decompositions_stay_on_the_cpu(monkeypatch):
    devices = []

    def record(*_):
        devices.append(tf.constant(0).device)
        return 0.0

    stand_in = types.SimpleNamespace(
        frechet_classifier_distance_from_activations=record, trace_sqrt_product=record
    )
    monkeypatch.setattr(tfgan, "classifier_metrics", lambda: stand_in)
    with tf.Graph().as_default(), tf.device("/GPU:0"):
        tfgan.fid(np.eye(3), np.eye(3))
        tfgan.fid_of_statistics(*[lk.metrics.Statistics.of(np.eye(3))] * 2)
    assert devices == ["/device:CPU:0"] * 2
