"""The location of the user's cache."""

import os
from pathlib import Path

import platformdirs


def get_cache_directory() -> Path:
    """Return $ACTLETS_CACHE if it is set, or else the platform's cache directory for actlets."""
    return Path(os.environ.get("ACTLETS_CACHE") or platformdirs.user_cache_dir("actlets"))
