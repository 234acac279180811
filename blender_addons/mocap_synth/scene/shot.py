"""The complete scene of one clip: the input of the render engines and of the annotation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..character.clothing import recolour_garments
from ..character.joints import JOINT_NAMES, compute_joint_positions
from ..character.model import Character, Surface
from ..character.skinning import SkeletalAnimation
from ..spec import ClipSpec
from .backdrop import Backdrop, BackgroundImage, plan_backdrop
from .camera import Camera, compute_direction, compute_hull_points, plan_camera
from .lighting import Lighting, plan_lighting
from .occluders import build_occluders


@dataclass(frozen=True)
class Shot:
    """An animated character with its camera, backdrop, lighting and occluders, in T frames."""

    spec: ClipSpec
    animation: SkeletalAnimation
    camera: Camera
    backdrop: Backdrop
    lighting: Lighting
    occluders: Surface | None

    def __len__(self) -> int:
        return len(self.animation)

    @property
    def character(self) -> Character:
        return self.animation.character

    @cached_property
    def joints(self) -> np.ndarray:
        """The world positions (T, J, 3) of JOINT_NAMES, in metres."""
        return compute_joint_positions(self.animation)

    @cached_property
    def height_px(self) -> np.ndarray:
        """The character's standing height (T,) in pixels, projected at the depth of the pelvis."""
        depths = self.camera.to_camera_space(self.joints)[:, JOINT_NAMES.index("pelvis"), 2]
        return self.camera.K[1, 1] * self.character.height / depths

    @cached_property
    def pixels_per_metre(self) -> float:
        """The median scale of the character in the image."""
        return float(np.median(self.height_px)) / self.character.height

    @cached_property
    def surfaces(self) -> tuple[Surface, ...]:
        """The character's surfaces, at the level of detail that every engine renders."""
        surfaces = self.character.select_lod(self.height_px.max())
        clothing = self.spec.character.clothing
        return recolour_garments(surfaces, clothing) if clothing else surfaces


def plan_shot(
    spec: ClipSpec,
    animation: SkeletalAnimation,
    image: BackgroundImage,
    floor: np.ndarray | None,
    camera: Camera | None = None,
) -> Shot:
    """Compute the scene of `spec`. `floor` is a texture (H, W, 4); `camera` overrides `spec`'s."""
    body_points = compute_hull_points(animation)
    occluders = build_occluders(spec.occluders, body_points)
    if camera is None:
        # The camera is at least 1 m behind the occluders.
        direction = compute_direction(spec.camera.azimuth)
        min_distance = float((occluders.vertices @ direction).max()) + 1 if occluders else 0.0
        camera = plan_camera(
            spec.camera, animation, spec.width, spec.height, spec.fps, min_distance
        )
    backdrop = plan_backdrop(spec.background, image, floor, camera, body_points)
    return Shot(spec, animation, camera, backdrop, plan_lighting(spec.light, backdrop), occluders)
