"""Camera motion compensation for optical flow."""

import cv2
import numba
import numpy as np

from .flow import FramePair

# The spacing of the grid of points to which the camera motion is fitted.
_GRID_SPACING_PIXELS = 7
# In grey levels per pixel: flow is unreliable at points with a smaller mean gradient.
_MIN_GRADIENT = 1.5
_MIN_POINT_COUNT = 12
_RANSAC_THRESHOLD_PIXELS = 0.4
# As a fraction of the frame width: the background is wider than a standing person.
_MIN_INLIER_EXTENT = 0.45
# In grey levels: a residual of this size halves the flow, and a smaller one suppresses it.
_NOISE_LEVEL = 3.0


def remove_camera_motion(
    pair: FramePair, gradient: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (H, W) x and y flow relative to the background, in pixels per frame.

    Flow is unreliable in textureless regions and next to moving limbs, so it is attenuated where
    the camera motion explains the change between the frames. `gradient` contains the (H, W) x and
    y gradients of `pair.first_frame`.
    """
    height, width = pair.first_frame.shape
    transform = _estimate_camera_transform(pair.flow, gradient)
    stabilized_frame = _warp_image(
        pair.second_frame, transform.astype(np.float64), pair.first_frame
    )
    squared_residual = (
        cv2.blur(cv2.absdiff(pair.first_frame, stabilized_frame).astype(np.float32), (5, 5)) ** 2
    )
    weights = squared_residual / ((squared_residual + _NOISE_LEVEL**2) * pair.repeat_count)
    x_coordinates, y_coordinates = (
        np.arange(width, dtype=np.float32),
        np.arange(height, dtype=np.float32)[:, None],
    )
    camera_flow_coefficients = transform - np.eye(2, 3, dtype=np.float32)
    flow_x, flow_y = (
        (pair.flow[..., axis] - (x_slope * x_coordinates + translation) - y_slope * y_coordinates)
        * weights
        for axis, (x_slope, y_slope, translation) in enumerate(camera_flow_coefficients)
    )
    return flow_x, flow_y


def _estimate_camera_transform(
    flow: np.ndarray, gradient: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Fit a (2, 3) similarity transform to `flow` by RANSAC, or return the identity."""
    magnitude = cv2.blur(
        np.abs(gradient[0]) + np.abs(gradient[1]), (_GRID_SPACING_PIXELS, _GRID_SPACING_PIXELS)
    )
    grid_slice = slice(_GRID_SPACING_PIXELS // 2, None, _GRID_SPACING_PIXELS)
    y_coordinates, x_coordinates = (
        np.array(np.nonzero(magnitude[grid_slice, grid_slice] > _MIN_GRADIENT))
        * _GRID_SPACING_PIXELS
    )
    points = np.column_stack([x_coordinates, y_coordinates]) + grid_slice.start
    if len(points) >= _MIN_POINT_COUNT:
        source_points = points.astype(np.float32)
        target_points = source_points + flow[points[:, 1], points[:, 0]]
        transform, inlier_mask = cv2.estimateAffinePartial2D(
            source_points,
            target_points,
            ransacReprojThreshold=_RANSAC_THRESHOLD_PIXELS,
            maxIters=100,
            refineIters=0,
        )
        # With a textureless background all inliers lie on the person, so a narrow fit is rejected.
        min_extent = _MIN_INLIER_EXTENT * flow.shape[1]
        if (
            transform is not None
            and np.ptp(x_coordinates[is_inlier := inlier_mask.ravel() > 0]) > min_extent
        ):
            return _fit_similarity_transform(source_points[is_inlier], target_points[is_inlier])
    return np.eye(2, 3, dtype=np.float32)


def _fit_similarity_transform(source_points: np.ndarray, target_points: np.ndarray) -> np.ndarray:
    """Solve for the (2, 3) least-squares transform between (N, 2) points in closed form.

    OpenCV's iterative refinement is accurate only to 1e-6, which changes the quantized volume.
    """
    source, target = (
        points.astype(np.float64).view(np.complex128).ravel()
        for points in (source_points, target_points)
    )
    source_mean, target_mean = source.mean(), target.mean()
    centred_source = source - source_mean
    scale = np.vdot(centred_source, target - target_mean) / np.vdot(centred_source, centred_source)
    translation = target_mean - scale * source_mean
    return np.array(
        [[scale.real, -scale.imag, translation.real], [scale.imag, scale.real, translation.imag]],
        np.float32,
    )


@numba.njit(cache=True, error_model="numpy")
def _warp_image(image: np.ndarray, transform: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Sample the (H, W) uint8 `image` bilinearly at `transform` @ (x, y, 1) for every pixel.

    Pixels that map outside `image` are copied from `fallback`. Stored banks and models depend on
    this fixed-point rounding to 1/32 pixel, which `cv2.warpAffine` does not reproduce.
    """
    height, width = image.shape
    warped_image = fallback.copy()
    # Coordinates accumulate in units of 1/1024 pixel.
    x_offsets = np.rint(transform[0, 0] * np.arange(width) * 1024).astype(np.int32)
    y_offsets = np.rint(transform[1, 0] * np.arange(width) * 1024).astype(np.int32)
    for row in range(height):
        x_origin = round((transform[0, 1] * row + transform[0, 2]) * 1024) + 16
        y_origin = round((transform[1, 1] * row + transform[1, 2]) * 1024) + 16
        for column in range(width):
            x, y = (x_origin + x_offsets[column]) >> 5, (y_origin + y_offsets[column]) >> 5
            left, top, x_weight, y_weight = x >> 5, y >> 5, x & 31, y & 31
            if 0 <= left < width and 0 <= top < height:
                right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
                upper_value = image[top, left] * (32 - x_weight) + image[top, right] * x_weight
                lower_value = (
                    image[bottom, left] * (32 - x_weight) + image[bottom, right] * x_weight
                )
                warped_image[row, column] = (
                    upper_value * (32 - y_weight) + lower_value * y_weight + 512
                ) >> 10
    return warped_image
