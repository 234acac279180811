"""The add-on's per-scene properties.

Users' .blend files store the property names and the indices of enum items, so both are fixed.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

import actlets_assets
from actlets_common.errors import ActletsError

from ...scene.camera import CAMERA_MOTIONS, FRAMINGS
from ...spec import ENGINES, VIEW_AZIMUTHS, CameraSpec, ClipSpec
from .. import compat


def _define_enum(
    name: str, description: str, values: Iterable[str], default: str | None = None
) -> Any:
    items = [(value, value.replace("_", " ").title(), "") for value in values]
    return EnumProperty(name=name, description=description, items=items, default=default)


def _define_path(name: str, description: str) -> Any:
    options = compat.get_path_property_options()
    return StringProperty(name=name, description=description, subtype="FILE_PATH", options=options)


def _define_float(
    name: str, description: str, default: float, minimum: float, maximum: float
) -> Any:
    return FloatProperty(
        name=name, description=description, default=default, min=minimum, max=maximum
    )


def _is_scene_armature(settings: Any, obj: Any) -> bool:
    return obj.type == "ARMATURE" and obj.name in settings.id_data.objects


_USER_PROPERTIES = {
    "motion": _define_path("BVH", "A motion capture file"),
    "tempo": _define_float("Tempo", "Playback speed factor: 2 is twice as fast", 1, 0.1, 10),
    "mirror": BoolProperty(name="Mirror", description="Swap left and right"),
    "source": _define_enum("Character", "The character's source", ("bundled", "file", "scene")),
    "character": _define_enum("Name", "A bundled character", actlets_assets.list_characters()),
    "character_file": _define_path("File", "A rigged .glb, .gltf, .vrm, .fbx or .blend file"),
    "armature": PointerProperty(name="Armature", type=bpy.types.Object, poll=_is_scene_armature),
    "background": _define_enum(
        "Background",
        "A bundled panorama, or a file",
        ("file", *actlets_assets.list_backgrounds()),
        default=next(iter(actlets_assets.list_backgrounds())),
    ),
    "background_file": _define_path("File", "A photo, or a panorama with a 2:1 aspect ratio"),
    "heading": _define_float("Heading", "Rotation of a panorama, in degrees", 0, -360, 360),
    "view": _define_enum("View", "The side of the character that the camera faces", VIEW_AZIMUTHS),
    "elevation": _define_float(
        "Elevation", "Camera elevation, in degrees", CameraSpec.elevation, -30, 85
    ),
    "focal_length": _define_float(
        "Focal Length", "In millimetres", CameraSpec.focal_length, 10, 600
    ),
    "camera_motion": _define_enum(
        "Camera", "How the camera follows the character", CAMERA_MOTIONS, CameraSpec.motion
    ),
    "framing": _define_enum("Framing", "The body region that stays in the frame", FRAMINGS),
    "resolution": IntVectorProperty(name="Size", size=2, default=(640, 480), min=16, max=4096),
    "engine": _define_enum("Engine", "Raster is fastest; Cycles and EEVEE are Blender's", ENGINES),
    "samples": IntProperty(name="Samples", default=ClipSpec.samples, min=1, max=4096),
    "output": _define_path("Clip", "The .mp4 file to write. The tracks get the suffix .npz"),
    "figure": PointerProperty(type=bpy.types.Object),  # the most recently retargeted armature
}
# Set only in a stage scene, where they record the inputs of Build Stage.
_STAGE_PROPERTIES = {
    "stage_figure": PointerProperty(type=bpy.types.Object),  # the armature
    "stage_floor": PointerProperty(type=bpy.types.Object),
    "stage_home": PointerProperty(type=bpy.types.Scene),  # the user's original scene
    "stage_background": StringProperty(),
    "stage_heading": FloatProperty(),
}


class MocapSynthSettings(bpy.types.PropertyGroup):
    """The value of `Scene.mocap_synth`."""

    # Blender reads the properties of a group from its annotations.
    __annotations__ = _USER_PROPERTIES | _STAGE_PROPERTIES


def copy_user_settings(source: Any, destination: Any) -> None:
    """Copy all properties except the `stage_*` ones between two `MocapSynthSettings`."""
    for name in _USER_PROPERTIES:
        setattr(destination, name, getattr(source, name))


def resolve_path(value: str, description: str) -> Path:
    """Return the absolute path of a path property, in which // is the .blend file's directory.

    `description` names the expected file in the error for an empty `value`.
    """
    if not value.strip():
        raise ActletsError(f"Choose {description} first")
    path = Path(bpy.path.abspath(value.strip())).expanduser()
    if not path.is_absolute():
        raise ActletsError(
            f"{value}: use an absolute path, or save the .blend file and start the path with //"
        )
    return path


def get_frame_rate(scene: Any) -> float:
    """Return the frames per second of `scene`."""
    return scene.render.fps / scene.render.fps_base
