"""Background caching. For a camera that only rotates, many frames share one wide image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .camera import Camera

_SUPERSAMPLING = 2  # cache pixels per output pixel, so that resampling does not blur
_MAX_RELATIVE_SIZE = 2.0  # relative to the camera's view
_MAX_SIDE_PIXELS = 8192
_MAX_CACHE_VIEW_COUNT = 4096
_MARGIN_PIXELS = 2  # output pixels


@dataclass(frozen=True, eq=False)
class BackgroundCache:
    """The size and projection of a pre-rendered background image."""

    size: tuple[int, int]  # width and height, in pixels
    uv_to_ray: np.ndarray  # (3, 3) from (u, v, 1), with u and v in [0, 1], to a world direction


def plan_background_caches(camera: Camera) -> Iterator[BackgroundCache | None]:
    """Yield the cache that covers each view of `camera`, or None if direct rendering is cheaper."""
    image_size, focal_px = np.array([camera.width, camera.height]), camera.K[0, 0]
    half_view = (image_size / 2 + _MARGIN_PIXELS) / focal_px
    corners = np.array([[x * half_view[0], y * half_view[1], 1] for x in (-1, 1) for y in (-1, 1)])
    rays = corners @ camera.rotations
    max_extent = np.minimum(
        _MAX_RELATIVE_SIZE * 2 * half_view, _MAX_SIDE_PIXELS / (_SUPERSAMPLING * focal_px)
    )
    is_stationary = not np.ptp(camera.positions, axis=0).any()
    start = 0
    while is_stationary and start < len(rays):
        local_rays = rays[start : start + _MAX_CACHE_VIEW_COUNT] @ camera.rotations[start].T
        image_points = local_rays[..., :2] / np.maximum(local_rays[..., 2:], 1e-6)
        minima = np.minimum.accumulate(image_points.min(1))
        extents = np.maximum.accumulate(image_points.max(1)) - minima
        view_count = int((extents <= max_extent).all(1).sum())
        if not view_count:
            break
        origin, extent = minima[view_count - 1], extents[view_count - 1]
        width, height = np.ceil(extent * focal_px * _SUPERSAMPLING).astype(int).tolist()
        uv_to_camera = np.array([[extent[0], 0, origin[0]], [0, extent[1], origin[1]], [0, 0, 1]])
        cache = BackgroundCache((width, height), camera.rotations[start].T @ uv_to_camera)
        is_cheaper = width * height < view_count * image_size.prod() / 2
        yield from [cache if is_cheaper else None] * view_count
        start += view_count
    yield from [None] * (len(rays) - start)
