import gc
import itertools
import os
from unittest import mock

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")  # Processes of tests fill the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Most of the tests' programs run a few times, so that optimising them would not pay.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes "
    "--xla_cpu_opt_preset=FAST_COMPILE --xla_cpu_parallel_codegen_split_count=1",
)
os.environ["KERAS_BACKEND"] = "tensorflow"

import hypothesis
import numpy as np
import pytest
import safetensors.numpy

import lalpha_keras as lk

gc.set_threshold(100_000)  # Graphs are made of many objects, of which few become garbage.
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["LALPHA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def blank_curves():
    """Drawing them takes a tenth of a tiny run. test_curves.py and other processes draw them."""
    with mock.patch("lalpha_keras.runs.curves.save", lambda *given: given[-1].touch()):
        yield


@pytest.fixture(autouse=True)
def private_environment():
    """A run's --threads would otherwise reach the processes that later tests start."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def digits():
    """mnist-5k, shuffled: it is stored in order of label."""
    data = lk.datasets.load("mnist-5k")
    order = np.random.default_rng(0).permutation(5000)
    return lk.datasets.Dataset(data.images[order], data.labels[order])


@pytest.fixture(scope="session")
def mnist_dir(digits, tmp_path_factory):
    """A --data_dir with 120 digits."""
    folder = tmp_path_factory.mktemp("mnist")
    np.savez(folder / "mnist.npz", x_train=digits.images[:120, ..., 0], y_train=digits.labels[:120])
    return folder


@pytest.fixture(scope="session")
def resnet_file(tmp_path_factory):
    """A file with the tensors of timm's ResNet-18, but random, and tiny where none is read."""
    random, tensors = np.random.default_rng(0), {"fc.weight": np.ones(1), "fc.bias": np.ones(1)}
    shapes = {("conv1", "bn1"): (64, 3, 7, 7)}
    for stage, block in itertools.product(range(4), range(2)):
        at, width = f"layer{stage + 1}.{block}.", 64 * 2**stage if stage < 3 else 2
        before = width // 2 if stage and not block else width
        shapes[f"{at}conv1", f"{at}bn1"] = width, before, 3, 3
        shapes[f"{at}conv2", f"{at}bn2"] = width, width, 3, 3
        if before != width:
            shapes[f"{at}downsample.0", f"{at}downsample.1"] = width, before, 1, 1
    for (convolution, norm), shape in shapes.items():
        tensors[f"{convolution}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for part in "weight", "bias", "running_mean", "running_var", "num_batches_tracked":
            tensors[f"{norm}.{part}"] = random.uniform(0.5, 1.5, shape[0])
    path = tmp_path_factory.mktemp("resnet") / "model.safetensors"
    safetensors.numpy.save_file({name: x.astype("float32") for name, x in tensors.items()}, path)
    return path
