"""Parallel feature extraction for many clips, skipping those that are cached."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.io.checksums import compute_checksum
from actlets_common.logging import get_logger
from actlets_common.parallel.executor import Executor
from actlets_common.video.source import READER_REVISION, Video, VideoError, list_frame_files

from .cache import CacheEntry, FeatureCache
from .channels import Arrays, Channel, Clip

logger = get_logger(__name__)

_WARNINGS_KEY = "video_warnings"


@dataclass(frozen=True)
class ClipSource:
    """A video file or directory of frames to read. `fps` overrides its timestamps."""

    path: Path
    fps: float | None = None
    mirrored: bool = False

    def open_clip(self) -> Clip:
        """Create the clip. Nothing is decoded until its frames are read."""
        return Clip(Video(self.path, self.fps), mirrored=self.mirrored)


@dataclass(frozen=True)
class ExtractedClip:
    """A clip's content digest, and its cache entries by channel name."""

    content_digest: str
    entries: Mapping[str, CacheEntry]


@dataclass(frozen=True)
class ExtractionResult:
    """The extracted clips. `failures` and `warnings` name their files and are already logged."""

    clips: Mapping[ClipSource, ExtractedClip]
    failures: Mapping[Path, ActletsError]
    warnings: Sequence[str]

    def get_features(self, channel: Channel, sources: Iterable[ClipSource]) -> CachedFeatures:
        """Return the features of `channel`, in the order of `sources`."""
        return CachedFeatures([self.clips[source].entries[channel.name] for source in sources])


@dataclass(frozen=True)
class CachedFeatures(Sequence[Arrays]):
    """One channel's features for a sequence of clips, read from disk on each access."""

    entries: Sequence[CacheEntry]

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return CachedFeatures(self.entries[index])
        arrays = self.entries[index].read()
        del arrays[_WARNINGS_KEY]
        return arrays

    def select_clips(self, indices: Iterable[int]) -> CachedFeatures:
        """Return the features of the clips at `indices`, without reading them."""
        return CachedFeatures([self.entries[index] for index in indices])

    def encode_clips(self, channel: Channel, codebook: Arrays) -> np.ndarray:
        """Encode the N clips into an (N, D) float32 matrix, preallocated to avoid a second copy."""
        first_vector = channel.encode(self[0], codebook)
        vectors = np.empty((len(self), len(first_vector)), np.float32)
        vectors[0] = first_vector
        for index in range(1, len(self)):
            vectors[index] = channel.encode(self[index], codebook)
        return vectors


def extract_features(
    sources: Sequence[ClipSource],
    channels: Sequence[Channel],
    cache: FeatureCache,
    executor: Executor,
) -> ExtractionResult:
    """Compute the features that `cache` lacks. A failed clip is logged and skipped."""
    failures: dict[Path, ActletsError] = {}

    def record_failure(path: Path, error: ActletsError) -> None:
        if path not in failures:
            failures[path] = error
            logger.info("skipped %s", error)

    digests: dict[Path, str] = {}
    for path in dict.fromkeys(source.path for source in sources):
        try:
            digests[path] = compute_content_digest(path)
        except VideoError as error:
            record_failure(path, error)

    settings = {channel.name: dict(channel.settings()) for channel in channels}
    clips: dict[ClipSource, ExtractedClip] = {}
    for source in (source for source in sources if source.path in digests):
        source_key = (digests[source.path], source.fps, source.mirrored, READER_REVISION)
        entries = {name: cache.get_entry(name, settings[name], source_key) for name in settings}
        clips[source] = ExtractedClip(digests[source.path], entries)

    jobs = [
        (source, clip)
        for source, clip in clips.items()
        if not all(entry.exists() for entry in clip.entries.values())
    ]
    jobs.sort(key=lambda job: -job[0].path.stat().st_size)  # Largest first, to balance the load.
    for (source, _), result in executor.map(
        partial(_extract_clip, channels),
        jobs,
        description="Features",
        ordered=False,
        get_name=lambda job: job[0].path,
        isolated=len(clips) > 1,  # The only uncached clip may be one that crashes the decoder.
    ):
        if isinstance(result, ActletsError):
            record_failure(source.path, result)
    cache.refresh_listings()

    clips = {source: clip for source, clip in clips.items() if source.path not in failures}
    warnings = dict.fromkeys(
        f"{source.path}: {cause}"
        for source, clip in clips.items()
        for cause in clip.entries[channels[0].name].read(_WARNINGS_KEY)[_WARNINGS_KEY]
    )
    for warning in warnings:
        logger.warning("%s", warning)
    return ExtractionResult(clips, dict(sorted(failures.items())), list(warnings))


def _extract_clip(channels: Sequence[Channel], job: tuple[ClipSource, ExtractedClip]) -> None:
    source, extracted_clip = job
    # Otherwise one file's features could be cached under another file's digest.
    if compute_content_digest(source.path) != extracted_clip.content_digest:
        raise VideoError(
            f"{source.path}: has changed during the run, or differs on a worker's machine"
        )
    clip = source.open_clip()
    for channel in channels:
        entry = extracted_clip.entries[channel.name]
        if not entry.exists():
            features = channel.extract(clip)
            # Files with identical content share the entry, so it must not contain the path.
            causes = [warning.removeprefix(f"{source.path}: ") for warning in clip.video.warnings]
            entry.write({**features, _WARNINGS_KEY: np.array(causes, str)})


def compute_content_digest(path: Path) -> str:
    """Compute a SHA-256 digest of a video file or a directory of frames, ignoring its name."""
    if path.exists() and not (path.is_dir() or path.is_file()):
        raise VideoError(f"{path}: cannot be read (not a regular file)")
    digest = hashlib.sha256()
    try:
        for file_path in list_frame_files(path) if path.is_dir() else [path]:
            digest.update(bytes.fromhex(compute_checksum(file_path)))
    except OSError as error:
        raise VideoError(f"{path}: cannot be read ({error.strerror})") from error
    return digest.hexdigest()
