"""Output directories. A marker file names the command that may overwrite their contents."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ActletsError
from .atomic import remove_partial_files, write_text
from .listing import list_visible_entries
from .locks import acquire_output_lock

_MARKER_FILE_NAME = ".actlets"
_LOCK_FILE_NAME = ".lock"


def validate_writable(path: Path) -> None:
    """Raise an ActletsError if `path` or its missing parent directories cannot be created."""
    existing_ancestor = next(parent for parent in path.parents if os.path.lexists(parent))
    if not existing_ancestor.is_dir():
        raise ActletsError(f"{path}: cannot be written, as {existing_ancestor} is not a directory")
    if not os.access(existing_ancestor, os.W_OK):
        raise ActletsError(f"{existing_ancestor}: cannot write to this directory")


def is_output_directory(directory: Path, command: str) -> bool:
    """Return whether `directory` is marked as the output of `command`."""
    marker_path = directory / _MARKER_FILE_NAME
    return marker_path.is_file() and marker_path.read_bytes() == command.encode()


def validate_output_directory(directory: Path, command: str) -> None:
    """Raise an ActletsError unless `directory` is missing, empty or the output of `command`."""
    # The marker is read last, because a concurrent run writes it before any other file.
    has_content = directory.exists() and (not directory.is_dir() or list_visible_entries(directory))
    if has_content and not is_output_directory(directory, command):
        raise ActletsError(
            f"{directory}: already exists and was not created by `actlets {command}`. "
            "Choose a new or empty directory."
        )


def prepare_output_directory(
    directory: Path, command: str, *, allow_existing_files: bool = False
) -> None:
    """Create `directory` and mark it as the output of `command`.

    It is validated first, unless `allow_existing_files` is true.
    """
    if not allow_existing_files:
        validate_output_directory(directory, command)
    if not is_output_directory(directory, command):
        write_text(directory / _MARKER_FILE_NAME, command)


@contextmanager
def lock_output_directory(directory: Path, command: str) -> Iterator[None]:
    """Prepare `directory` for `command`, and exclude other runs until the block exits."""
    validate_output_directory(directory, command)
    with acquire_output_lock(directory / _LOCK_FILE_NAME, directory, command):
        remove_partial_files(directory)
        prepare_output_directory(directory, command)
        yield
