"""Output files of `actlets detect`: detections.json and overlay.mp4, both written as streams."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from threadpoolctl import threadpool_limits

from actlets_common.errors import ActletsError
from actlets_common.io.atomic import write_atomically
from actlets_common.io.outputs import prepare_output_directory
from actlets_common.logging import get_logger
from actlets_common.progress import show_progress
from actlets_common.video.writer import open_video_writer

from ..features.extraction import compute_content_digest
from .detection import Detection, DetectionStep, VideoScanner
from .detection_overlay import OVERLAY_FPS, render_overlay_frames
from .stored_paths import format_stored_path

logger = get_logger(__name__)

DETECTIONS_FORMAT_VERSION = 1


@dataclass(frozen=True)
class DetectionResult:
    """The paths of the files that `detect` wrote, and the number of detections."""

    json: Path
    overlay: Path
    count: int


def detect(
    video: str | Path,
    out: str | Path,
    *,
    bank: str | Path | None = None,
    recipe: str | None = None,
    threshold: float = 0.0,
) -> DetectionResult:
    """Detect actlets in `video`, and write detections.json and overlay.mp4 to the directory `out`.

    Existing results for a different video are renamed with a numeric suffix.
    """
    scanner = VideoScanner(video, bank, recipe)
    json_path, overlay_path = Path(out, "detections.json"), Path(out, "overlay.mp4")
    if overlay_path.exists() and overlay_path.samefile(scanner.video_path):
        raise ActletsError(
            f"{video}: would be overwritten by its own overlay. Pass another directory as --out."
        )
    video_digest = compute_content_digest(scanner.video_path)
    prepare_output_directory(Path(out), "detect")
    with (
        write_atomically(json_path) as temporary_json_path,
        write_atomically(overlay_path) as temporary_overlay_path,
        temporary_json_path.open("w") as json_file,
        open_video_writer(temporary_overlay_path, OVERLAY_FPS, crf=23) as write_frame,
        show_progress("Frames", None) as advance_progress,
        threadpool_limits(1),
    ):
        json_writer = _DetectionJsonWriter(json_file)
        json_writer.write_header(scanner, video_digest)
        steps = map(json_writer.write_step, scanner.iterate_steps(threshold))
        for frame in render_overlay_frames(scanner, steps):
            write_frame(frame)
            advance_progress(1)
        json_writer.write_footer()
        existing_paths = [path for path in (json_path, overlay_path) if path.exists()]
        if existing_paths and not _has_video_digest(json_path, video_digest):
            _back_up_files(existing_paths)
    return DetectionResult(json_path, overlay_path, json_writer.detection_count)


class _DetectionJsonWriter:
    """A streaming writer of one JSON object: the header on line 1, then one detection per line."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.detection_count = 0

    def write_header(self, scanner: VideoScanner, video_digest: str) -> None:
        header = {
            "format_version": DETECTIONS_FORMAT_VERSION,
            "video": format_stored_path(scanner.video_path),
            "video_digest": video_digest,
            "width": scanner.frame_width,
            "height": scanner.frame_height,
            "recipe": scanner.bank.recipe,
            "detections": [],
        }
        self._file.write(json.dumps(header).removesuffix("]}"))

    def write_step(self, step: DetectionStep) -> DetectionStep:
        """Append the detections of `step`, and return `step` for the next consumer."""
        for detection in step.detections:
            separator = ",\n" if self.detection_count else "\n"
            self._file.write(separator + json.dumps(_serialize_detection(detection)))
            self.detection_count += 1
        return step

    def write_footer(self) -> None:
        self._file.write("\n]}\n")


def _serialize_detection(detection: Detection) -> dict[str, object]:
    return {
        "time": round(detection.time, 3),
        "joint": detection.joint,
        "x": round(detection.x, 1),
        "y": round(detection.y, 1),
        "score": round(detection.score, 3),
        "actlet": detection.actlet,
        "height": round(detection.height, 1),
        "trajectory": [
            [round(time, 3), round(x, 1), round(y, 1)]
            for time, x, y in detection.trajectory.tolist()
        ],
    }


def _has_video_digest(json_path: Path, video_digest: str) -> bool:
    """Return whether `json_path` exists and its header line contains `video_digest`."""
    if not json_path.exists():
        return False
    with json_path.open("rb") as file:
        return video_digest.encode() in file.readline()


def _back_up_files(paths: list[Path]) -> None:
    """Rename `paths` with the lowest numeric suffix that is unused for all of them."""
    for suffix_number in itertools.count(1):
        backup_paths = [path.with_stem(f"{path.stem}-{suffix_number}") for path in paths]
        if not any(map(Path.exists, backup_paths)):
            break
    for path, backup_path in zip(paths, backup_paths, strict=True):
        path.rename(backup_path)
    logger.info(
        "note: renamed the results of another video to %s", " and ".join(map(str, backup_paths))
    )
