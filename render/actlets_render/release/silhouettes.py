"""The visible pixels of the character in each frame, from the most accurate available data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from mocap_synth.annotation.tracks import Tracks
from mocap_synth.character.joints import BONES

from ..dataset.clip_files import list_stored_passes, read_passes
from ..dataset.reader import Dataset
from ..dataset.records import Clip

_MAX_BATCH_PIXELS = 32 << 20
_CANVAS_SIDE_PIXELS = 96
_MIN_EDGE_DISPLACEMENT = 0.1  # as a fraction of the canvas
# The width of the limb that ends at each joint, as a fraction of the standing height.
_LIMB_WIDTHS = {
    "neck": 0.115,
    "pelvis": 0.17,
    "shoulder": 0.07,
    "elbow": 0.055,
    "wrist": 0.05,
    "hip": 0.11,
    "knee": 0.085,
    "ankle": 0.07,
}


class Silhouettes(NamedTuple):
    """The visible pixels of T frames."""

    boxes: np.ndarray  # (T, 4) x, y, width and height, from the image's corner
    areas: np.ndarray  # (T,) in pixels; 0 if the character is not visible
    encoded_masks: list[str] | None = None  # the `counts` of COCO's compressed RLE


def measure_silhouettes(
    dataset: Dataset, clip: Clip, tracks: Tracks, frame_size: tuple[int, int]
) -> Silhouettes:
    """Measure the visible pixels of `clip`, whose `frame_size` is (W, H).

    The source is the mask or parts pass, else `visible_box` and `visible_area`, else an estimate.
    """
    for pass_name in list_stored_passes(dataset):
        if pass_name in ("mask", "parts"):
            encodings = list(_encode_masks(dataset, clip, pass_name, frame_size))
            return Silhouettes(
                coco_mask.toBbox(encodings),
                # One at a time, because `area` overflows a uint8 on a list of over 255.
                np.array([coco_mask.area(encoding) for encoding in encodings]),
                [encoding["counts"].decode() for encoding in encodings],
            )
    if tracks.visible_box is not None and tracks.visible_area is not None:
        return Silhouettes(np.add(tracks.visible_box, [0.5, 0.5, 0, 0]), tracks.visible_area)
    return estimate_silhouettes(tracks, frame_size, bool(getattr(clip, "occluders", True)))


def estimate_silhouettes(
    tracks: Tracks, frame_size: tuple[int, int], has_occluders: bool
) -> Silhouettes:
    """Estimate the visible pixels by drawing the limbs, for the tracks of actlets 0.2.

    `frame_size` is (W, H) in pixels. A frame without a visible joint has an area of 0.
    """
    joint_names, pixels = tracks.joint_names.tolist(), tracks.joints_2d.astype(float) + 0.5
    bones = [bone for bone in BONES if set(bone) <= set(joint_names)]
    joint_indices = [joint_names.index(name) for bone in bones for name in bone]
    bone_joints = np.array(joint_indices, int).reshape(-1, 2)
    limb_widths = np.array([_LIMB_WIDTHS[end.rpartition("_")[2]] for _, end in bones])
    is_visible = tracks.visible.astype(bool)
    boxes, areas = _compute_full_boxes(tracks, frame_size), np.zeros(len(pixels))
    for frame_index in np.flatnonzero(is_visible.any(axis=1) & (boxes[:, 2:] > 0).all(axis=1)):
        corner, box_size = boxes[frame_index, :2], boxes[frame_index, 2:]
        scale = _CANVAS_SIDE_PIXELS / box_size.max()
        endpoints = (pixels[frame_index, bone_joints] - corner) * scale
        thicknesses = limb_widths * tracks.height_px[frame_index] * scale
        canvas = _draw_limbs(box_size * scale, endpoints, thicknesses)
        # Without occluders, an invisible limb is behind the body and so inside its silhouette.
        if has_occluders and not is_visible[frame_index].all():
            full_bounds = _find_bounds(canvas)
            is_end_visible = is_visible[frame_index, bone_joints]
            # A limb with one invisible endpoint is drawn up to its midpoint.
            endpoints = np.where(
                is_end_visible[..., None], endpoints, endpoints.mean(axis=1, keepdims=True)
            )
            is_drawn = is_end_visible.any(axis=1)
            canvas = _draw_limbs(box_size * scale, endpoints[is_drawn], thicknesses[is_drawn])
            # A bound that is not displaced retains its value, which includes hands and feet.
            visible_bounds = _find_bounds(canvas)
            is_displaced = (
                np.abs(visible_bounds - full_bounds) > _MIN_EDGE_DISPLACEMENT * _CANVAS_SIDE_PIXELS
            )
            min_offset, max_offset = np.where(
                is_displaced,
                np.minimum(visible_bounds / scale, box_size),
                np.outer((0, 1), box_size),
            )
            boxes[frame_index] = [*(corner + min_offset), *(max_offset - min_offset)]
        areas[frame_index] = min(cv2.countNonZero(canvas) / scale**2, boxes[frame_index, 2:].prod())
    return Silhouettes(boxes, areas)


def _draw_limbs(
    canvas_size: np.ndarray, endpoints: np.ndarray, thicknesses: np.ndarray
) -> np.ndarray:
    """Draw lines between `endpoints` (N, 2, 2) on a new canvas of `canvas_size` (W, H) pixels."""
    canvas = np.zeros(np.ceil(canvas_size[::-1]).astype(int), np.uint8)
    points = endpoints.clip(-1e4, 1e4).astype(int).tolist()
    for (start, end), thickness in zip(points, thicknesses.clip(1, 1e3), strict=True):
        cv2.line(canvas, start, end, 1, int(thickness))
    return canvas


def _find_bounds(canvas: np.ndarray) -> np.ndarray:
    """Return the corners [[left, top], [right, bottom]] of the nonzero pixels."""
    x, y, width, height = cv2.boundingRect(canvas)
    return np.array([[x, y], [x + width, y + height]])


def _encode_masks(
    dataset: Dataset, clip: Clip, pass_name: str, frame_size: tuple[int, int]
) -> Iterator[Any]:
    batch_frame_count = max(1, _MAX_BATCH_PIXELS // (frame_size[0] * frame_size[1]))
    for start_index in range(0, clip.frames, batch_frame_count):
        frame_indices = range(start_index, min(start_index + batch_frame_count, clip.frames))
        for values in read_passes(dataset, clip, [pass_name], frame_indices, frame_size)[pass_name]:
            # RLE is column-major, and OpenCV transposes faster than numpy.
            yield coco_mask.encode(cv2.transpose((values != 0).view(np.uint8)).T)


def _compute_full_boxes(tracks: Tracks, frame_size: tuple[int, int]) -> np.ndarray:
    """Return (T, 4) boxes from the image's corner that include the occluded parts."""
    if tracks.box is not None:
        return np.add(tracks.box, [0.5, 0.5, 0, 0], dtype=float)
    pixels = tracks.joints_2d.astype(float) + 0.5
    margins = max(_LIMB_WIDTHS.values()) / 2 * tracks.height_px[:, None]
    min_corner = np.clip(pixels.min(axis=1) - margins, 0, frame_size)
    max_corner = np.clip(pixels.max(axis=1) + margins, 0, frame_size)
    return np.c_[min_corner, max_corner - min_corner]
