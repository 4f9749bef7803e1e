"""Time a training step against the peers', and against the stock layers on other shapes."""

import csv
import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.cases import NETWORKS, TRAINING, Network, Training
from benchmarks.timing import BIN, Table, Workers, against, measure
from lalpha_keras import machine

TRAIN = BIN / "train"
_OWN = "benchmarks.training:residual_networks"
_UNTUNED = [
    ("projected", (48, 48, 1), 8),
    ("projected", (128, 128, 3), 16),
    ("dcgan", (48, 48, 3), 256),
    ("dcgan", (96, 96, 1), 8),
    ("dcgan", (128, 128, 3), 16),
    (_OWN, (32, 32, 3), 32),
]


def run_command(network: str, data: Path, flags: str) -> tuple[list[dict[str, str]], float]:
    """Run `bin/train`, and return its table of epochs and its peak memory in GB."""
    with tempfile.TemporaryDirectory() as out:
        words = [*NETWORKS[network].words(data), *flags.split()]
        _, peak = measure(TRAIN, *words, f"--out_dir={out}")
        rows = list(csv.DictReader(Path(out, "metrics.csv").read_text().splitlines()))
    return rows, peak / 1e9


def training(workers: Workers, data: Path) -> Table:
    """Time a step of `fit` and of `bin/train`. Mixed precision meets the peers of both rows."""
    yield ["Training step", "Plain Keras", "PyTorch", "`torch.compile`", "`fit`", "`bin/train`"]
    for case in TRAINING:
        fastest, is_main = float("inf"), case.usual and not case.gp
        for precision in ["float32", *["mixed_bfloat16"] * (is_main and machine.has_bfloat16())]:
            timed = case._replace(precision=precision)
            entries = {
                ("peer_keras.training", timed): NETWORKS[case.network].update == "simultaneous",
                ("peer_torch.training", timed): True,
                ("peer_torch.training", timed, True): is_main,  # It has no second derivatives.
                ("product.training", timed): True,
            }
            racing = [entry for entry, applies in entries.items() if applies]
            *peers, fit = (1000 * x / case.steps for x in workers.race(racing, rounds=5))
            fastest, times = min(fastest, *peers), (f"{x:.{int(x < 10)}f} ms" for x in peers)
            cells = [next(times) if applies else "" for applies in list(entries.values())[:-1]]
            command = against(fastest, _command_step(timed, data), "ms") if case.usual else ""
            title = f"{case.network}, batch {case.batch}{', penalty' * case.gp}"
            title = title if precision == "float32" else "The same in mixed precision"
            yield [title, *cells, against(fastest, fit, "ms"), command]


def _command_step(case: Training, data: Path) -> float:
    steps = 2 * case.steps
    flags = f"--gp={case.gp} --precision={case.precision} --steps_per_epoch={steps}"
    flags = " ".join([flags, "--n_epochs=4 --eval_every=4", *NETWORKS[case.network].quick_scores()])
    rows = run_command(case.network, data, flags)[0][1:]
    return statistics.median(1000 * float(row["train_seconds"]) / steps for row in rows)


def shapes(workers: Workers, data: Path) -> Table:
    """Time `fit` with and without the fast kernels, on shapes that they were not tuned for."""
    yield ["Networks", "`fast_kernels=False`", "`fit`"]
    for name, shape, batch in _UNTUNED:
        case = Training(name, batch, False, max(2, 64 // batch))
        entries = [
            ("product.training", case, Network(name, shape, "simultaneous", "", options=options))
            for options in [(("fast_kernels", False),), ()]
        ]
        stock, fit = (1000 * x / case.steps for x in workers.race(entries, rounds=3))
        title = f"{'residual' if name == _OWN else name} {'×'.join(map(str, shape))}, batch {batch}"
        yield [title, f"{stock:.0f} ms", against(stock, fit, "ms")]


def residual_networks(shape: tuple[int, ...], classes: int) -> tuple[Any, Any]:
    """Return networks such as a user might bring: functional, with residual blocks."""
    import keras
    from keras import layers

    def block(x: Any) -> Any:
        inner = layers.Conv2D(48, 3, padding="same", activation="swish")(x)
        return x + layers.Conv2D(48, 3, padding="same")(layers.LayerNormalization()(inner))

    z, images = keras.Input((50,)), keras.Input(shape)
    grid = shape[0] // 4, shape[1] // 4, 48
    x, y = layers.Reshape(grid)(layers.Dense(grid[0] * grid[1] * 48)(z)), layers.Dense(48)(images)
    for _ in range(2):
        x, y = layers.UpSampling2D()(block(x)), block(layers.AveragePooling2D(2)(y))
    drawn = layers.Conv2D(shape[2], 3, padding="same", activation="tanh")(x)
    return keras.Model(z, drawn), keras.Model(images, layers.Dense(1)(layers.Flatten()(y)))
