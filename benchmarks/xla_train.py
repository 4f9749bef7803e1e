"""Train with the programs that `xla_export` wrote, and print each epoch's losses and `paper_fid`.

python -m benchmarks.xla_train step.npz --seed=500 --best=weights.npz > curve.csv

It needs only JAX and NumPy, so it cannot import the package's own score.
"""

import argparse
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.extend
import numpy as np
from jaxlib import xla_client

_SCORED = 10_000


def loaded(file: Any, name: str) -> Callable[[np.ndarray, list[Any]], list[Any]]:
    """Return a program as a function of its input and the state."""
    devices, again = xla_client.DeviceList(tuple(jax.devices()[:1])), file[f"{name}_again"]
    program = jax.extend.backend.get_backend().compile_and_load(
        file[name].item().decode(), devices, xla_client.CompileOptions()
    )
    return lambda x, state: program.execute(
        [jax.device_put(x), *state, *(state[place].copy() for place in again)]
    )


def first_state(file: Any, seed: int) -> list[np.ndarray]:
    """Return the exported state. For another seed, draw its kernels and dropout's seeds anew."""
    state = [file[name] for name in file.files if name.startswith("arr_")]
    random = np.random.default_rng(seed)

    def anew(x: np.ndarray) -> np.ndarray:
        if x.ndim > 1 and x.any():  # Adam's moments are zeros.
            return random.normal(0, 0.01, x.shape).astype(x.dtype)
        return np.array([random.integers(2**31), 0], x.dtype) if x.shape == (2,) else x

    return state if seed == state[0] else [np.array(seed, "int64"), *map(anew, state[1:])]


def paper_fid(real: np.ndarray) -> Callable[[np.ndarray], float]:
    """Return the score against these rows of pixels in [0, 1]."""
    values, vectors = np.linalg.eigh(np.cov(real.T))
    mean, root = real.mean(axis=0), vectors * np.sqrt(values.clip(0))

    def score(fake: np.ndarray) -> float:
        covariance = np.cov(fake.T)
        overlap = np.sqrt(np.linalg.eigvalsh(root.T @ covariance @ root).clip(0)).sum()
        spread = values.sum() + np.trace(covariance) - 2 * overlap
        return float(np.linalg.norm(fake.mean(axis=0) - mean) + spread)

    return score


def main() -> None:
    """Train."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--seed", type=int, default=123)
    parser.add_argument("--epochs", type=int, default=250)
    parser.add_argument("--best", help="an .npz for the best generator's weights")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)  # For the counts of steps.
    file = np.load(options.file)
    train, generate, images = loaded(file, "train"), loaded(file, "generate"), file["images"]
    state = jax.device_put(first_state(file, options.seed))
    score = paper_fid(np.random.default_rng(0).permutation(images)[:_SCORED].reshape(-1, 784) / 255)
    shape = _SCORED // file["latents_shape"][0], *file["latents_shape"]
    latents, best = np.random.default_rng(1).standard_normal(shape, "float32"), math.inf

    print("epoch,d_loss,g_loss,paper_fid")
    for epoch in range(options.epochs):
        random, losses = np.random.default_rng([options.seed, int(file["order_stream"]), epoch]), []
        for batches in random.permutation(images).reshape(-1, *file["batches_shape"]):
            pair, *state = train(batches, state)[: 1 + len(state)]
            losses.append(pair)
        fake = np.concatenate([generate(z, state)[0] for z in latents], dtype=float)
        found = score(fake.reshape(_SCORED, -1) / 2 + 0.5)
        print(epoch + 1, *np.mean(losses, axis=0), found, sep=",", flush=True)
        if found < best and options.best:
            np.savez(options.best, *(state[place] for place in file["generator"]))
        best = min(best, found)


if __name__ == "__main__":
    main()
