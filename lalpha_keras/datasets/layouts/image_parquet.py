"""Hugging Face's Parquet files of images: a column of encoded files, and others that label them."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lalpha_keras.datasets import cache, splits, wording
from lalpha_keras.datasets.images.spool import File
from lalpha_keras.datasets.layouts import sheets
from lalpha_keras.datasets.layouts.listing import Listing
from lalpha_keras.datasets.tables import parquet
from lalpha_keras.errors import InputError

_BATCH_ROWS = 64
_IMAGE_NAMES = "image", "img", "image_bytes", "jpg", "png"


class Shards(Listing):
    """Rows as files, with a table of their other columns, so that they have a folder's layout."""

    def __init__(self, path: Path, shards: Sequence[Path], column: str | None) -> None:
        super().__init__(path)
        self.stamp = cache.stamp(shards)
        self._splits = parquet.shard_splits(path, shards)
        self._column, self._rows = column, list[list[str]]()

    def files(self, stack: contextlib.ExitStack, scratch: Path) -> Iterator[File]:
        """Return the files; see `Listing.files`."""
        for shard, split in self._splits.items():
            with parquet.opened(shard) as file:
                yield from self._read(shard, split, file)

    def documents(self) -> Iterator[tuple[str, sheets.Rows]]:
        """Yield the table of the other columns."""
        yield self.path.name, iter(self._rows)

    def _read(self, shard: Path, split: str, file: pq.ParquetFile) -> Iterator[File]:
        schema = file.schema_arrow
        image, classes = self._image_column(shard, schema), _class_names(schema)
        plain = [x.name for x in schema if _is_plain(x.type)]
        has_splits = any(map(splits.role, self._splits.values()))
        header = ["file", *plain, *["shard's split"] * has_splits]
        self._rows = self._rows or [header]
        if self._rows[0] != header:
            raise InputError(f"{shard} has other columns than the Parquet files beside it.")
        for batch in file.iter_batches(_BATCH_ROWS, columns=[image, *plain], use_threads=False):
            for row in batch.to_pylist():
                self.names.append(name := f"row {len(self.names):08}")
                cells = (_cell(row[x], classes.get(x)) for x in plain)
                self._rows.append([name, *cells, *[split] * has_splits])
                data = row[image]["bytes"] if isinstance(row[image], dict) else row[image]
                yield (len(data), data.__bytes__) if data else (0, _absent)

    def _image_column(self, shard: Path, schema: pa.Schema) -> str:
        found = _image_columns(schema)
        if len(found) == 1 and not self._column:
            return found[0]
        wanted = [self._column] if self._column else _IMAGE_NAMES
        if chosen := next((name for name in wanted if name in found), None):
            return chosen
        raise InputError(
            f"{shard} has images in the columns {wording.some(found, 6)}. Name one with `array`."
        )


def has_images(path: Path) -> bool:
    """Say whether a Parquet file has a column of images."""
    with parquet.opened(path) as file:
        return bool(_image_columns(file.schema_arrow))


def _image_columns(schema: pa.Schema) -> list[str]:
    """Return the columns of files, less those that the schema says are sounds or the like."""
    kinds = {name: x.get("_type") for name, x in _features(schema).items()}

    def holds_files(field: pa.Field) -> bool:
        if pa.types.is_struct(field.type):
            is_image = kinds.get(field.name, "Image") == "Image"
            return is_image and field.type.get_field_index("bytes") >= 0
        return field.type in (pa.binary(), pa.large_binary()) and field.name in _IMAGE_NAMES

    return [field.name for field in schema if holds_files(field)]


def _features(schema: pa.Schema) -> dict[str, dict[str, Any]]:
    stated = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    features = stated.get("info", {}).get("features") or {}
    return {name: feature for name, feature in features.items() if isinstance(feature, dict)}


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    features = _features(schema).items()
    return {name: dict(enumerate(x["names"])) for name, x in features if x.get("names")}


def _cell(value: Any, classes: dict[int, str] | None) -> str:
    """Return a value as text. A class with no name, such as -1 in a test split, is missing."""
    return sheets.cell(classes.get(value) if classes and isinstance(value, int) else value)


def _is_plain(kind: pa.DataType) -> bool:
    is_bytes = kind in (pa.binary(), pa.large_binary())
    return not (kind.num_fields or is_bytes or pa.types.is_temporal(kind))


def _absent() -> bytes:
    raise ValueError("it holds no image, or only the path of one")
