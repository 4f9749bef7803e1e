"""DICOM, as a viewer shows it: rescaled, through its window, and with MONOCHROME1 inverted."""

import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from lalpha_keras.datasets.options import MOST_FILE_BYTES
from lalpha_keras.datasets.readers.reader import Frame, Reader, Request, refuse_bomb
from lalpha_keras.pixels import UNIT, to_bytes

if TYPE_CHECKING:
    from pydicom import Dataset

_PIXELS = "PixelData", "FloatPixelData", "DoubleFloatPixelData"
_HELD_BYTES = 2**22  # Frames of more in all are read one at a time.
WINDOWED = "Took black and white from the DICOM window of {}. `value_range` sets other levels."


def _frames(file: BinaryIO, request: Request) -> Iterator[Frame]:
    import pydicom

    _refuse_deflated_bomb(file)
    header = pydicom.dcmread(file, defer_size=_HELD_BYTES, force=True)
    if not any(name in header for name in _PIXELS):
        kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
        if not kind or "Image Storage" in kind.name:
            raise ValueError("it is cut short, or its pixels were removed")
        return
    refuse_bomb(header.Rows * header.Columns)
    for index, values in enumerate(_stored(file, header)):
        if header.PhotometricInterpretation == "PALETTE COLOR":
            colours = pydicom.pixels.apply_color_lut(values, header)
            yield Frame((colours >> (8 if colours.max() > 255 else 0)).astype(np.uint8))
        elif values.ndim == 3:
            yield Frame(values, is_lossy=header.PhotometricInterpretation != "RGB")
        else:
            yield _gray(values[..., None], header, index, request)


def _refuse_deflated_bomb(file: BinaryIO) -> None:
    """Measure a deflated data set piece by piece, since pydicom inflates it whole."""
    from pydicom import filereader, uid

    filereader.read_preamble(file, force=True)
    meta = filereader.read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, length = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (piece := file.read(2**14)):
            if (length := length + len(inflater.decompress(piece))) > MOST_FILE_BYTES:
                raise ValueError("it inflates to more than the limit of 1 GiB")
    file.seek(0)


def _stored(file: BinaryIO, header: Dataset) -> Iterator[np.ndarray]:
    """Return the frames' stored values, without their unused bits, and YBR as RGB."""
    from pydicom import pixels, uid

    is_streamed = "TransferSyntaxUID" in header.file_meta and header.get("NumberOfFrames", 1) != 1
    if "TransferSyntaxUID" not in header.file_meta:
        syntaxes = uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian
        header.file_meta.TransferSyntaxUID = syntaxes[bool(header.original_encoding[0])]
    syntax, plugin = header.file_meta.TransferSyntaxUID, ""
    if syntax.is_compressed:
        from lalpha_keras.datasets.readers import dicom_codecs

        plugin = dicom_codecs.plugin_for(header)
    source = file if is_streamed and not syntax.is_deflated else header
    return pixels.iter_pixels(source, decoding_plugin=plugin)


def _gray(values: np.ndarray, header: Dataset, index: int, request: Request) -> Frame:
    modality = _group(header, index, "PixelValueTransformationSequence")
    slope, intercept = modality.get("RescaleSlope") or 1, modality.get("RescaleIntercept") or 0
    is_measured = True
    if tables := modality.get("ModalityLUTSequence"):
        values = _looked_up(values, tables[0])
    elif (slope, intercept) != (1, 0):
        values = values * np.float32(slope) + np.float32(intercept)
    else:
        is_measured = values.dtype.kind == "f" or bool(values.min() < 0)
    changes: tuple[str, ...] = ()
    if not request.has_range or values.dtype == np.uint8:
        shown = _windowed(values, _group(header, index, "FrameVOILUTSequence"))
        if shown is not None:
            values, changes = to_bytes(shown, UNIT), (WINDOWED,)
    if values.dtype != np.uint8 and (padding := header.get("PixelPaddingValue")) is not None:
        # CT fills the corners with a value far below air's, which would decide black.
        outside = values == padding * np.float32(slope) + np.float32(intercept)
        if padding < 0 and not outside.all():
            values = np.where(outside, values[~outside].min(), values)
    is_inverted = (
        header.PhotometricInterpretation == "MONOCHROME1"
        or header.get("PresentationLUTShape") == "INVERSE"
    )
    return Frame(values, changes, is_inverted=is_inverted, is_measured=is_measured)


def _group(header: Dataset, index: int, name: str) -> Dataset:
    """Return where a frame's attributes are: an enhanced file has them for each frame, or all."""
    for groups, at in ("PerFrame", index), ("Shared", 0):
        items = header.get(f"{groups}FunctionalGroupsSequence") or ()
        if at < len(items) and (found := items[at].get(name)):
            return found[0]
    return header


def _windowed(values: np.ndarray, source: Dataset) -> np.ndarray | None:
    """Return values with 0 as black and 1 as white, by PS3.3 C.11.2; or None without a window."""
    if tables := source.get("VOILUTSequence"):
        return _looked_up(values, tables[0]) / np.float32(2 ** tables[0].LUTDescriptor[2] - 1)
    centre, width = _first(source.get("WindowCenter")), _first(source.get("WindowWidth"))
    if centre is None or width is None or width <= 0:
        return None
    function = source.get("VOILUTFunction")
    if function not in ("SIGMOID", "LINEAR_EXACT") and width > 1:
        centre, width = centre - 0.5, width - 1
    offsets = (values - np.float32(centre)) / np.float32(width)
    return 0.5 + (np.tanh(2 * offsets) / 2 if function == "SIGMOID" else offsets)


def _first(numbers: Any) -> float | None:
    """Return an attribute's number. Of several windows, the first is the default."""
    return None if numbers in (None, "") else float(np.ravel(numbers)[0])


def _looked_up(values: np.ndarray, table: Dataset) -> np.ndarray:
    entries, first = table.LUTData, table.LUTDescriptor[1]
    if isinstance(entries, bytes):
        word = ">u2" if table.original_encoding[1] is False else "<u2"
        entries = np.frombuffer(
            entries, np.uint8 if len(entries) == table.LUTDescriptor[0] else word
        )
    return np.asarray(entries, np.float32).take(values.astype(np.int64) - first, mode="clip")


# The second form is a bare data set, as older systems wrote it.
_MAGIC = rb".{128}DICM|\x02\0\0\0UL|\x08\0[\0\x05\x08\x16]\0(?:UL|CS|UI|.\0\0\0)"
DICOM = Reader((".dcm", ".dicom", ".ima"), _MAGIC, _frames)
