"""Lock files that exclude concurrent runs."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import ActletsError


def is_locked(lock_path: Path) -> bool:
    """Return whether a running process has acquired the lock file."""
    try:
        if lock_path.exists():
            FileLock(lock_path).acquire(timeout=0).lock.release()
    except Timeout:
        return True
    return False


def acquire_output_lock(
    lock_path: Path, output_directory: Path, command: str
) -> AbstractContextManager[object]:
    """Acquire the lock on `output_directory`, and return a context manager that releases it.

    Raises an ActletsError, without blocking, if another run of `command` has the lock.
    """
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(lock_path).acquire(timeout=0)
    except Timeout:
        raise ActletsError(
            f"{output_directory}: another `actlets {command}` is writing to it"
        ) from None
