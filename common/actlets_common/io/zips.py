"""Reading untrusted zip archives with bounded memory and disk usage."""

import io
from dataclasses import dataclass
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np


class ZipLimitError(ValueError):
    """An archive exceeds a limit. The caller adds the file name to the message."""


@dataclass(frozen=True)
class ZipLimits:
    """Limits on the contents of an archive. None means unlimited."""

    max_unpacked_bytes: int | None = None
    max_entry_count: int | None = None
    max_compression_ratio: int = 200  # unpacked size / archive size
    ratio_exempt_bytes: int = 64 << 20  # The ratio is limited only above this unpacked size.


_DEFAULT_LIMITS = ZipLimits()


def validate_archive(archive: ZipFile, limits: ZipLimits = _DEFAULT_LIMITS) -> int:
    """Check the index of `archive` against `limits`, and return the unpacked size in bytes.

    Call it before reading any entry. Raises a ZipLimitError.
    """
    entries = archive.infolist()
    if limits.max_entry_count is not None and len(entries) > limits.max_entry_count:
        raise ZipLimitError(
            f"the archive has {len(entries):,} entries; the limit is {limits.max_entry_count:,}"
        )
    for entry in entries:
        # zipfile decompresses the other methods without a bound, regardless of the declared size.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ZipLimitError(
                f"the archive's entry {entry.filename!r} uses compression method "
                f"{entry.compress_type}; only stored and deflate are supported"
            )
    unpacked_bytes = sum(entry.file_size for entry in entries)
    if limits.max_unpacked_bytes is not None and unpacked_bytes > limits.max_unpacked_bytes:
        raise ZipLimitError(
            f"the archive unpacks to {unpacked_bytes:,} bytes; "
            f"the limit is {limits.max_unpacked_bytes:,}"
        )
    assert archive.fp
    archive_bytes = archive.fp.seek(0, io.SEEK_END)
    if unpacked_bytes > max(
        limits.ratio_exempt_bytes, limits.max_compression_ratio * archive_bytes
    ):
        raise ZipLimitError(
            f"the archive unpacks to more than {limits.max_compression_ratio} times its size "
            f"({unpacked_bytes:,} bytes from {archive_bytes:,})"
        )
    return unpacked_bytes


def read_entry(archive: ZipFile, entry_name: str) -> bytes:
    """Read an entry up to its declared size, and verify its CRC."""
    with archive.open(entry_name) as entry:
        # zipfile verifies the CRC at the end of the stream, which the extra byte makes it reach.
        return entry.read(archive.getinfo(entry_name).file_size + 1)


def read_array(archive: ZipFile, entry_name: str) -> np.ndarray:
    """Read a .npy entry of any shape. Pickled object arrays raise a ValueError."""
    return np.lib.format.read_array(io.BytesIO(read_entry(archive, entry_name)), allow_pickle=False)
