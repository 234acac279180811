"""Formatting of the video path that is stored in output files."""

from pathlib import Path


def format_stored_path(path: Path) -> str:
    """Return `path`, or only its name if it is absolute and so may reveal a home directory."""
    return path.name if path.is_absolute() else str(path)
