"""Shots that are planned without Blender."""

import numpy as np

from mocap_synth.scene.backdrop import BackgroundImage
from mocap_synth.scene.shot import plan_shot
from mocap_synth.spec import BackgroundSpec, CameraSpec, CharacterSpec, ClipSpec, MotionSpec

_GREY_PANORAMA = BackgroundImage(
    np.full((8, 16, 4), 128, np.uint8), np.ones((8, 16, 3)), is_panorama=True
)


def plan_test_shot(animation, image_size=(320, 240), occluders=(), **camera_settings):
    """Plan a shot of `animation` on a grey background. `camera_settings` are CameraSpec fields."""
    spec = ClipSpec(
        motion=MotionSpec(""),
        character=CharacterSpec(""),
        background=BackgroundSpec(""),
        camera=CameraSpec(**camera_settings),
        occluders=list(occluders),
        width=image_size[0],
        height=image_size[1],
    )
    return plan_shot(spec, animation, _GREY_PANORAMA, None)
