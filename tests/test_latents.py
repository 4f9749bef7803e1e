"""Truncation, given latents, animations, and finding the latents of images."""

import csv
import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import ROOT
from keras import layers
from PIL import Image, ImageSequence

import lalpha_keras as lk
from lalpha_keras import pictures
from lalpha_keras.architectures import conditioning
from lalpha_keras.cli import export, project, sample
from lalpha_keras.sampling import randomness
from lalpha_keras.sampling.sampler import Sampler

OLD = ROOT / "tests" / "data" / "format_1"
SHAPE, CLASSES = (6, 10, 4), ["=cat", "dog", "owl"]


def generator(shape, classes=0, end="tanh", seed=0):
    keras.utils.set_random_seed(seed)
    stack = [layers.Dense(24, "tanh"), layers.Dense(int(np.prod(shape)), end)]
    return conditioning.generator(4, [*stack, layers.Reshape(shape)], classes)


@pytest.fixture(scope="module")
def identity():
    """A sampler whose samples are its latents."""
    return Sampler(keras.Sequential([keras.Input((3,)), layers.Identity()]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A conditional run on RGBA images that are not square, which kept its first epoch."""
    folder = lk.runs.RunFolder(tmp_path_factory.mktemp("latents") / "run")
    shutil.copytree(OLD / "images_run", folder.path)
    summary = folder.read_summary() | {"best_epoch": 2}
    summary["data"] |= {"shape": [9, *SHAPE], "classes": dict.fromkeys(CLASSES, 3)}
    folder.summary.write_text(json.dumps(summary))
    generator(SHAPE, 3).save(folder.generator)
    folder.kept.mkdir()
    generator(SHAPE, 3, seed=1).save(folder.kept_generator(1))
    return folder


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(run, *words):
    assert sample.main([f"--run={run.path}", "--out=drawn.npy", *words]) == 0
    return np.load("drawn.npy")


def test_classes_are_those_of_the_cpus_categorical_sampler_on_any_device():
    random = np.random.default_rng(0)
    for seed in range(20):
        odds = np.r_[random.integers(4, size=seed + 1), 1.0]
        key = randomness.key(seed, randomness.Stream.CLASSES, 7)
        with tf.device("CPU"):
            expected = tf.random.stateless_categorical(tf.math.log(odds)[None], 500, key)[0]
        assert np.array_equal(randomness.classes(500, tf.constant(odds), seed, 7), expected)
    # XLA has a categorical sampler of its own, as a GPU has.
    compiled = tf.function(randomness.classes, jit_compile=True)(500, tf.constant(odds), seed, 7)
    assert np.array_equal(compiled, expected)


def test_truncation_scales_the_latents_and_given_ones_replace_them(identity):
    z = identity.latents(1500, seed=4)
    assert np.array_equal(identity.sample(1500, 4), z)
    assert np.array_equal(identity.sample(1500, 4, truncation=0.5), z / 2)
    assert np.array_equal(identity.sample(1500, latents=z[::-1], truncation=2), 2 * z[::-1])
    for bad in {"truncation": np.nan}, {"latents": z[:, :2]}, {"latents": [[0, 1, 1e39]]}:
        with pytest.raises(lk.InputError, match="must be"):
            identity.sample(1, **bad)


def test_paths_between_given_latents_keep_to_their_sphere(identity):
    ends = np.array([[1, 0, 0], [0.8, 0.6, 0], [0.8, 0.6, 0], [-0.8, -0.6, 0], [0, 0, 0]])
    chunks = identity.interpolations(4, 5, latents=ends)
    paths = np.concatenate([x.samples for x in chunks]).reshape(4, 5, 3)
    np.testing.assert_allclose([paths[:, 0], paths[:, -1]], [ends[:-1], ends[1:]], atol=1e-6)
    angles = np.linspace(0, np.arccos(0.8), 5)
    np.testing.assert_allclose(paths[0, :, :2].T, [np.cos(angles), np.sin(angles)], atol=1e-6)
    np.testing.assert_allclose(paths[1], [ends[1]] * 5, atol=1e-4)
    assert np.abs(paths).max() <= 1


@pytest.mark.parametrize(("shape", "end"), [((5, 7), "sigmoid"), ((4, 4, 3), "tanh")])
def test_a_generators_own_samples_are_found_again(shape, end):
    sampler = Sampler(generator(shape, end=end))
    found = sampler.project(images := sampler.sample(70, seed=9), steps=200)
    assert np.median(np.abs(found.latents - sampler.latents(70, seed=9))) < 0.05
    differences = found.reconstructions.reshape(70, -1) - images.reshape(70, -1).astype(float)
    np.testing.assert_allclose(found.errors, np.sqrt(np.mean(differences**2, 1)), atol=1e-3)
    assert found.errors.max() < 1
    with pytest.raises(lk.InputError, match="uint8"):
        sampler.project(images / 255)


def test_projected_files_come_back_from_sample(run, tmp_path, capsys):
    images = run.sampler().sample(4, seed=8, labels=[1, 2, 0, 2])
    # The first is filed under a class that is not its own, and the second under an unknown one.
    for name, image in zip(["set/owl/a", "set/unknown/b", "c", "d"], images, strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"{name}.png")
    words = [f"--run={run.path}", "--images=set", "--images=c.png", "--images=d.png", "--n=3"]
    for steps in 1, 200:  # The second replaces the first.
        assert project.main([*words, f"--steps={steps}", "--out=found"]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["median_error"] < 1
    rows = list(csv.DictReader((tmp_path / "found/errors.csv").read_text().splitlines()))
    assert [(x["source"], x["class"]) for x in rows] == [
        *(("set", "owl"), ("set", "owl"), ("c.png", "'=cat"))
    ]
    assert float(rows[0]["error"]) > 3 > float(rows[1]["error"])
    again = drawn(run, "--latents=found/latents.npy")
    np.testing.assert_allclose(again[1:], images[1:3], atol=3)
    morph = drawn(run, "--latents=found/latents.npy", "--interpolate=3")
    np.testing.assert_allclose(morph[[0, 3, 5]], again, atol=1)
    first = np.asarray(Image.open("found/reconstructions.png"))[2:8, 2:22]
    assert np.array_equal(first, np.hstack([images[0], again[0]]))


def test_a_gif_shows_the_paths_there_and_back(tmp_path):
    words = [f"--run={OLD / 'images_run'}", "--n=4", "--interpolate=3", "--truncation=9"]
    assert sample.main([*words, "--out=a.gif"]) == sample.main([*words, "--out=a.npy"]) == 0
    paths = np.load("a.npy")
    with Image.open("a.gif") as gif:
        frames = [np.asarray(x.convert("L")) for x in ImageSequence.Iterator(gif)]
        assert gif.info["loop"] == 0
    assert np.array_equal(frames, [pictures.grid(paths[x::3]) for x in (0, 1, 2, 1)])


def test_a_gif_shows_transparency_as_a_checkerboard():
    clear, red = (Image.new("RGBA", (8, 8), (255, 0, 0, alpha)) for alpha in (0, 255))
    pictures.save_animation([red, clear], "a.gif", 50)
    with Image.open("a.gif") as gif:
        gif.seek(1)
        assert np.array_equal(gif.convert("RGB"), pictures.on_checkerboard(clear))


def test_a_large_gif_keeps_its_colours():
    rows, columns = np.indices((150, 200))
    ramp = np.dstack([rows, columns, 255 - rows]).astype("uint8")
    pictures.save_animation([Image.fromarray(ramp)], "a.gif", 50)
    with Image.open("a.gif") as gif:
        assert np.abs(np.asarray(gif.convert("RGB"), float) - ramp).mean() < 4


def test_epoch_names_a_kept_generator(run):
    kept = Sampler(generator(SHAPE, 3, seed=1))
    assert np.array_equal(drawn(run, "--epoch=1", "--n=3"), kept.sample(3))
    assert export.main([f"--run={run.path}", "--epoch=1", "--out=model"]) == 0
    assert np.array_equal(tf.saved_model.load("model").sample(3, 0), kept.sample(3))


@pytest.mark.parametrize(
    ("command", "words", "named"),
    [
        (sample, "--out=a.gif", "--interpolate"),
        (sample, "--truncation=-1", "--truncation"),
        (sample, "--epoch=7", "--epoch"),
        (sample, "--latents=absent.npy", "--latents"),
        (sample, "--latents=z.npy --n=3", "at least 3 latents"),
        (sample, "--latents=z.npy --out=z.npy", "--out"),
        (sample, "--latents=wide.npy", "wide.npy: The shape"),
        (sample, "--latents=nan.npy", "nan.npy"),
        (sample, "--latents=objects.npy", "objects.npy"),
        (sample, "--latents=mislabelled.npy", "mislabelled.labels.npy"),
        (project, "--images=absent", "--images"),
        (project, "--images=z.npy", "Images are needed"),
        (project, "--images=z.npy --out=a.png", "--out"),
        (project, "--images=z.npy --out=.", "--out"),
        (project, "--images=z.npy --classes=eel", "--classes"),
        (project, f"--images=z.npy --run={OLD / 'points_run'}", "points"),
    ],
)
def test_bad_input_is_refused_by_name(run, tmp_path, capsys, command, words, named):
    z = np.arange(8.0).reshape(2, 4)
    arrays = {"z": z, "wide": z.T, "nan": z * np.nan, "objects": z.astype(object), "mislabelled": z}
    for name, array in (arrays | {"mislabelled.labels": [0, 3]}).items():
        np.save(f"{name}.npy", array)
    before = sorted(tmp_path.iterdir())
    assert command.main([f"--run={run.path}", *words.split()]) == 2
    assert named in capsys.readouterr().err.splitlines()[-1]
    assert sorted(tmp_path.iterdir()) == before
