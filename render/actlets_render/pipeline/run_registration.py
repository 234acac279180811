"""Coordination of concurrent runs that write to one dataset."""

import json
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from actlets_common.errors import DatasetError
from actlets_common.io.atomic import write_text
from actlets_common.io.locks import is_locked

from ..dataset.layout import RUNS_DIRECTORY_NAME


class RunRegistration:
    """The list of one run's clips, which is valid while the run holds the accompanying lock.

    The operating system releases the lock of a killed run. Call the methods under the dataset lock.
    """

    def __init__(self, dataset_directory: Path):
        self._dataset_directory = dataset_directory
        self.path = dataset_directory / RUNS_DIRECTORY_NAME / f"{uuid.uuid4().hex}.json"
        self.staging_directory = self.path.with_suffix("")  # removed with the registrations
        self._lock: FileLock | None = None

    def list_other_runs(self) -> list[Path]:
        """Return the registration files of the other active runs."""
        paths = self.path.parent.glob("[!.]*.json")
        return [
            path for path in paths if path != self.path and is_locked(path.with_suffix(".lock"))
        ]

    def validate_no_overlap(self, clip_ids: Collection[str]) -> None:
        """Raise DatasetError if another active run has registered one of `clip_ids`."""
        for path in self.list_other_runs():
            if not set(json.loads(path.read_bytes())).isdisjoint(clip_ids):
                raise DatasetError(
                    f"{self._dataset_directory}: another `actlets render` is writing the same "
                    "clips to it"
                )

    def register_clips(self, clip_ids: Collection[str]) -> None:
        """Reserve `clip_ids` for this run."""
        write_text(self.path, json.dumps(list(clip_ids)))
        self._lock = FileLock(self.path.with_suffix(".lock"))
        self._lock.acquire()

    def unregister_clips(self) -> None:
        """Release the clips that `register_clips` reserved."""
        if self._lock:
            self._lock.release()
        self.path.with_suffix(".lock").unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)

    def remove_all_registrations(self) -> None:
        """Delete the registrations and staging directories of all runs. None may be active."""
        shutil.rmtree(self.path.parent, ignore_errors=True)
