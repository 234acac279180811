"""Installation of a dataset. Each archive's directory appears atomically."""

import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..errors import ActletsError
from ..io.atomic import remove_partial_files
from ..io.listing import list_visible_entries
from ..io.locks import acquire_output_lock
from ..io.outputs import prepare_output_directory
from ..logging import get_logger
from .catalogue import Archive, PublicDataset, find_dataset
from .errors import ArchiveError, CorruptArchiveError, PermanentDownloadError
from .fetch import ResumableDownload
from .unpack import unpack_archive

logger = get_logger(__name__)


def download(name: str, out: str | Path | None = None, *, mirror: str | None = None) -> Path:
    """Fetch and unpack a public dataset, by default into data/`name`. Return its directory."""
    dataset = find_dataset(name)
    if mirror is not None:
        dataset = dataset.copy_with_mirror(mirror)
    output_directory = Path(out or Path("data", dataset.name))
    if errors_by_archive := install_dataset(dataset, output_directory):
        file_names = ", ".join(archive.file_name for archive in errors_by_archive)
        failure_count, archive_count = len(errors_by_archive), len(dataset.archives)
        summary = f"{failure_count} of {archive_count} archives failed: {file_names}."
        raise ActletsError("\n".join([summary, *_describe_remedies(errors_by_archive)]))
    return output_directory


def install_dataset(dataset: PublicDataset, output_directory: Path) -> dict[Archive, Exception]:
    """Install the archives missing from `output_directory`. Return the error of each that fails."""
    logger.info("%s\nTerms: %s\nCredit: %s", dataset.title, dataset.terms, dataset.credit)
    prepare_output_directory(output_directory, f"download {dataset.name}")
    staging_directory = output_directory / ".downloads"
    errors_by_archive: dict[Archive, Exception] = {}
    with acquire_output_lock(staging_directory / "lock", output_directory, "download"):
        remove_partial_files(staging_directory)
        for archive in dataset.archives:
            try:
                _install_archive(
                    archive, output_directory / archive.directory_name, staging_directory
                )
            except (ActletsError, OSError) as error:
                logger.error("%s: %s", archive.url, error)
                errors_by_archive[archive] = error
    return errors_by_archive


def _describe_remedies(errors_by_archive: dict[Archive, Exception]) -> Iterator[str]:
    """Yield one remedy for the permanent failures, and one for the transient ones."""
    permanent_names, transient_names = list[str](), list[str]()
    for archive, error in errors_by_archive.items():
        is_permanent = isinstance(error, PermanentDownloadError)
        (permanent_names if is_permanent else transient_names).append(archive.file_name)
    if permanent_names:
        yield (
            f"The failure is permanent for {', '.join(permanent_names)}. Download each archive "
            "under that file name, with a browser or from another trusted source, and then repeat "
            "the command with --mirror file:///absolute/path/of/their/directory"
        )
    if transient_names:
        yield (
            f"Run the same command to retry {', '.join(transient_names)}, or specify another "
            "source with --mirror."
        )


def _install_archive(archive: Archive, target_directory: Path, staging_directory: Path) -> None:
    resumable_download = ResumableDownload(archive.url, staging_directory / archive.file_name)
    can_retry = True
    while not (target_directory.is_dir() and list_visible_entries(target_directory)):
        was_single_response = resumable_download.fetch_with_retries()
        try:
            _verify_md5(resumable_download.path, archive.expected_md5)
            _unpack_atomically(
                resumable_download.path, target_directory, staging_directory / "unpacking"
            )
        except ArchiveError as error:
            resumable_download.delete_files()
            # If the server sends no validator, ranges may come from two versions of the file.
            if was_single_response or not can_retry or not isinstance(error, CorruptArchiveError):
                raise
            logger.info("%s: %s; downloading it again", archive.file_name, error)
            can_retry = False
    resumable_download.delete_files()


def _verify_md5(archive_path: Path, expected_md5: str | None) -> None:
    if expected_md5 is None:
        return
    with archive_path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    if (actual_md5 := digest.hexdigest()) != expected_md5:
        raise CorruptArchiveError(f"the archive's MD5 is {actual_md5}, expected {expected_md5}")


def _unpack_atomically(archive_path: Path, target_directory: Path, unpack_directory: Path) -> None:
    shutil.rmtree(unpack_directory, ignore_errors=True)  # It exists after a killed run.
    try:
        unpack_archive(archive_path, unpack_directory)
        nested_directory = unpack_directory / target_directory.name
        root_entries = list_visible_entries(unpack_directory)
        has_redundant_root = nested_directory.is_dir() and root_entries == [nested_directory]
        (nested_directory if has_redundant_root else unpack_directory).replace(target_directory)
    finally:
        shutil.rmtree(unpack_directory, ignore_errors=True)
