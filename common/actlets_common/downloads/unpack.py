"""Extraction of an untrusted zip file."""

import shutil
import stat
import zlib
from pathlib import Path, PureWindowsPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from ..io.listing import is_hidden
from ..io.zips import ZipLimitError, ZipLimits, validate_archive
from ..progress import show_progress
from .errors import ArchiveError, CorruptArchiveError

ARCHIVE_LIMITS = ZipLimits(
    max_unpacked_bytes=32 * 10**9, max_entry_count=200_000, ratio_exempt_bytes=0
)
MAX_PATH_DEPTH = 32
_ENCRYPTED_FLAG = 1


def unpack_archive(
    archive_path: Path, output_directory: Path, limits: ZipLimits = ARCHIVE_LIMITS
) -> None:
    """Extract the non-hidden files into `output_directory`, and verify the CRC of each.

    All entries are validated against `limits` before any file is written.
    """
    try:
        with ZipFile(archive_path) as archive:
            validate_archive(archive, limits)
            file_entries = _select_file_entries(archive.infolist())
            with show_progress(
                f"{archive_path.name}, files", len(file_entries)
            ) as advance_progress:
                for entry, path_parts in file_entries:
                    _extract_entry(archive, entry, output_directory.joinpath(*path_parts))
                    advance_progress(1)
    except ZipLimitError as error:
        raise ArchiveError(str(error)) from None
    except (BadZipFile, EOFError, NotImplementedError, ValueError, zlib.error) as error:
        raise CorruptArchiveError(f"the archive is corrupt ({error})") from None


def _select_file_entries(entries: list[ZipInfo]) -> list[tuple[ZipInfo, tuple[str, ...]]]:
    file_entries = []
    for entry in entries:
        path_parts = _parse_entry_path(entry)
        is_directory = entry.filename.endswith(("/", "\\"))
        if path_parts and not is_directory and not any(map(is_hidden, path_parts)):
            file_entries.append((entry, path_parts))
    if not file_entries:
        raise ArchiveError("the archive contains no files")
    return file_entries


def _parse_entry_path(entry: ZipInfo) -> tuple[str, ...]:
    """Return the components of the entry's path, or raise an ArchiveError if it is unsafe."""
    # Windows paths are the stricter syntax: they have both separators, and drive letters.
    path_parts = PureWindowsPath(entry.filename).parts
    if any(part == ".." or PureWindowsPath(part).anchor for part in path_parts):
        cause = "points outside the output directory"
    elif stat.S_IFMT(entry.external_attr >> 16) not in {0, stat.S_IFREG, stat.S_IFDIR}:
        cause = "is a link or a special file"
    elif len(path_parts) > MAX_PATH_DEPTH:
        cause = f"is nested {len(path_parts)} levels deep; the limit is {MAX_PATH_DEPTH}"
    elif entry.flag_bits & _ENCRYPTED_FLAG:
        cause = "is encrypted"
    elif entry.header_offset < 0:
        raise BadZipFile(f"header_offset={entry.header_offset} is negative")
    else:
        return path_parts
    raise ArchiveError(f"the archive's entry {entry.filename!r} {cause}")


def _extract_entry(archive: ZipFile, entry: ZipInfo, output_path: Path) -> None:
    try:
        output_path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as entry_stream, output_path.open("xb") as output_file:
            shutil.copyfileobj(entry_stream, output_file)
    except FileExistsError, NotADirectoryError:
        raise ArchiveError(
            f"the archive's entry {entry.filename!r} conflicts with another entry's path"
        ) from None
