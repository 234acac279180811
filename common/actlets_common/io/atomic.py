"""Atomic file writes. Blender imports this module, so it uses only Python 3.10's library."""

import errno
import io
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PARTIAL_PREFIX = ".partial-"
_PARTIAL_PATTERN = _PARTIAL_PREFIX + "[0-9a-f]" * 32 + "*"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary path, which is renamed to `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix is preserved, because writers select their format by it.
    partial_path = path.with_name(f"{_PARTIAL_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial_path
        with partial_path.open("r+b") as file:
            os.fsync(file.fileno())
        partial_path.replace(path)
    except (OSError, RuntimeError) as error:
        # A write error has no file name, and HDF5 reports the errno only in its message.
        for error_code in (errno.ENOSPC, errno.EDQUOT):
            if os.strerror(error_code) in str(error):
                raise OSError(error_code, os.strerror(error_code), str(path)) from error
        raise
    finally:
        partial_path.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    """Write `content` to `path` atomically."""
    with write_atomically(path) as partial_path:
        partial_path.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    write_bytes(path, text.encode())


@contextmanager
def open_atomic_buffer(path: Path) -> Iterator[io.BytesIO]:
    """Yield a memory buffer, which is written to `path` atomically if the block succeeds.

    Use it for numpy's writers, which do not fail cleanly on a full disk.
    """
    buffer = io.BytesIO()
    yield buffer
    write_bytes(path, buffer.getbuffer())


def remove_partial_files(directory: Path, *, min_age_seconds: float | None = None) -> None:
    """Delete the temporary files that killed processes left in `directory`.

    If other processes may be writing there, pass `min_age_seconds` to skip recently modified files.
    """
    for path in directory.glob(_PARTIAL_PATTERN):
        with suppress(FileNotFoundError):
            if min_age_seconds is None or time.time() - path.stat().st_mtime > min_age_seconds:
                path.unlink()
