"""Analytic render passes of the empty scene: the floor plane and the sky."""

from functools import cached_property

import numpy as np

from .camera import Camera

_FLOW_STEPS_PER_PIXEL = 8192.0  # finer quantization would dominate the compressed file size


class GroundPasses:
    """The passes of the empty scene in one frame. For the flow, `camera` needs `frame` + 1."""

    def __init__(self, camera: Camera, frame: int):
        self._camera, self._frame = camera, frame
        self._x = np.arange(camera.width, dtype=np.float32)
        self._y = np.arange(camera.height, dtype=np.float32)[:, None]
        self._pixel_to_ray = camera.rotations[frame].T @ np.linalg.inv(camera.K)

    def compute_pass(self, name: str) -> np.ndarray:
        """Return the pass `name`, one of PASSES, as an array (H, W, ...)."""
        methods = {
            "mask": self.compute_mask,
            "parts": self.compute_parts,
            "depth": self.compute_depth,
            "normal": self.compute_normal,
            "flow": self.compute_flow,
        }
        return methods[name]()

    def compute_depth(self) -> np.ndarray:
        """Return the depth (H, W) along the optical axis, in metres; infinity in the sky."""
        with np.errstate(divide="ignore"):
            return 1 / self._inverse_depth

    def compute_normal(self) -> np.ndarray:
        """Return the camera-space unit normals (H, W, 3); zero in the sky."""
        is_floor = (self._inverse_depth > 0).astype(np.float32)
        up = self._camera.rotations[self._frame, None, :, 2].astype(np.float32)
        return np.dot(is_floor.reshape(-1, 1), up).reshape(*is_floor.shape, 3)

    def compute_flow(self) -> np.ndarray:
        """Return the optical flow (H, W, 2) to the next frame, in pixels."""
        camera, next_frame = self._camera, self._frame + 1
        # Computing only the differences between the frames avoids cancellation in float32.
        rotation_change = camera.rotations[next_frame] - camera.rotations[self._frame]
        rotation_term = camera.K @ rotation_change @ self._pixel_to_ray
        translation = camera.positions[self._frame] - camera.positions[next_frame]
        translation_term = (camera.K @ camera.rotations[next_frame] @ translation).tolist()
        dx, dy, dz = map(self._evaluate_affine, rotation_term)
        if any(translation_term):
            dx, dy, dz = (
                delta + component * self._inverse_depth
                for delta, component in zip((dx, dy, dz), translation_term, strict=True)
            )
        scale = _FLOW_STEPS_PER_PIXEL / (1 + dz)
        flow = np.stack([(dx - self._x * dz) * scale, (dy - self._y * dz) * scale], axis=-1)
        return np.multiply(np.rint(flow, out=flow), 1 / _FLOW_STEPS_PER_PIXEL, out=flow)

    def compute_parts(self) -> np.ndarray:
        """Return the body part labels (H, W), which are all 0."""
        return np.zeros((self._camera.height, self._camera.width), np.uint8)

    def compute_mask(self) -> np.ndarray:
        """Return the character mask (H, W), which is all False."""
        return self.compute_parts().view(bool)

    @cached_property
    def _inverse_depth(self) -> np.ndarray:
        """The reciprocal (H, W) of the depth; 0 in the sky."""
        downward_slopes = self._evaluate_affine(-self._pixel_to_ray[2])
        camera_height = np.float32(self._camera.positions[self._frame, 2])
        return np.abs(downward_slopes) * (downward_slopes > 1e-5) / camera_height

    def _evaluate_affine(self, coefficients: np.ndarray) -> np.ndarray:
        """Return a * x + b * y + c at every pixel (H, W), for `coefficients` (a, b, c)."""
        a, b, c = coefficients.tolist()
        return a * self._x + (b * self._y + c)
