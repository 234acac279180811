"""Size limits on the files of a dataset. See docs/releases.md."""

from pathlib import Path

from actlets_common.errors import DatasetError

MAX_FRAME_SIDE = 4096  # pixels
MAX_RECORD_BYTES = 16 << 20
MAX_MANIFEST_BYTES = 1 << 30
MAX_TRACKS_BYTES = 1 << 30


def validate_file(path: Path, max_bytes: int | None = None) -> None:
    """Raise DatasetError unless `path` is a regular file of at most `max_bytes`."""
    if not path.is_file():  # Reading a pipe or a device could block forever.
        raise DatasetError(f"{path}: no such file")
    if max_bytes and (byte_count := path.stat().st_size) > max_bytes:
        raise DatasetError(
            f"{path}: its size of {byte_count:,} bytes is over the limit of {max_bytes:,}"
        )
