"""Temporary directories that a later run removes if their process is killed."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from .locks import is_locked

_LOCK_PATTERN = "actlets-" + "[0-9a-f]" * 32 + ".lock"


@contextmanager
def create_temporary_directory(parent_directory: Path | None = None) -> Iterator[Path]:
    """Yield a private directory in `parent_directory`, by default the system's temporary one.

    A sibling lock file marks it as in use. Stale siblings are removed on entry and on exit.
    """
    parent_directory = (parent_directory or Path(tempfile.gettempdir())).absolute()
    parent_directory.mkdir(parents=True, exist_ok=True)
    _remove_stale_directories(parent_directory)
    directory = parent_directory / f"actlets-{uuid.uuid4().hex}"
    try:
        with FileLock(directory.with_suffix(".lock"), mode=0o600, thread_local=False):
            directory.mkdir(0o700)
            yield directory
    finally:
        # Some filelock versions delete the lock file on release, so the scan may not find this one.
        shutil.rmtree(directory, ignore_errors=True)
        _remove_stale_directories(parent_directory)


def _remove_stale_directories(parent_directory: Path) -> None:
    for lock_path in parent_directory.glob(_LOCK_PATTERN):
        with suppress(OSError):  # It belongs to another user, or a process is still writing to it.
            if not is_locked(lock_path):
                if (directory := lock_path.with_suffix("")).exists():
                    shutil.rmtree(directory)
                lock_path.unlink()
