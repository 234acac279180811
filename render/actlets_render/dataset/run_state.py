"""Detection of a render that is in progress, or that was killed before it updated the manifest."""

from contextlib import suppress
from pathlib import Path

from actlets_common.errors import DatasetError
from actlets_common.io.locks import is_locked

from .layout import PENDING_DIRECTORY_NAME, RUNS_DIRECTORY_NAME


def is_render_active(directory: Path) -> bool:
    """Test whether a run of `render` is writing to the dataset in `directory`."""
    for lock_path in (directory / RUNS_DIRECTORY_NAME).glob("*.lock"):
        with suppress(OSError):  # The dataset may be read-only.
            if is_locked(lock_path):
                return True
    return False


def validate_no_active_render(directory: Path) -> None:
    """Raise DatasetError if a run of `render` is writing to the dataset in `directory`."""
    if is_render_active(directory):
        raise DatasetError(
            f"{directory}: a render is in progress. Wait until `actlets render` ends, or stop it "
            "with Ctrl+C to use the clips that are complete."
        )


def list_pending_ids(directory: Path) -> set[str]:
    """List the IDs of the rendered clips whose records are not yet merged into the manifest."""
    return {path.stem for path in (directory / PENDING_DIRECTORY_NAME).glob("[!.]*.json")}


def describe_unfinished_render(directory: Path) -> str | None:
    """Return the cause of an incomplete manifest, or None if every run has ended normally."""
    if is_render_active(directory):
        return f"{directory}: a render is in progress, and its clips are not in the manifest yet"
    if list_pending_ids(directory):
        return (
            f"{directory}: a render was interrupted before it added its clips to the manifest. "
            "Run the same `actlets render` command to resume it"
        )
    return None
