"""Time each score through `lk.metrics.evaluate`, and Inception against Keras's own."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.product import noise
from benchmarks.timing import Table, Workers, against

_INCEPTION_IMAGES, _DIGITS = 400, 10_000


def scores(workers: Workers, data: Path) -> Table:
    """Time scores on 10,000 digits a side, once the real features are cached."""
    yield ["Score", "Plain Keras", "Ours"]
    entries = [("scores.keras_inception",), ("scores.inception",)]
    peer, ours = (1000 * x / _INCEPTION_IMAGES for x in workers.race(entries, rounds=1))
    yield ["Inception's features, an image", f"{peer:.0f} ms", against(peer, ours, "ms")]
    for number, names in enumerate(["fid", "kid", "precision,recall", "memorisation"]):
        (ours,) = workers.race([("scores.digits", names)], rounds=1, warm=not number)
        yield [f"`{names}` of {_DIGITS:,} digits", "", f"{ours:.1f} s"]


def keras_inception() -> Callable[[], object]:
    """Return `predict` of `keras.applications.InceptionV3`, with oneDNN on."""
    import lalpha_keras  # noqa: F401

    # isort: split
    import keras

    model = keras.applications.InceptionV3(include_top=False, weights=None, pooling="avg")
    images = noise(_INCEPTION_IMAGES, 299, 299, 3) / np.float32(255)
    return lambda: model.predict(images, verbose=0)


def inception() -> Callable[[], object]:
    """Return a score that runs Inception over the images once."""
    import lalpha_keras as lk

    return lambda: lk.metrics.inception_score(noise(_INCEPTION_IMAGES, 32, 32, 3))


def digits(names: str) -> Callable[[], object]:
    """Return these scores on the `digits` network."""
    import lalpha_keras as lk

    real, fake = noise(2, _DIGITS, 28, 28, 1)
    return lambda: lk.metrics.evaluate(real, fake, names.split(","), "digits")
