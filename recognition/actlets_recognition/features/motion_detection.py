"""Detection of motion in a scene, as distinct from noise, exposure changes and camera motion."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

# All lengths are in pixels of greyscale frames of this height.
_FRAME_HEIGHT = 120
_MIN_FRAME_WIDTH = 32  # DIS cannot build its image pyramid from a narrower frame.
# Frames are compared at the first lag, and then at the second for slow motion.
_LAG_SECONDS, _SLOW_LAG_SECONDS = 0.2, 0.8
# A change is at least _MIN_PIXEL_COUNT pixels that differ by over _CHANGE_THRESHOLD grey levels.
_MIN_PIXEL_COUNT, _CHANGE_THRESHOLD = 6, 10
_MIN_DISPLACEMENT = 0.6
# In grey levels: the minimum reduction of the residual by which optical flow indicates motion, and
# the minimum residual that indicates motion which optical flow cannot track.
_MIN_EXPLAINED_RESIDUAL, _MIN_UNEXPLAINED_RESIDUAL = 5.0, 20.0
_NOISE_FACTOR = 4.0
_GRID_SPACING, _MIN_POINT_COUNT, _MIN_CONTRAST = 6, 12, 2.0
# As a fraction of the frame width: the background is wider than a standing person.
_MIN_INLIER_EXTENT = 0.45
_BORDER_WIDTH = 3
_ECC_ITERATION_COUNT = 6
# An inaccurate homography does not explain more moving pixels, so it is then not refined.
_MAX_MISALIGNED_PIXEL_COUNT = 200
_HISTOGRAM_STRIDE, _EXPOSURE_QUANTILES = 3, np.linspace(0.02, 0.98, 13)


def detect_changes(frames: Sequence[np.ndarray], fps: float) -> np.ndarray:
    """Flag the T uint8 `frames` that change beyond noise and exposure: (T,) bool.

    Camera motion counts as a change.
    """
    lag_frame_count = max(1, min(round(_LAG_SECONDS * fps), len(frames) - 1))
    has_changed = np.zeros(len(frames), bool)
    for index, (frame, later_frame) in enumerate(
        zip(frames, frames[lag_frame_count:], strict=False)
    ):
        if _has_changed(frame, later_frame):
            has_changed[index : index + lag_frame_count + 1] = True
    return has_changed


def has_scene_motion(frames: Sequence[np.ndarray], fps: float) -> bool:
    """Return whether anything in the uint8 `frames` moves relative to the background.

    Two consecutive comparisons must show motion: one alone may be a cut, a keyframe, or a tick of
    an overlaid clock.
    """
    for lag_seconds in (_LAG_SECONDS, _SLOW_LAG_SECONDS):
        lag_frame_count = max(1, min(round(lag_seconds * fps), (len(frames) - 1) // 2))
        indices = [0]
        for index in list_distinct_indices(frames):
            if index - indices[-1] >= lag_frame_count:
                indices.append(index)
        motion_flags = (
            _has_relative_motion(frames[start], frames[stop], lag_seconds == _LAG_SECONDS)
            for start, stop in pairwise(indices)
        )
        # A very low frame rate may allow only one comparison.
        if next(motion_flags) if len(indices) == 2 else any(map(all, pairwise(motion_flags))):
            return True
    return False


def list_distinct_indices(frames: Sequence[np.ndarray]) -> list[int]:
    """Return the indices of `frames`, without the repetitions that resampling has inserted."""
    return [
        index for index, frame in enumerate(frames) if not index or frame is not frames[index - 1]
    ]


def _has_changed(first_frame: np.ndarray, second_frame: np.ndarray) -> bool:
    difference = cv2.blur(cv2.subtract(second_frame, first_frame, dtype=cv2.CV_32F), (3, 3))
    is_changed = np.abs(difference - difference.mean()) > _CHANGE_THRESHOLD
    return (
        int(np.count_nonzero(is_changed))
        >= _MIN_PIXEL_COUNT * (len(first_frame) / _FRAME_HEIGHT) ** 2
    )


def _has_relative_motion(
    first_frame: np.ndarray, second_frame: np.ndarray, is_short_lag: bool
) -> bool:
    """Return whether two frames differ by motion relative to the background."""
    first_frame, second_frame = _normalize_frame(first_frame), _normalize_frame(second_frame)
    if not _has_changed(first_frame, second_frame):
        return False
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(0)
    estimator.setVariationalRefinementIterations(0)
    height, width = first_frame.shape
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    flow_targets = pixels + estimator.calc(first_frame, second_frame, None)  # type: ignore[call-overload]
    first_frame, second_frame = (
        cv2.GaussianBlur(frame.astype(np.float32), (0, 0), 0.8)
        for frame in (first_frame, second_frame)
    )
    flow_warped_frame = _sample_image(second_frame, flow_targets)
    # A pixel moves only if no hypothesis for the camera's motion explains it.
    is_moving = _find_interior(pixels)
    for index, homography in enumerate(
        _iterate_homographies(first_frame, second_frame, pixels, flow_targets)
    ):
        camera_targets = cv2.perspectiveTransform(pixels, homography)
        if not (is_inside := _find_interior(camera_targets)).any():
            continue
        stabilized_frame = _sample_image(second_frame, camera_targets)
        displacement = cv2.magnitude(*cv2.split(flow_targets - camera_targets))
        exposure_matched_frame = _match_exposure(first_frame, stabilized_frame, is_inside)
        is_moving &= is_inside & _find_moving_pixels(
            exposure_matched_frame, stabilized_frame, flow_warped_frame, displacement, is_short_lag
        )
        if (pixel_count := np.count_nonzero(is_moving)) < _MIN_PIXEL_COUNT:
            return False
        if index and pixel_count > _MAX_MISALIGNED_PIXEL_COUNT:
            break
    return True


def _find_moving_pixels(
    first_frame: np.ndarray,
    stabilized_frame: np.ndarray,
    flow_warped_frame: np.ndarray,
    displacement: np.ndarray,
    is_short_lag: bool,
) -> np.ndarray:
    """Flag the pixels that the camera's motion does not explain. All arrays are (H, W).

    `stabilized_frame` and `flow_warped_frame` are the second frame, aligned by the camera's motion
    and by optical flow. `displacement` is the distance between those two alignments.
    """
    camera_residual, flow_residual = (
        cv2.blur(cv2.absdiff(first_frame, aligned_frame), (3, 3))
        for aligned_frame in (stabilized_frame, flow_warped_frame)
    )
    noise_threshold = _NOISE_FACTOR * float(np.median(flow_residual[::3, ::3]))
    is_moving = (displacement > _MIN_DISPLACEMENT) & (
        camera_residual - 2 * flow_residual > max(_MIN_EXPLAINED_RESIDUAL, noise_threshold)
    )
    if is_short_lag:
        range_distance = np.maximum(
            _compute_range_distance(first_frame, stabilized_frame),
            _compute_range_distance(stabilized_frame, first_frame),
        )
        is_moving |= range_distance > max(_MIN_UNEXPLAINED_RESIDUAL, 2 * noise_threshold)
    return is_moving


def _sample_image(image: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _normalize_frame(frame: np.ndarray) -> np.ndarray:
    if frame.ndim == 3:
        frame = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    width = max(_MIN_FRAME_WIDTH, round(frame.shape[1] * _FRAME_HEIGHT / len(frame)))
    return cv2.resize(frame, (width, _FRAME_HEIGHT), interpolation=cv2.INTER_AREA)


def _iterate_homographies(
    first_frame: np.ndarray, second_frame: np.ndarray, pixels: np.ndarray, targets: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield (3, 3) hypotheses for the camera's motion, given the (H, W, 2) correspondences."""
    if (homography := _fit_homography(first_frame, pixels, targets)) is not None:
        yield homography
    yield np.eye(3)
    if homography is not None:
        # Noise and blur perturb the flow. Direct alignment is more accurate in a static scene.
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _ECC_ITERATION_COUNT, 1e-4)
        try:
            _, homography = cv2.findTransformECC(
                first_frame,
                second_frame,
                homography.astype(np.float32),
                cv2.MOTION_HOMOGRAPHY,
                criteria,
            )
        except cv2.error:  # It did not converge.
            return
        yield homography


def _fit_homography(
    image: np.ndarray, pixels: np.ndarray, targets: np.ndarray
) -> np.ndarray | None:
    """Fit the (3, 3) motion of the background by RANSAC, or return None."""
    grid = (slice(_GRID_SPACING // 2, None, _GRID_SPACING),) * 2
    contrast = cv2.blur(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, None), (5, 5))  # type: ignore[call-overload]
    is_textured = contrast[grid] > _MIN_CONTRAST
    sources, targets = pixels[grid][is_textured], targets[grid][is_textured]
    if len(sources) >= _MIN_POINT_COUNT:
        homography, inliers = cv2.findHomography(sources, targets, cv2.RANSAC, 0.5, maxIters=100)
        # With a textureless background all inliers lie on the person, so a narrow fit is rejected.
        min_extent = _MIN_INLIER_EXTENT * image.shape[1]
        if homography is not None and np.ptp(sources[inliers.ravel() > 0, 0]) > min_extent:
            return homography
    return None


def _find_interior(positions: np.ndarray) -> np.ndarray:
    """Flag the (H, W, 2) positions that are at least `_BORDER_WIDTH` inside the frame."""
    height, width = positions.shape[:2]
    limits = (width - 1 - _BORDER_WIDTH, height - 1 - _BORDER_WIDTH)
    return cv2.inRange(positions, (_BORDER_WIDTH, _BORDER_WIDTH), limits) > 0


def _match_exposure(image: np.ndarray, reference: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Map the grey levels of `image` to the distribution of `reference` within `mask`."""
    levels, reference_levels = (
        np.sort(frame[mask][::_HISTOGRAM_STRIDE]) for frame in (image, reference)
    )
    indices = (_EXPOSURE_QUANTILES * (len(levels) - 1)).astype(int)
    offsets = reference_levels[indices] - levels[indices]
    return image + np.interp(image, levels[indices], offsets).astype(np.float32)


def _compute_range_distance(image: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return each pixel's distance from the range of its 3x3 neighbourhood in `reference`."""
    kernel = np.ones((3, 3), np.uint8)
    return np.maximum(image - cv2.dilate(reference, kernel), cv2.erode(reference, kernel) - image)
