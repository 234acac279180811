"""The hidden file that describes the last run that added clips, without naming a local path.

It is not part of the dataset format: a dataset is complete without it.
"""

import os
import zlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from actlets_common.io.atomic import write_text

from .layout import LAST_RUN_NAME


class LastRun(BaseModel, frozen=True):
    """The contents of the file."""

    motions_digest: str  # distinguishes motion directories that have the same name
    clip_counts: dict[str, int] = {}  # the planned clips of all shards, by motion


def compute_path_digest(path: str | None) -> str:
    """Compute a digest of `path` that is too short to be inverted."""
    return f"{zlib.crc32(os.fsencode(path or '')):08x}"


def read_last_run(directory: Path) -> LastRun | None:
    """Read the file of the dataset in `directory`. Return None if it is missing or invalid."""
    path = directory / LAST_RUN_NAME
    try:
        return LastRun.model_validate_json(path.read_bytes()) if path.is_file() else None
    except OSError, ValidationError:
        return None


def write_last_run(directory: Path, last_run: LastRun) -> None:
    """Write the file of the dataset in `directory`, unless it is up to date."""
    if last_run != read_last_run(directory):
        write_text(directory / LAST_RUN_NAME, last_run.model_dump_json() + "\n")
