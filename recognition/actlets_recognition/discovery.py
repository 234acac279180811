"""Discovery of clips (video files and frame directories) in a directory tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from actlets_common.errors import DatasetError
from actlets_common.io.images import IMAGE_SUFFIXES
from actlets_common.io.listing import list_visible_entries
from actlets_common.io.outputs import is_output_directory
from actlets_common.logging import get_logger
from actlets_common.video.frame_files import (
    are_unrelated_stills,
    find_series,
    list_frame_files,
    select_frame_files,
)
from actlets_common.video.source import VIDEO_SUFFIXES

logger = get_logger(__name__)

MAX_DEPTH = 12
# The images of a larger directory are compared only when it is read, which keeps discovery fast.
_MAX_COMPARED_FRAME_COUNT = 15
_MAX_NAMES_PER_SUFFIX = 20
# Benchmarks include labels, splits, documentation, and frames that duplicate their videos.
_ANNOTATION_SUFFIXES = IMAGE_SUFFIXES | frozenset(
    {"", ".csv", ".doc", ".html", ".json", ".m", ".mat", ".md", ".pdf", ".txt", ".xgtf", ".xml"}
)


def walk_directories(root: Path, _ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield `root` and its visible descendants, following symlinks that do not form a cycle."""
    if root.resolve() in _ancestors:
        return
    if len(_ancestors) > MAX_DEPTH:
        raise DatasetError(f"{root}: exceeds the maximum directory depth of {MAX_DEPTH}")
    yield root
    for entry in list_visible_entries(root):
        if entry.is_dir():
            yield from walk_directories(entry, (*_ancestors, root.resolve()))


def list_videos(directory: Path) -> list[Path]:
    """List the video files in `directory`. Broken symlinks are included, to be reported later."""
    entries = list_visible_entries(directory)
    return [path for path in entries if path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()]


def find_clips(root: Path) -> list[Path]:
    """Find the video files and frame directories under `root`, recursively.

    A frame directory is skipped if it contains a video, or if a sibling video has the same stem.
    """
    clips = []
    video_stems: set[Path] = set()
    for directory in walk_directories(root):
        videos = list_videos(directory)
        clips += videos
        video_stems.update(video.with_suffix("") for video in videos)
        if videos or directory == root or directory in video_stems:
            continue
        if _is_frame_directory(directory):
            clips.append(directory)
    return clips


def expand_clip_paths(paths: Iterable[Path]) -> list[Path]:
    """Replace each directory of clips by its clips, and log a warning for its non-clip files."""
    clips = []
    for path in paths:
        directory_clips = find_clips(path) if path.is_dir() else []
        clips += directory_clips or [path]
        if path.is_dir() and (
            skipped_paths := _list_non_clip_files(path, directory_clips or [path])
        ):
            logger.warning("%s: %s", path, describe_skipped_files(skipped_paths, path))
    return clips


def find_skipped_files(root: Path, *, ignore_annotations: bool = False) -> list[Path]:
    """Find the visible files under `root` that belong to none of the clips of `find_clips`.

    `ignore_annotations` omits the file types that accompany the videos of a published benchmark.
    """
    ignored_suffixes = _ANNOTATION_SUFFIXES if ignore_annotations else ()
    paths = _list_non_clip_files(root, find_clips(root))
    return [path for path in paths if path.suffix.lower() not in ignored_suffixes]


def describe_skipped_files(paths: Sequence[Path], root: Path) -> str:
    """Format the count of `paths`, and the first paths of each suffix relative to `root`."""
    paths_by_suffix = defaultdict(list)
    for path in paths:
        paths_by_suffix[path.suffix.lower()].append(path)
    names = []
    for suffix, suffix_paths in paths_by_suffix.items():
        names += [str(path.relative_to(root)) for path in suffix_paths[:_MAX_NAMES_PER_SUFFIX]]
        if (omitted_count := len(suffix_paths) - _MAX_NAMES_PER_SUFFIX) > 0:
            names.append(f"{omitted_count:,} more {suffix or 'without a suffix'}")
    summary = (
        "1 file that is neither a video nor a frame"
        if len(paths) == 1
        else f"{len(paths):,} files that are neither videos nor frames"
    )
    return f"Skipped {summary} of a clip: {', '.join(names)}"


def get_clip_name(clip_path: Path) -> str:
    """Return the name of a frame directory, or the stem of a video file."""
    return clip_path.name if clip_path.is_dir() else clip_path.stem


def _list_non_clip_files(root: Path, clips: Iterable[Path]) -> list[Path]:
    """List the visible files under `root` that are neither among `clips` nor their frames."""
    used_paths = set()
    for clip in clips:
        used_paths.update(select_frame_files(list_frame_files(clip)) if clip.is_dir() else [clip])
    return [
        path
        for directory in walk_directories(root)
        if not is_output_directory(directory, "predict")
        for path in list_visible_entries(directory)
        if path not in used_paths and not path.is_dir()
    ]


def _is_frame_directory(directory: Path) -> bool:
    """Return whether `directory` is a clip. Multiple numbered series are reported on reading."""
    paths = list_frame_files(directory)
    # The PNG files in an output directory of `actlets predict` are timeline plots, not frames.
    if len(paths) < 2 or is_output_directory(directory, "predict"):
        return False
    if len(paths) > _MAX_COMPARED_FRAME_COUNT or len(find_series(paths)) > 1:
        return True
    return not are_unrelated_stills(select_frame_files(paths))
