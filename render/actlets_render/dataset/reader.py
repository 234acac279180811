"""The reader of datasets and releases. See docs/dataset-format.md."""

import copy
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

from actlets_common.errors import DatasetError
from actlets_common.io.checksums import compute_stream_checksum
from actlets_common.io.zips import ZipLimits, read_array, validate_archive
from actlets_common.logging import get_logger
from mocap_synth.annotation.tracks import OPTIONAL_TRACK_KEYS, REQUIRED_TRACK_KEYS, Tracks

from .layout import HEADER_NAME, MANIFEST_NAME, RELEASE_NAME, get_clip_path
from .limits import MAX_MANIFEST_BYTES, MAX_RECORD_BYTES, MAX_TRACKS_BYTES, validate_file
from .records import (
    FORMAT_VERSION,
    RELEASE_FORMAT,
    SPLITS,
    Clip,
    FormatVersions,
    Header,
    Release,
    ReleasedClip,
    parse_record,
)
from .run_state import describe_unfinished_render, validate_no_active_render
from .seal import has_valid_seal
from .shards import open_member

if TYPE_CHECKING:
    from actlets_common.video.source import Video

logger = get_logger(__name__)

# numpy and zipfile raise any of these, depending on which byte of an .npz file is corrupt.
_NPZ_ERRORS = (
    OSError,
    EOFError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


class SealError(DatasetError):
    """A manifest record parses but does not match its seal: it is corrupt or was edited."""

    clip: Clip


@dataclass(frozen=True)
class Dataset:
    """A rendered dataset, or a release of one, opened for reading."""

    directory: Path
    header: Header
    clips: tuple[Clip, ...]
    release: Release | None = None

    @classmethod
    def open(cls, folder: str | Path, *, split: str | None = None) -> Self:
        """Open a dataset or a release. `split` selects a release's train, validation or test."""
        directory = Path(folder)
        if not (directory / HEADER_NAME).exists():
            validate_no_active_render(directory)  # It writes the header once Blender has started.
        header, release = read_header(directory)
        if split is not None and not release:
            raise DatasetError(
                f"{directory}: a dataset has no splits, got split={split!r}. "
                "`actlets release` creates them."
            )
        if split not in (None, *SPLITS):
            raise DatasetError(f"split must be one of {', '.join(SPLITS)}, got {split!r}")
        clips = []
        for record in read_manifest(directory, is_release=bool(release)):
            if isinstance(record, DatasetError):
                raise record
            if split is None or (isinstance(record, ReleasedClip) and record.split == split):
                clips.append(record)
        if not clips:
            validate_no_active_render(directory)
        if message := describe_unfinished_render(directory):
            if not clips:
                raise DatasetError(f"{message}.")
            logger.info("note: %s.", message)
        return cls(directory, header, tuple(clips), release)

    def file(self, clip: Clip, suffix: str) -> Path | None:
        """Return the path of the clip's `.mp4`, `.npz` or `.h5` file, or None inside a shard."""
        return None if isinstance(clip, ReleasedClip) else self.get_display_path(clip, suffix)

    def get_display_path(self, clip: Clip, suffix: str) -> Path:
        """Return the file's path for messages. In a release it is `<shard>/<member>`."""
        if isinstance(clip, ReleasedClip):
            return self.directory / clip.shard / f"{clip.key}{suffix}"
        return get_clip_path(self.directory, clip.id, suffix)

    def stream(self, clip: Clip, suffix: str) -> BinaryIO:
        """Open one of the clip's files as a seekable binary stream."""
        path = self.get_display_path(clip, suffix)
        try:
            if not isinstance(clip, ReleasedClip):
                validate_file(path)
                return path.open("rb")
            if (member := clip.members.get(suffix.removeprefix("."))) is None:
                raise DatasetError(f"{path}: no such file")
            shard_path = self.directory / clip.shard
            validate_file(shard_path)
            return open_member(shard_path, *member)
        except OSError as error:
            raise DatasetError(f"{path}: cannot be read ({error.strerror})") from error

    def read(self, clip: Clip, suffix: str) -> bytes:
        """Return the content of one of the clip's files."""
        with self.stream(clip, suffix) as stream:
            return stream.read()

    def compute_checksum(self, clip: Clip, suffix: str) -> str:
        """Compute the SHA-256 of one of the clip's files."""
        with self.stream(clip, suffix) as stream:
            return compute_stream_checksum(stream)

    def verify_checksum(self, clip: Clip, suffix: str) -> None:
        """Raise DatasetError if the file is missing or its SHA-256 differs from the manifest."""
        actual_checksum = self.compute_checksum(clip, suffix)
        if actual_checksum != clip.checksums.get(suffix.removeprefix("."), actual_checksum):
            path = self.get_display_path(clip, suffix)
            raise DatasetError(f"{path}: checksum does not match the manifest")

    def video(self, clip: Clip) -> Video:
        """Return the clip's video. Nothing is decoded until its frames are iterated."""
        from actlets_common.video.source import Video  # imports OpenCV and PyAV

        if path := self.file(clip, ".mp4"):
            return Video(path, min_frame_count=1)
        # Omit the clip list, so that the opener is cheap to pickle.
        opener = partial(copy.replace(self, clips=()).stream, clip, ".mp4")
        return Video(self.get_display_path(clip, ".mp4"), opener=opener, min_frame_count=1)

    def tracks(self, clip: Clip, *, optional: bool = True) -> Tracks:
        """Read the clip's tracks. `optional=False` skips the optional arrays, halving the time."""
        keys = [*REQUIRED_TRACK_KEYS, *OPTIONAL_TRACK_KEYS] if optional else REQUIRED_TRACK_KEYS
        try:
            with self.stream(clip, ".npz") as stream, zipfile.ZipFile(stream) as archive:
                validate_archive(archive, ZipLimits(max_unpacked_bytes=MAX_TRACKS_BYTES))
                stored_keys = [key for key in keys if f"{key}.npy" in archive.namelist()]
                if missing_keys := [key for key in REQUIRED_TRACK_KEYS if key not in stored_keys]:
                    raise ValueError(f"missing arrays: {', '.join(missing_keys)}")
                arrays = {key: read_array(archive, f"{key}.npy") for key in stored_keys}
        except _NPZ_ERRORS as error:
            path = self.get_display_path(clip, ".npz")
            raise DatasetError(f"{path}: cannot read the tracks: {error}") from error
        return Tracks.from_arrays(arrays)


def read_header(directory: Path) -> tuple[Header, Release | None]:
    """Read the dataset header in `directory` and, if it is a release, the release record."""
    if not directory.is_dir():
        cause = "is not a directory" if directory.exists() else "no such directory"
        raise DatasetError(f"{directory}: {cause}. Pass the directory of a dataset or a release.")
    path = directory / (HEADER_NAME if (directory / HEADER_NAME).is_file() else RELEASE_NAME)
    if not path.is_file():
        raise DatasetError(
            f"{directory}: not a dataset: it contains neither {HEADER_NAME} nor {RELEASE_NAME}. "
            "`actlets render` creates a dataset."
        )
    validate_file(path, MAX_RECORD_BYTES)
    content = path.read_bytes()
    # Check the versions first, because a newer format may have other fields.
    versions = parse_record(FormatVersions, content, str(path))
    _validate_format_version(directory, "dataset", versions.format_version, FORMAT_VERSION)
    _validate_format_version(directory, "release", versions.release_format, RELEASE_FORMAT)
    if path.name == HEADER_NAME:
        return parse_record(Header, content, str(path)), None
    release = parse_record(Release, content, str(path))
    _validate_format_version(directory, "dataset", release.dataset.format_version, FORMAT_VERSION)
    return release.dataset, release


def read_manifest(
    directory: Path, *, is_release: bool = False, check_seals: bool = False
) -> Iterator[Clip | DatasetError]:
    """Yield the clip of every manifest record, or the error if the record is invalid."""
    path = directory / MANIFEST_NAME
    if not is_release and not path.exists():
        return
    validate_file(path, MAX_MANIFEST_BYTES)
    with path.open("rb") as lines:
        for line_number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            source = f"{path}, line {line_number}"
            try:
                clip = parse_record(ReleasedClip if is_release else Clip, line, source)
            except DatasetError as error:
                yield error
                continue
            if check_seals and not has_valid_seal(line):
                seal_error = SealError(
                    f"{source}: {clip.id} does not match its seal. If the edit was intentional, "
                    "remove the seal"
                )
                seal_error.clip = clip
                yield seal_error
            else:
                yield clip


def _validate_format_version(
    directory: Path, format_name: str, version: int, max_version: int
) -> None:
    if version > max_version:
        raise DatasetError(
            f"{directory}: {format_name} format {version} is newer than this version of "
            f"actlets supports ({max_version}). Upgrade actlets."
        )
