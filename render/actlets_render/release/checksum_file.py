"""A release's SHA256SUMS file, in the format of `sha256sum -c`."""

import re
from collections.abc import Mapping
from pathlib import Path

from actlets_common.errors import DatasetError
from actlets_common.io.atomic import write_text
from actlets_common.io.checksums import compute_checksum
from actlets_common.io.listing import is_hidden

from ..dataset.limits import MAX_RECORD_BYTES, validate_file
from .layout import CHECKSUMS_NAME

# Strict, so that every bit flip changes the result and no path can escape the release.
_ENTRY_PATTERN = re.compile(rb"([0-9a-f]{64})  ((?:\w[\w.-]{0,99}/)?\w[\w.-]{0,99})\n")


def list_release_files(directory: Path) -> list[str]:
    """List the relative paths of the non-hidden files in a release's two directory levels."""
    paths = (path for pattern in ("*", "*/*") for path in directory.glob(pattern))
    relative_paths = (path.relative_to(directory) for path in paths if path.is_file())
    return sorted(path.as_posix() for path in relative_paths if not any(map(is_hidden, path.parts)))


def write_checksum_file(directory: Path, precomputed_checksums: Mapping[str, str]) -> None:
    """Write SHA256SUMS, computing only the checksums that `precomputed_checksums` lacks."""
    lines = (
        f"{precomputed_checksums.get(name) or compute_checksum(directory / name)}  {name}\n"
        for name in list_release_files(directory)
    )
    write_text(directory / CHECKSUMS_NAME, "".join(lines))


def read_checksum_file(directory: Path) -> dict[str, str]:
    """Read SHA256SUMS as a mapping from relative path to checksum."""
    path = directory / CHECKSUMS_NAME
    validate_file(path, MAX_RECORD_BYTES)
    checksums = {}
    for line_number, line in enumerate(path.read_bytes().splitlines(keepends=True), start=1):
        if not (match := _ENTRY_PATTERN.fullmatch(line)):
            raise DatasetError(
                f"{path}, line {line_number}: damaged: expected a checksum and a file name"
            )
        checksums[match[2].decode()] = match[1].decode()
    return checksums
