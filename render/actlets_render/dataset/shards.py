"""Reading one member of a release's tar shard without extracting it."""

import io
from collections.abc import Buffer
from pathlib import Path
from typing import BinaryIO


def open_member(shard_path: Path, offset: int, byte_count: int) -> BinaryIO:
    """Open the `byte_count` bytes at `offset` of the shard as a seekable binary stream."""
    if offset + byte_count > (shard_byte_count := shard_path.stat().st_size):
        raise OSError(
            0,
            f"the shard is truncated: expected at least {offset + byte_count} bytes, "
            f"got {shard_byte_count}",
        )
    return io.BufferedReader(_ByteRangeReader(io.FileIO(shard_path), offset, byte_count))


class _ByteRangeReader(io.RawIOBase):
    def __init__(self, file: io.FileIO, offset: int, byte_count: int):
        self._file = file
        self._offset = offset
        self._byte_count = byte_count
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._byte_count)[whence]
        if position < 0:
            raise OSError(0, f"seek position must be >= 0, got {position}")
        self._position = position
        return position

    def readinto(self, buffer: Buffer) -> int:
        remaining_bytes = self._byte_count - self._position
        if remaining_bytes <= 0:
            return 0
        self._file.seek(self._offset + self._position)
        read_byte_count = self._file.readinto(memoryview(buffer).cast("B")[:remaining_bytes]) or 0
        self._position += read_byte_count
        return read_byte_count

    def close(self) -> None:
        self._file.close()
        super().close()
