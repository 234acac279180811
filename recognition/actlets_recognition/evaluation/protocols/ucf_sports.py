"""The UCF-Sports protocol. The dataset's 13 action directories map to 10 classes."""

from pathlib import Path
from typing import ClassVar

from actlets_common.video.frame_files import list_frame_files, select_frame_files
from actlets_common.video.source import DEFAULT_FPS, Video, VideoError

from ...discovery import find_clips, list_videos, walk_directories
from ...features.extraction import ClipSource
from .base import EvaluationProtocol, Example, deduplicate_clips

_COUNTING_HEIGHT = 16  # pixels; the frames are discarded
_CLASS_BY_ACTION = {
    "diving-side": "dive",
    "golf-swing-back": "golf_swing",
    "golf-swing-front": "golf_swing",
    "golf-swing-side": "golf_swing",
    "kicking-front": "kick",
    "kicking-side": "kick",
    "lifting": "lift",
    "riding-horse": "ride",
    "run-side": "run",
    "skateboarding-front": "skateboard",
    "swing-bench": "swing_bench",
    "swing-sideangle": "swing_high_bar",
    "walk-front": "walk",
}


class UcfSportsProtocol(EvaluationProtocol):
    name = "ucf-sports"
    title = "UCF-Sports"
    split_description = "Leave one clip out, training on the other clips and their mirror images."
    layout_description = (
        "<action>/<number>/, such as Diving-Side/001/, with a video or JPEG frames in it"
    )
    official_clip_counts: ClassVar = {
        "dive": 14,
        "golf_swing": 18,
        "kick": 20,
        "lift": 6,
        "ride": 12,
        "run": 13,
        "skateboard": 12,
        "swing_bench": 20,
        "swing_high_bar": 13,
        "walk": 22,
    }
    paper_accuracy: ClassVar = {
        "dive": (100.00, 100.00, 100.00),
        "golf_swing": (61.25, 51.25, 90.00),
        "kick": (90.00, 100.00, 100.00),
        "lift": (100.00, 83.33, 100.00),
        "ride": (75.00, 50.00, 58.33),
        "run": (76.19, 52.38, 69.05),
        "skateboard": (0.00, 33.33, 25.00),
        "swing_bench": (85.00, 100.00, 95.00),
        "swing_high_bar": (91.67, 91.67, 91.67),
        "walk": (90.91, 81.82, 95.45),
    }

    def find_examples(self) -> list[Example]:
        directory_by_key = deduplicate_clips(
            ((directory.parent.name.lower(), directory.name), directory)
            for directory in walk_directories(self.directory)
            if directory.parent.name.lower() in _CLASS_BY_ACTION and directory.name.isdigit()
        )
        clip_directories = set(directory_by_key.values())
        unmatched_paths = [
            path
            for path in find_clips(self.directory)
            if path not in clip_directories and clip_directories.isdisjoint(path.parents)
        ]
        self.record_skipped_paths(unmatched_paths, "clip(s) outside the numbered directories")
        examples = []
        for (action, number), directory in sorted(directory_by_key.items()):
            path = _find_clip_path(directory)
            for mirrored in (False, True):
                # JPEG clips have no timestamps, so all clips are read at one nominal frame rate.
                source = ClipSource(path, DEFAULT_FPS, mirrored=mirrored)
                examples.append(Example(source, _CLASS_BY_ACTION[action], f"{action}/{number}"))
        return examples


def _find_clip_path(directory: Path) -> Path:
    """Return the video or frame directory with the most frames. Ties select the video."""
    frame_directories = [
        path for path in (directory, directory / "jpeg") if path.is_dir() and list_frame_files(path)
    ]
    candidates = [*list_videos(directory), *frame_directories] or [directory]
    return max(candidates, key=_count_frames) if len(candidates) > 1 else candidates[0]


def _count_frames(path: Path) -> int:
    """Count a clip's frames, or return 0 if it is unreadable. A header's count may be wrong."""
    if path.is_dir():
        return len(select_frame_files(list_frame_files(path)))
    try:
        return sum(1 for _ in Video(path).frames(height=_COUNTING_HEIGHT))
    except VideoError:
        return 0
