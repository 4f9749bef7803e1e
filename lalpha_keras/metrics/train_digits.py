"""Train the `digits` feature network, whose weights ship beside this file.

    python -m lalpha_keras.metrics.train_digits mnist.npz digits.keras

Scores compare only under equal weights, so the shipped file is never replaced: a
retrained network needs a new name. The test set chooses nothing; it is scored once.
"""

import sys

import keras
import numpy as np
import tensorflow as tf
from keras import layers

EPOCHS, BATCH = 30, 128


def classifier() -> keras.Model:
    """Return a classifier of 32x32x1 images in [-1, 1], with a layer called "features"."""
    stack = [keras.Input((32, 32, 1))]
    for width, size, stride in (24, 5, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1):
        stack += [
            layers.Conv2D(width, size, stride, use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
        ]
    head = [layers.Dense(128, "relu", name="features"), layers.Dropout(0.3), layers.Dense(10)]
    return keras.Sequential([*stack, layers.Flatten(), *head], name="digits")


def padded(digits: np.ndarray) -> np.ndarray:
    """Return uint8 28x28 digits as the classifier takes them."""
    return np.pad(digits, [(0, 0), (2, 2), (2, 2)])[..., None].astype("float32") / 127.5 - 1


def main(mnist_path: str, out_path: str) -> None:
    """Train on MNIST's training set, print the test accuracy and save the network."""
    keras.utils.set_random_seed(0)
    mnist = np.load(mnist_path)
    jitter = keras.Sequential(
        [layers.RandomRotation(0.03), layers.RandomZoom(0.1), layers.RandomTranslation(0.06, 0.06)]
    )
    examples = tf.data.Dataset.from_tensor_slices((padded(mnist["x_train"]), mnist["y_train"]))
    batches = examples.shuffle(len(examples)).batch(BATCH)
    batches = batches.map(lambda x, y: (jitter(x, training=True), y)).prefetch(2)

    model = classifier()
    rate = keras.optimizers.schedules.CosineDecay(3e-3, EPOCHS * len(batches))
    model.compile(
        keras.optimizers.AdamW(rate, weight_decay=0.05),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    model.fit(batches, epochs=EPOCHS, shuffle=False, verbose=2)
    _, accuracy = model.evaluate(padded(mnist["x_test"]), mnist["y_test"], verbose=0)
    print(f"Test accuracy: {accuracy:.2%}")

    without_optimizer = classifier()
    without_optimizer.set_weights(model.get_weights())
    without_optimizer.save(out_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
