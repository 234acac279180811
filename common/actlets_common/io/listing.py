"""Directory listings without hidden entries."""

from pathlib import Path

_SYSTEM_METADATA_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini"})


def is_hidden(name: str) -> bool:
    """Return whether `name` is a dot file, or a metadata entry of macOS or Windows."""
    return name.startswith(".") or name.lower() in _SYSTEM_METADATA_NAMES


def list_visible_entries(directory: Path) -> list[Path]:
    """List the files and subdirectories of `directory` that are not hidden, sorted by name."""
    return sorted(entry for entry in directory.iterdir() if not is_hidden(entry.name))
