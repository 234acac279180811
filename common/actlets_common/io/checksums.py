"""SHA-256 checksums, as hexadecimal strings."""

import hashlib
from pathlib import Path
from typing import Any


def compute_checksum(path: Path) -> str:
    """Compute the checksum of a file."""
    with path.open("rb") as file:
        return compute_stream_checksum(file)


def compute_checksum_or_empty(path: Path) -> str:
    """Compute the checksum of a file, or return "" if it is not a readable regular file.

    The error is reported later, by the code that parses the file.
    """
    try:
        return compute_checksum(path) if path.is_file() else ""
    except OSError:
        return ""


def compute_stream_checksum(stream: Any) -> str:
    """Compute the checksum of the remaining bytes of a binary file object."""
    return hashlib.file_digest(stream, "sha256").hexdigest()
