"""The file names of a dataset."""

from pathlib import Path

HEADER_NAME = "dataset.json"
LAST_RUN_NAME = ".last-run.json"
MANIFEST_NAME = "manifest.jsonl"
RELEASE_NAME = "release.json"
PENDING_DIRECTORY_NAME = ".pending"
RUNS_DIRECTORY_NAME = ".runs"


def get_clip_suffixes(has_passes: bool) -> list[str]:
    """Return the suffixes of a clip's video, tracks and, if `has_passes`, passes."""
    return [".mp4", ".npz", ".h5"] if has_passes else [".mp4", ".npz"]


def get_clip_path(directory: Path, clip_id: str, suffix: str) -> Path:
    """Return the path of a clip's file in the dataset at `directory`."""
    return directory / "clips" / f"{clip_id}{suffix}"
