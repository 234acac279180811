"""Conversion of a clip specification to the fields of its manifest record.

The keys and their order are part of the dataset format, and independent of the spec's field names.
"""

from typing import Any

from mocap_synth.spec import CameraSpec, ClipSpec, LightSpec, OccluderSpec


def serialize_parameters(spec: ClipSpec) -> dict[str, Any]:
    """Return the record fields for the frame rate and the randomly drawn parameters of `spec`."""
    return {
        "fps": int(spec.fps) if float(spec.fps).is_integer() else spec.fps,
        "tempo": spec.motion.tempo,
        "mirror": spec.motion.mirror,
        "clothing": spec.character.clothing,
        "background_heading": spec.background.heading,
        "camera": _serialize_camera(spec.camera),
        "lighting": _serialize_lighting(spec.light),
        "motion_blur": spec.shutter,
        "occluders": [_serialize_occluder(occluder) for occluder in spec.occluders],
    }


def serialize_overrides(spec: ClipSpec) -> dict[str, Any]:
    """Return the entries of the record's `inputs` for the overrides that `spec` has."""
    overrides = {
        "joint_map": spec.motion.joint_map,
        "up_axis": spec.motion.up_axis,
        "fps": spec.motion.fps,
        "character_joint_map": spec.character.joint_map,
        "background_is_photo": spec.background.is_photo,
    }
    return {key: value for key, value in overrides.items() if value}


def _serialize_camera(camera: CameraSpec) -> dict[str, Any]:
    return {
        "azimuth": camera.azimuth,
        "elevation": camera.elevation,
        "distance": camera.distance,
        "focal_length": camera.focal_length,
        "motion": camera.motion,
        "framing": camera.framing,
        "fill": camera.fill,
        "shake_seed": camera.shake_seed,
    }


def _serialize_lighting(light: LightSpec) -> dict[str, Any]:
    return {"brightness": light.brightness, "warmth": light.warmth, "turn": light.sun_rotation}


def _serialize_occluder(occluder: OccluderSpec) -> dict[str, Any]:
    return {
        "azimuth": occluder.azimuth,
        "gap": occluder.gap,
        "width": occluder.width,
        "height": occluder.height,
        "colour": occluder.colour,
    }
