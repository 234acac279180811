"""The EXIF orientation of JPEG, PNG and WebP files, which Blender ignores."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

_ORIENTATION_TAG = 0x0112
_EXIF_PREFIX = b"Exif\0\0"
_MAX_EXIF_BYTES = 2**20


def read_orientation(path: Path) -> int:
    """Return the EXIF orientation of an image file, 1 to 8. It is 1 if absent or invalid."""
    try:
        with path.open("rb") as file:
            return _parse_orientation(next(_iterate_exif_blocks(file), b""))
    except (OSError, struct.error):
        return 1


def apply_orientation(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Return the upright version of `pixels` (H, W, C). Both have the bottom row first."""
    if orientation == 1:
        return pixels
    pixels = pixels[::-1].swapaxes(0, 1) if orientation >= 5 else pixels[::-1]
    x_step = -1 if orientation in (2, 3, 6, 7) else 1
    y_step = -1 if orientation in (3, 4, 7, 8) else 1
    return np.ascontiguousarray(pixels[::-y_step, ::x_step])


def _iterate_exif_blocks(file: BinaryIO) -> Iterator[bytes]:
    """Yield the EXIF blocks of `file`. Raises struct.error at the end of the file."""
    signature = file.read(12)
    if signature.startswith(b"\xff\xd8"):
        file.seek(2)
        marker = 0
        while marker != 0xFFDA:  # the start of the compressed data
            marker, byte_count = struct.unpack(">HH", file.read(4))
            segment = file.read(max(byte_count - 2, 0))
            if marker == 0xFFE1 and segment.startswith(_EXIF_PREFIX):
                yield segment
    elif signature.startswith(b"\x89PNG"):
        file.seek(8)
        while True:
            byte_count, chunk_type = struct.unpack(">I4s", file.read(8))
            if chunk_type == b"eXIf":
                yield file.read(min(byte_count, _MAX_EXIF_BYTES))
                return
            file.seek(byte_count + 4, 1)  # a checksum follows the data
    elif signature[8:] == b"WEBP":
        while True:
            chunk_type, byte_count = struct.unpack("<4sI", file.read(8))
            if chunk_type == b"EXIF":
                yield file.read(min(byte_count, _MAX_EXIF_BYTES))
                return
            file.seek(byte_count + byte_count % 2, 1)  # chunks are padded to an even size


def _parse_orientation(exif: bytes) -> int:
    """Find the orientation in the first image file directory of the TIFF structure `exif`."""
    exif = exif.removeprefix(_EXIF_PREFIX)
    byte_order = "<" if exif.startswith(b"II") else ">"
    (directory_offset,) = struct.unpack_from(f"{byte_order}I", exif, 4)
    (entry_count,) = struct.unpack_from(f"{byte_order}H", exif, directory_offset)
    for entry_index in range(entry_count):
        tag, value = struct.unpack_from(
            f"{byte_order}H6xH", exif, directory_offset + 2 + 12 * entry_index
        )
        if tag == _ORIENTATION_TAG and 1 <= value <= 8:
            return value
    return 1
