"""Spatio-temporal actlet detection: response peaks with non-maximum suppression."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import hypot
from pathlib import Path

import numpy as np

from actlets_common.logging import get_logger
from actlets_common.video.source import Video
from actlets_training.recipes import open_detector
from actlets_training.recipes.protocols import Responses

from ..features.selection import resolve_bank

logger = get_logger(__name__)

# Suppression radii in body heights: between detections of the same joint, and of any two joints.
_SAME_JOINT_RADIUS, _CROSS_JOINT_RADIUS = 0.18, 0.06
# In body heights. An actlet whose trajectory has a smaller extent represents a stationary joint.
_MIN_TRAJECTORY_EXTENT = 0.04
_MAX_DETECTIONS_PER_STEP = 24


@dataclass(frozen=True, eq=False)
class Detection:
    """One actlet detection.

    Times are in seconds. Coordinates are in pixels of the upright frame, with the origin at the
    centre of the top left pixel.
    """

    time: float
    joint: str
    x: float
    y: float
    score: float
    # Index of the actlet in the bank.
    actlet: int
    # Estimated standing height of the person, in pixels.
    height: float
    # (points, 3): time, x and y of the actlet's mean trajectory.
    trajectory: np.ndarray


@dataclass(frozen=True, eq=False)
class DetectionStep:
    """The detections of one time step, in descending order of score."""

    time: float
    detections: list[Detection]


class VideoScanner:
    """A streaming pass of a bank's detector over one video."""

    def __init__(
        self, video_path: str | Path, bank_path: str | Path | None, recipe: str | None
    ) -> None:
        self.bank = resolve_bank(bank_path, recipe)
        self.video_path = Path(video_path)
        self._detector = open_detector(self.bank)
        self._video = Video(self.video_path)
        self.frame_height, self.frame_width = next(self._video.frames()).shape

    def iterate_steps(self, threshold: float) -> Iterator[DetectionStep]:
        """Yield the detections that score above `threshold`, one time step at a time."""
        detector, actlets = self._detector, self.bank.actlets
        # (actlets, points, 2) positions in body heights, integrated from displacements.
        trajectories = np.pad(actlets.trajectory, ((0, 0), (1, 0), (0, 0))).cumsum(axis=1)
        is_moving = np.linalg.norm(np.ptp(trajectories, axis=1), axis=1) >= _MIN_TRAJECTORY_EXTENT
        trajectories -= detector.compute_anchors(trajectories)[:, None]
        point_count = trajectories.shape[1]
        time_offsets = (np.arange(point_count) - (point_count - 1) / 2) / detector.fps
        indices_by_joint = {
            str(joint): np.flatnonzero(actlets.joint == joint) for joint in np.unique(actlets.joint)
        }
        content_box = self._video.black_bars.get_content_box(self.frame_width, self.frame_height)
        content_origin, content_size = np.array(content_box[:2]), np.array(content_box[2:])

        frames = self._video.frames(height=detector.frame_height, fps=detector.fps, trim=True)
        for responses in detector.responses(frames):
            time = detector.get_reference_frame(responses) / detector.fps
            detections = []
            for joint, actlet_indices in indices_by_joint.items():
                peaks = _find_peaks(responses, actlet_indices, threshold, content_size)
                for actlet_index, score, cropped_position, body_height in peaks:
                    if not is_moving[actlet_index]:
                        continue
                    x, y = position = cropped_position + content_origin - 0.5
                    points = position + body_height * trajectories[actlet_index]
                    trajectory = np.column_stack([time + time_offsets, points])
                    detections.append(
                        Detection(time, joint, x, y, score, actlet_index, body_height, trajectory)
                    )
            yield DetectionStep(time, _suppress_overlaps(detections))
        for warning in self._video.warnings:
            logger.warning("%s", warning)


def find_actlets(
    video: str | Path,
    *,
    bank: str | Path | None = None,
    recipe: str | None = None,
    threshold: float = 0.0,
) -> Iterator[Detection]:
    """Yield the detections that score above `threshold` in time order, while decoding `video`."""
    for step in VideoScanner(video, bank, recipe).iterate_steps(threshold):
        yield from step.detections


def _suppress_overlaps(detections: list[Detection]) -> list[Detection]:
    """Apply greedy non-maximum suppression across all joints."""
    selected_detections: list[Detection] = []
    for candidate in sorted(detections, key=lambda detection: -detection.score):
        if all(
            hypot(candidate.x - selected_detection.x, candidate.y - selected_detection.y)
            > _CROSS_JOINT_RADIUS * selected_detection.height
            for selected_detection in selected_detections
        ):
            selected_detections.append(candidate)
    return selected_detections[:_MAX_DETECTIONS_PER_STEP]


def _find_peaks(
    responses: Responses, actlet_indices: np.ndarray, threshold: float, image_size: np.ndarray
) -> Iterator[tuple[int, float, np.ndarray, float]]:
    """Yield (actlet index, score, position, body height) for each local maximum of one joint.

    `image_size` is (width, height). It, the position and the body height are in pixels.
    """
    scores = responses.scores[:, actlet_indices]
    max_scores = scores.max(axis=1)
    positions, body_heights = responses.centres * image_size, responses.heights * image_size[1]
    is_candidate = max_scores > threshold
    for _ in range(_MAX_DETECTIONS_PER_STEP):
        if not is_candidate.any():
            return
        peak_index = np.where(is_candidate, max_scores, -np.inf).argmax()
        peak_score, body_height = max_scores[peak_index], body_heights[peak_index]
        distances = np.linalg.norm(positions - positions[peak_index], axis=1)
        # Adjacent grid points respond to the same joint, so the radius always includes them.
        grid_spacing = np.partition(distances, min(4, len(distances) - 1))[:5].max()
        is_neighbour = distances <= max(_SAME_JOINT_RADIUS * body_height, 1.5 * grid_spacing)
        is_candidate &= ~is_neighbour
        if max_scores[is_neighbour].max() > peak_score:
            continue  # Not a local maximum.
        best_column = scores[peak_index].argmax()
        weights = np.exp(2 * (scores[is_neighbour, best_column] - peak_score))
        position = np.average(positions[is_neighbour], axis=0, weights=weights)
        yield int(actlet_indices[best_column]), float(peak_score), position, float(body_height)
