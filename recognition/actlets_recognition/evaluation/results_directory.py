"""The output directory of `actlets evaluate`, in which stale results are marked by name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from actlets_common.io.outputs import lock_output_directory
from actlets_common.logging import get_logger

logger = get_logger(__name__)

_BACKUP_NAMES = {"results.json": "outdated-results.json", "report.html": "outdated-report.html"}


@contextmanager
def replace_results(output_directory: Path) -> Iterator[None]:
    """Lock `output_directory` and back up its results. Delete the backups if the block succeeds."""
    with lock_output_directory(output_directory, "evaluate"):
        backup_paths = []
        for name, backup_name in _BACKUP_NAMES.items():
            path, backup_path = output_directory / name, output_directory / backup_name
            if path.exists():
                path.replace(backup_path)
            if backup_path.exists():
                backup_paths.append(backup_path)
        try:
            yield
        except BaseException:
            if backup_paths:
                logger.info("note: the previous results are kept as %s", backup_paths[0])
            raise
        for backup_path in backup_paths:
            backup_path.unlink()
