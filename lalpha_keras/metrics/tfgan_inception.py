"""TF-GAN's own Inception network, on which published FIDs are taken."""

import functools
import tarfile
import urllib.request
from pathlib import Path

import tensorflow as tf

from lalpha_keras import files
from lalpha_keras.errors import InputError
from lalpha_keras.metrics.extractors import Extractor
from lalpha_keras.pretrained import inception

# TF-GAN's `INCEPTION_TFHUB`, with the query by which `tensorflow_hub` asks for an archive.
ADDRESS = "https://tfhub.dev/tensorflow/tfgan/eval/inception/1?tf-hub-format=compressed"


def extractor() -> Extractor:
    """Return the network, after downloading it if need be."""
    load = functools.partial(tf.saved_model.load, str(_download()))
    return Extractor("tfgan", inception.INPUT, load, inception.FLOPS)


def _download() -> Path:
    folder = files.cache_folder("networks") / "tfgan_inception_1"
    with files.locked(folder):
        if folder.is_dir():
            return folder
        try:
            with (
                files.replacing(folder) as draft,
                urllib.request.urlopen(ADDRESS, timeout=60) as response,
                tarfile.open(fileobj=response, mode="r|*") as archive,
            ):
                archive.extractall(draft, filter="data")
        except (OSError, tarfile.TarError) as error:
            raise InputError(
                f"Could not download {ADDRESS}: {error}\nUnpack that archive into {folder}, "
                "or use `features='inception'`."
            ) from error
    return folder
