"""The container format of banks and models: a zip file of a JSON header and arrays, no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from actlets_common.errors import ActletsError
from actlets_common.io import zips
from actlets_common.io.atomic import write_atomically
from actlets_common.io.outputs import validate_writable

_COMMAND_BY_ARCHIVE_TYPE = {"bank": "train", "model": "fit"}
# zipfile reports a corrupt header as an unsupported method or version, a password or a bad offset.
_READ_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    RuntimeError,
    ValueError,
)


def detect_archive_type(path: Path) -> str | None:
    """Return "bank", "model" or None from the file's first bytes, without validating the rest."""
    with path.open("rb") as file:
        first_bytes = file.read(64)
    if first_bytes.startswith(b"PK"):
        for archive_type in _COMMAND_BY_ARCHIVE_TYPE:
            if f"{archive_type}.json".encode() in first_bytes:
                return archive_type
    return None


@dataclass(frozen=True)
class ArchiveReader:
    """Access to the entries of an open archive whose names start with `prefix`."""

    archive: zipfile.ZipFile
    source: str  # the archive's name in error messages
    prefix: str = ""

    def open_directory(self, directory: str) -> Self:
        """Return a reader for the entries in `directory`."""
        return replace(self, prefix=f"{self.prefix}{directory}/")

    def read_entry(self, name: str) -> bytes:
        """Return the uncompressed content of the entry `name`."""
        return zips.read_entry(self.archive, self.prefix + name)

    def read_arrays(self, directory: str) -> dict[str, np.ndarray]:
        """Return the arrays in `directory` by name, without the .npy suffix."""
        prefix = f"{self.prefix}{directory}/"
        return {
            name.removeprefix(prefix).removesuffix(".npy"): zips.read_array(self.archive, name)
            for name in self.archive.namelist()
            if name.startswith(prefix)
        }


@dataclass(frozen=True)
class ArchiveFormat:
    """One type of archive. Its first entry is the header, `<archive_type>.json`."""

    archive_type: str
    description: str  # for error messages, such as "an actlet bank"
    version: int
    max_bytes: int  # uncompressed
    error_class: type[ActletsError]

    def encode_entries(
        self, header: Mapping[str, Any], array_directories: Mapping[str, Mapping[str, np.ndarray]]
    ) -> dict[str, bytes]:
        """Serialize `header` and the arrays of every directory, in a deterministic order."""
        header = {**header, "format": self._format_name, "format_version": self.version}
        entries = {self._header_name: json.dumps(header, indent=1, sort_keys=True).encode()}
        for directory, arrays in array_directories.items():
            for name in sorted(arrays):
                buffer = io.BytesIO()
                np.save(buffer, np.ascontiguousarray(arrays[name]), allow_pickle=False)
                entries[f"{directory}/{name}.npy"] = buffer.getvalue()
        return entries

    def write_archive(self, path: Path, entries: Mapping[str, bytes]) -> None:
        """Write `entries` to `path` atomically. Equal entries give identical files."""
        self._validate_size(path, sum(map(len, entries.values())))
        with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as file:
            for name, content in entries.items():
                # ZipInfo's default date is constant, but create_system depends on the platform.
                entry = zipfile.ZipInfo(name)
                entry.create_system = 0
                file.writestr(entry, content, zipfile.ZIP_DEFLATED)

    def validate_output_path(self, path: Path) -> None:
        """Raise ActletsError if `path` is not writable, or exists and is not of this format."""
        if path.is_dir():
            example_path = path / f"my.{self.archive_type}"
            raise ActletsError(f"{path}: is a directory. Specify a file, such as {example_path}.")
        if path.exists():
            try:
                self.read_archive(path, self.read_header)
            except self.error_class as error:
                raise ActletsError(
                    f"{path}: already exists and is not a readable {self.archive_type}. "
                    "Choose another name."
                ) from error
        validate_writable(path)

    def read_archive[T](self, path: Path, parse_entries: Callable[[ArchiveReader], T]) -> T:
        """Open `path` and return `parse_entries(reader)`. Report `_READ_ERRORS` as corruption."""
        if path.is_dir():
            raise self._create_format_error(str(path), f"is a directory, not a {self.archive_type}")
        if not path.is_file():
            raise self._create_format_error(str(path), "no such file")
        if (actual_type := detect_archive_type(path)) is None:
            raise self._create_format_error(str(path), f"not {self.description}")
        if actual_type != self.archive_type:
            cause = f"is a {actual_type}, not a {self.archive_type}"
            raise self._create_format_error(str(path), cause)
        try:
            with zipfile.ZipFile(path) as archive:
                self._validate_size(path, zips.validate_archive(archive))
                for entry in archive.infolist():
                    # Opening compares the entry's two copies of its name, which have no checksum.
                    archive.open(entry).close()
                return parse_entries(ArchiveReader(archive, str(path)))
        except ValidationError as error:
            raise self.convert_validation_error(str(path), error) from error
        except _READ_ERRORS as error:
            message = f"{path}: the {self.archive_type} is corrupt or truncated ({error})"
            raise self.error_class(message) from error

    def read_header(self, reader: ArchiveReader) -> dict[str, Any]:
        """Parse the header, and validate its `format` and `format_version`."""
        header = json.loads(reader.read_entry(self._header_name))
        if not isinstance(header, dict) or header.get("format") != self._format_name:
            raise self._create_format_error(reader.source, f"not {self.description}")
        if header["format_version"] not in range(1, self.version + 1):
            raise self.error_class(
                f"{reader.source}: this version of actlets reads {self.archive_type} formats up to "
                f"{self.version}, not {header['format_version']}. Upgrade actlets."
            )
        return header

    def convert_validation_error(self, source: str, error: ValidationError) -> ActletsError:
        """Return an `error_class` instance that names the first invalid key of a header."""
        first_error = error.errors()[0]
        key = ".".join(map(str, first_error["loc"]))
        return self.error_class(
            f"{source}: the {self.archive_type} is corrupt ({key}: {first_error['msg']})"
        )

    @property
    def _format_name(self) -> str:
        return f"actlets-{self.archive_type}"

    @property
    def _header_name(self) -> str:
        return f"{self.archive_type}.json"

    def _create_format_error(self, source: str, cause: str) -> ActletsError:
        command = _COMMAND_BY_ARCHIVE_TYPE[self.archive_type]
        return self.error_class(
            f"{source}: {cause}. `actlets {command}` creates a {self.archive_type}."
        )

    def _validate_size(self, path: Path, byte_count: int) -> None:
        if byte_count > self.max_bytes:
            raise self.error_class(
                f"{path}: the uncompressed size of {byte_count:,} bytes exceeds the limit of "
                f"{self.max_bytes / 2**30:g} GiB"
            )
