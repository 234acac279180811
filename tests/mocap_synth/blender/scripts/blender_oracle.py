"""Runs in Blender: computes reference joint positions with Blender's API alone."""

import numpy as np
from bpy_extras.object_utils import world_to_camera_view

# The tracked joints that are bone heads of the bundled characters.
BONE_BY_JOINT = {"head": "head", "neck": "neck_01"} | {
    f"{side}_{joint}": f"{bone}_{side[0]}"
    for side in ("left", "right")
    for joint, bone in zip(
        ("shoulder", "elbow", "wrist", "hip", "knee", "ankle"),
        ("upperarm", "lowerarm", "hand", "thigh", "calf", "foot"),
        strict=True,
    )
}


def evaluate_joints(scene):
    """Return `joint_names` (J,), `joints_3d` (T, J, 3) in scene units and `joints_2d` in pixels."""
    (armature,) = (obj for obj in scene.objects if obj.type == "ARMATURE")
    image_size = np.array([scene.render.resolution_x, scene.render.resolution_y])
    joints_3d, joints_2d = [], []
    for frame_number in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame_number)
        depsgraph = scene.view_layers[0].depsgraph
        evaluated_armature, camera = (
            armature.evaluated_get(depsgraph),
            scene.camera.evaluated_get(depsgraph),
        )
        heads = [
            evaluated_armature.matrix_world @ evaluated_armature.pose.bones[name].head
            for name in BONE_BY_JOINT.values()
        ]
        uv = np.array([world_to_camera_view(scene, camera, head)[:2] for head in heads])
        joints_3d.append(np.array(heads))
        joints_2d.append(np.column_stack([uv[:, 0], 1 - uv[:, 1]]) * image_size - 0.5)
    return {
        "joint_names": np.array(list(BONE_BY_JOINT)),
        "joints_3d": np.array(joints_3d),
        "joints_2d": np.array(joints_2d),
    }
