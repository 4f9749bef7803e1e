"""One run on several devices, and in two real processes on loopback."""

import json
import os
import socket
import subprocess
import sys
import time

import keras
import numpy as np
import pytest
from helpers import ROOT, WITHOUT_GC, python

REPLICAS = """
import lalpha_keras as lk, keras, numpy as np, tensorflow as tf
from helpers import images, pair, state, tiny_gan
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
one, two = tf.distribute.get_strategy(), tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

def trained(strategy, count, more, **options):
    with strategy.scope():
        networks = lk.networks.build("small", (4, 4, 1), 3, seed=0, width=2, classes=2)
        dense = next(x for x in networks[1].layers if isinstance(x, keras.Sequential)).layers[-1]
        dense.kernel.regularizer = keras.regularizers.L2(0.1)
        sgd = {name: keras.optimizers.SGD(0.5) for name in ("d_optimizer", "g_optimizer")}
        gan = tiny_gan(networks, {"gp_coef": 1, "update": "alternating"} | more, **sgd, **options)
    logs = gan.fit(images(count), np.arange(count) % 2, batch_size=5, verbose=0).history
    return np.concatenate([state(gan), *logs.values()])

# Batches of 5 and 1 split unevenly, and this objective is no mean over samples.
options = {"g_loss": lk.losses.RenyiGenerator(3), "l1": True}
everything = {"average": 0.9, "augment": "color,cutout", "spectral_norm": True, "gp_every": 2}
everything |= {"penalties": [lk.penalties.Interpolates(1)], "d_steps": 2}
for count, more in (6, {}), (20, everything):
    results = (trained(strategy, count, more, **options) for strategy in (one, two))
    np.testing.assert_allclose(*results, atol=2e-6)

seen = []
@keras.saving.register_keras_serializable()
class Spy(keras.Layer):
    def call(self, x, training=False):
        if training:
            tf.numpy_function(seen.append, [x], [])
        return x

with two.scope():
    generator, discriminator = pair()
    masks = [keras.layers.Rescaling(0, 1), keras.layers.Dropout(0.5), Spy()]
    spies = [keras.Input((3,)), Spy(), keras.layers.Dense(64), *masks, keras.layers.Dense(3)]
    networks = keras.Sequential([*spies, generator]), discriminator
    gan = tiny_gan(networks, {"fast_kernels": True}, g_optimizer=lk.Muon())
gan.fit(images(8), batch_size=8, verbose=0)
assert len(seen) == len({x.tobytes() for x in seen}) == 4, "latents and masks differ by replica"
for variable in *gan.variables, *gan.optimizer.variables:
    np.testing.assert_equal(*(x.numpy() for x in two.experimental_local_results(variable.value)))
gan.save("gan.keras")
gan.export("model")
assert np.array_equal(state(keras.saving.load_model("gan.keras")), state(gan))
model = tf.saved_model.load("model")
assert np.array_equal(model.sample(3, 0), gan.sample(3, 0))
"""
OWN_SCOPE = """
import lalpha_keras as lk, keras, numpy as np, tensorflow as tf
from helpers import images, pair, state, tiny_gan
with tf.distribute.MultiWorkerMirroredStrategy().scope():
    gan = tiny_gan(pair(), {"seed": None, "gp_coef": 1, "average": 0.9})
callbacks = [keras.callbacks.ModelCheckpoint("gan.keras"), lk.callbacks.Samples("samples")]
if gan.workers.is_chief:
    stop = lambda epoch, logs: setattr(gan, "stop_training", epoch == 1)
    callbacks.append(keras.callbacks.LambdaCallback(on_epoch_end=stop))
data = tf.data.Dataset.from_tensor_slices((images(8), np.zeros(8))).batch(4)
history = gan.fit(data, epochs=5, callbacks=callbacks, verbose=0).history
print(gan.seed, history, state(gan).tolist())
"""
ENVIRONMENT = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"}


def two_workers(folder, code, *words):
    """Start the code twice, each in a directory of its own."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{x.getsockname()[1]}" for x in (a, b)]}
    for index in range(2):
        (folder / str(index)).mkdir(exist_ok=True)
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        yield subprocess.Popen(
            [sys.executable, "-c", WITHOUT_GC + code, *words],
            cwd=folder / str(index),
            env=ENVIRONMENT | {"TF_CONFIG": config, "no_grpc_proxy": "127.0.0.1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


def finish(processes, status=0):
    try:
        results = [process.communicate(timeout=200) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [x.returncode for x in processes] == [status] * 2, [x[1][-2000:] for x in results]
    return [out for out, _ in results]


def test_two_replicas_make_one_devices_update(tmp_path):
    python(REPLICAS, cwd=tmp_path, env=ENVIRONMENT)


def test_two_processes_in_a_users_scope_end_equal_and_only_the_chief_writes(tmp_path):
    chief, other = finish(list(two_workers(tmp_path, OWN_SCOPE)))
    assert chief == other and not list((tmp_path / "1").iterdir())
    assert keras.saving.load_model(tmp_path / "0/gan.keras").steps.numpy() == 4


def test_the_command_stops_and_resumes_on_two_workers_from_the_chiefs_folder(tmp_path):
    flags = "--dataset=ring --steps_per_epoch=3 --eval_every=99 --metrics=modes --out_dir=run"
    flags += " --width=16 --nofast_kernels"
    code = "import sys; from lalpha_keras.cli import train; sys.exit(train.main())"
    words = [*flags.split(), "--strategy=multi_worker"]
    processes = list(two_workers(tmp_path, code, *words, "--n_epochs=999"))
    while not (tmp_path / "0/run/metrics.csv").exists() and processes[0].poll() is None:
        time.sleep(0.01)
    processes[1].terminate()
    epochs = json.loads(finish(processes, 143)[0])["epochs"] + 2
    chief, other = finish(list(two_workers(tmp_path, code, *words, f"--n_epochs={epochs}")))
    assert json.loads(chief)["status"] == "finished" and other == ""
    assert not list((tmp_path / "1").iterdir())

    python(code, *flags.split(), f"--n_epochs={epochs}", "--strategy=mirrored", cwd=tmp_path)
    two, one = (
        np.genfromtxt(tmp_path / run / "metrics.csv", delimiter=",", skip_header=1)[:, :3]
        for run in ("0/run", "run")
    )
    assert two == pytest.approx(one, rel=1e-3)
