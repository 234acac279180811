"""Builds the shot of a clip specification and renders its frames."""

from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

from ..character.skinning import SkeletalAnimation
from ..scene.camera import Camera
from ..scene.shot import Shot, plan_shot
from ..spec import ClipSpec
from .importers.backgrounds import load_background_image, load_texture
from .raster.engine import rasterize_shot
from .raster.gl import TextureCache
from .raster.passes import render_passes
from .scene.stage import render_shot_scene, save_shot_scene


def build_shot(spec: ClipSpec, animation: SkeletalAnimation, camera: Camera | None = None) -> Shot:
    """Load the background of `spec` and plan the shot. `camera` overrides `spec.camera`."""
    background = spec.background
    image = load_background_image(background.path, background.exposure, background.is_photo)
    floor_texture = load_texture(background.floor) if background.floor else None
    return plan_shot(spec, animation, image, floor_texture, camera)


def render_frames(shot: Shot, texture_cache: TextureCache) -> Iterator[dict[str, np.ndarray]]:
    """Yield the arrays of each frame: "colour", (H, W, 4) uint8 sRGB, and `shot.spec.passes`.

    If `shot.spec.blend_path` is set, the scene is saved there first.
    """
    spec = shot.spec
    if spec.blend_path:
        save_shot_scene(shot, Path(spec.blend_path))
    if spec.engine == "raster":
        colour_frames = rasterize_shot(shot, texture_cache)
    else:
        colour_frames = render_shot_scene(shot)
    pass_frames = render_passes(shot) if spec.passes else repeat({}, len(shot))
    for colour_pixels, passes in zip(colour_frames, pass_frames, strict=True):
        yield {"colour": colour_pixels, **passes}
