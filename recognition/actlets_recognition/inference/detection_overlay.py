"""Rendering of actlet detections over the frames of their video."""

from collections.abc import Iterable, Iterator
from itertools import chain

import cv2
import numpy as np

from actlets_common.video.source import Video

from .detection import Detection, DetectionStep, VideoScanner

OVERLAY_FPS = 25
# Bounds on the overlay's shorter side. Upscaling keeps lines and text legible.
_MIN_SHORT_SIDE_PIXELS, _MAX_SHORT_SIDE_PIXELS = 480, 720
_RGB_BY_JOINT_TYPE = {
    "head": (255, 225, 60),
    "shoulder": (200, 140, 255),
    "elbow": (255, 150, 40),
    "wrist": (255, 75, 100),
    "pelvis": (240, 240, 240),
    "knee": (80, 230, 120),
    "ankle": (50, 200, 255),
}
_DEFAULT_RGB, _OUTLINE_RGB, _TEXT_RGB = (180, 180, 180), (15, 15, 15), (235, 235, 235)
_SUBPIXEL_BITS = 4


def render_overlay_frames(
    scanner: VideoScanner, steps: Iterable[DetectionStep]
) -> Iterator[np.ndarray]:
    """Yield (H, W, 3) uint8 RGB frames at `OVERLAY_FPS`, each with its nearest step's detections.

    `steps` is consumed to its end, even if the frames end first.
    """
    source_width, source_height = scanner.frame_width, scanner.frame_height
    short_side = min(source_width, source_height)
    output_short_side = np.clip(short_side, _MIN_SHORT_SIDE_PIXELS, _MAX_SHORT_SIDE_PIXELS)
    # H.264 requires even dimensions.
    output_height = 2 * round(source_height * output_short_side / short_side / 2)
    scale = output_height / source_height
    output_width = 2 * round(source_width * scale / 2)
    bank_joint_types = {_get_joint_type(joint) for joint in scanner.bank.actlets.joint.tolist()}
    legend_labels = [name for name in _RGB_BY_JOINT_TYPE if name in bank_joint_types]

    remaining_steps = chain(steps, [DetectionStep(np.inf, [])])
    current_step, next_step = next(remaining_steps), next(remaining_steps)
    frames = Video(scanner.video_path).frames(
        height=min(output_height, source_height), fps=OVERLAY_FPS, colour=True
    )
    for frame_index, frame in enumerate(frames):
        time = frame_index / OVERLAY_FPS
        while time > (current_step.time + next_step.time) / 2:
            current_step, next_step = next_step, next(remaining_steps)
        image = cv2.resize(frame, (output_width, output_height), interpolation=cv2.INTER_CUBIC)
        image = cv2.convertScaleAbs(image, alpha=0.8)  # Darken for contrast with the markers.
        for detection in reversed(current_step.detections):
            _draw_detection(image, detection, time, scale)
        _draw_legend(image, legend_labels)
        yield image
    for _ in remaining_steps:
        pass


def _draw_detection(image: np.ndarray, detection: Detection, time: float, scale: float) -> None:
    """Draw the trajectory with increasing thickness, and a marker at its position at `time`."""
    times, positions = detection.trajectory[:, 0], detection.trajectory[:, 1:]
    current_position = [np.interp(time, times, coordinates) for coordinates in positions.T]
    pixel_positions = (np.vstack([positions, current_position]) + 0.5) * scale - 0.5
    fixed_point_positions = np.rint(pixel_positions.clip(-1e4, 1e4) * 2**_SUBPIXEL_BITS)
    *points, marker_centre = fixed_point_positions.astype(int).tolist()
    joint_colour = _RGB_BY_JOINT_TYPE.get(_get_joint_type(detection.joint), _DEFAULT_RGB)
    max_thickness = float(np.clip(detection.height * scale / 110, 2, 5))
    thicknesses = np.linspace(1, max_thickness, len(points) - 1).round().astype(int).tolist()
    for colour, padding in ((_OUTLINE_RGB, 2), (joint_colour, 0)):
        for start, end, thickness in zip(points, points[1:], thicknesses, strict=False):
            cv2.line(image, start, end, colour, thickness + padding, cv2.LINE_AA, _SUBPIXEL_BITS)
    for colour, padding_radius in ((_OUTLINE_RGB, 3), (joint_colour, 1.8)):
        radius = round((max_thickness + padding_radius) * 2**_SUBPIXEL_BITS)
        cv2.circle(image, marker_centre, radius, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)


def _draw_legend(image: np.ndarray, joint_types: list[str]) -> None:
    font, font_scale = cv2.FONT_HERSHEY_SIMPLEX, 0.4
    x, y = 10, len(image) - 8
    image[-24:] //= 3
    for joint_type in joint_types:
        cv2.circle(image, (x, y - 4), 4, _RGB_BY_JOINT_TYPE[joint_type], -1, cv2.LINE_AA)
        cv2.putText(image, joint_type, (x + 8, y), font, font_scale, _TEXT_RGB, 1, cv2.LINE_AA)
        x += cv2.getTextSize(joint_type, font, font_scale, 1)[0][0] + 22


def _get_joint_type(joint: str) -> str:
    """Remove the side prefix from a joint name: "left_wrist" gives "wrist"."""
    return joint.rpartition("_")[2]
