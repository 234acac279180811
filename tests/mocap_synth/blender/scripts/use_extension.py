"""Runs in a Blender that cannot import the project: installs the zip and runs its operators."""

import importlib.util
import json
import sys
import zipfile
from math import radians

import bpy
import numpy as np
from blender_oracle import evaluate_joints

PACKAGE_NAMES = ("mocap_synth", "actlets_assets", "actlets_common", "bvhtoolbox", "transforms3d")
operators = bpy.ops.mocap_synth


def run_workflow(directory):
    """Export several clips to `directory`, and write the observations to results.json."""
    results = {
        "preinstalled_packages": [name for name in PACKAGE_NAMES if importlib.util.find_spec(name)],
        "errors": {},
    }
    bpy.context.preferences.system.anisotropic_filter = "FILTER_0"  # slow in software OpenGL
    module_name = install_extension(directory)
    original_scene = bpy.context.scene
    original_scene.render.fps = 5
    results["state_before"] = read_scene_state(original_scene)
    export_default_clip(directory, results)
    results["state_after"] = read_scene_state(original_scene)
    export_edited_clip(directory, results["errors"])
    export_custom_rig_clip(directory, original_scene)

    blend_path = str(directory / "stage.blend")
    bpy.ops.wm.save_as_mainfile(filepath=blend_path)
    bpy.ops.preferences.addon_disable(module=module_name)
    results["is_unregistered"] = not hasattr(bpy.types.Scene, "mocap_synth")
    bpy.ops.preferences.addon_enable(module=module_name)
    export_reopened_clip(blend_path)
    (directory / "results.json").write_text(json.dumps(results))


def install_extension(directory):
    """Install and enable the zip in `directory`, and return the add-on's module name."""
    (archive_path,) = directory.glob("*.zip")
    if bpy.app.version >= (4, 2):
        bpy.ops.extensions.package_install_files(
            filepath=str(archive_path), repo="user_default", enable_on_install=True
        )
        return "bl_ext.user_default.mocap_synth"
    # Earlier versions have no extension installer.
    module_directory = directory / "modules"
    zipfile.ZipFile(archive_path).extractall(module_directory / "mocap_synth")
    for wheel_path in module_directory.glob("mocap_synth/wheels/*.whl"):
        zipfile.ZipFile(wheel_path).extractall(module_directory)
    sys.path.append(str(module_directory))
    bpy.ops.preferences.addon_enable(module="mocap_synth")
    return "mocap_synth"


def export_default_clip(directory, results):
    """Run the three steps, after calling the first two with invalid input."""
    settings, errors = bpy.context.scene.mocap_synth, results["errors"]
    errors["missing_motion"] = capture_error(operators.retarget)
    settings.motion = str(directory / "invalid.bvh")
    errors["invalid_motion"] = capture_error(operators.retarget)
    errors["stage_before_retarget"] = capture_error(operators.build_stage)
    settings.motion, settings.character = str(directory / "walk.bvh"), "man_slim"
    operators.retarget()
    settings.view, settings.resolution = "left", (64, 48)
    settings.background, settings.background_file = "file", str(directory / "invalid.bvh")
    errors["invalid_background"] = capture_error(operators.build_stage)
    results["scene_count_after_failure"] = len(bpy.data.scenes)
    settings.background = "city"
    operators.build_stage()
    datablock_count = len(bpy.data.user_map())
    operators.build_stage()
    results["leaked_datablock_count"] = len(bpy.data.user_map()) - datablock_count
    results["property_names"] = [
        *settings.bl_rna.properties.keys(),
        *settings.figure.keys(),
        *bpy.context.scene.keys(),
    ]
    export_clip(directory, "default")


def export_edited_clip(directory, errors):
    """Export frames 2 and 3 with Cycles, after editing the camera and the left arm in frame 3."""
    stage = bpy.context.scene
    settings = stage.mocap_synth
    (directory / "existing.npz").write_text("user data")
    settings.output = str(directory / "existing.mp4")
    errors["existing_output"] = capture_error(operators.export_clip)

    stage.frame_start, stage.frame_end = 2, 3
    stage.frame_set(3)
    upper_arm = settings.figure.pose.bones["upperarm_l"]
    upper_arm.rotation_quaternion = (0.7, 0, 0, 0.7)
    upper_arm.keyframe_insert("rotation_quaternion")
    stage.camera.data.lens, stage.camera.data.shift_x = 30, 0.1
    settings.engine, settings.samples = "cycles", 4
    (directory / "edited.mp4").write_text("previous export")
    export_clip(directory, "edited", overwrite=True)

    upper_arm.scale = (1, 2, 1)
    upper_arm.keyframe_insert("scale", frame=3)
    errors["scaled_bone"] = capture_error(operators.export_clip, overwrite=True)


def export_custom_rig_clip(directory, original_scene):
    """Remove the stage, and repeat the three steps on a modified armature of the scene."""
    stage, settings = bpy.context.scene, original_scene.mocap_synth
    bpy.context.window.scene = original_scene
    bpy.data.scenes.remove(stage)
    customize_rig(settings.figure)
    settings.source, settings.armature = "scene", settings.figure
    operators.retarget()
    operators.build_stage()
    export_clip(directory, "custom_rig")


def export_reopened_clip(blend_path):
    """Open a saved stage, and export two frames with Cycles to a relative path."""
    bpy.ops.wm.open_mainfile(filepath=blend_path)
    bpy.context.scene.frame_end = 2
    settings = bpy.context.scene.mocap_synth
    settings.engine, settings.samples, settings.output = "cycles", 4, "//reopened.mp4"
    operators.export_clip()


def export_clip(directory, clip_name, **options):
    """Export the current scene, and save the joint positions that Blender evaluates."""
    scene = bpy.context.scene
    scene.mocap_synth.output = str(directory / clip_name)
    operators.export_clip(**options)
    floor_matrix = np.array(scene.mocap_synth.stage_floor.matrix_world)
    expected_path = directory / f"{clip_name}-expected.npz"
    np.savez(expected_path, floor_matrix=floor_matrix, **evaluate_joints(scene))


def customize_rig(armature):
    """Change the bone rolls, inheritance flags, rotation modes, root and object transform."""
    del armature["mocap_synth_character"]
    armature.animation_data_clear()
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    edit_bones = armature.data.edit_bones
    for index, bone in enumerate(edit_bones):
        bone.roll = radians(117 * index)
    control_bone = edit_bones.new("control")
    control_bone.tail, control_bone.use_deform = (0, 1, 0), False
    edit_bones["pelvis"].parent = control_bone
    edit_bones["pelvis"].use_local_location = False
    edit_bones["lowerarm_l"].use_inherit_rotation = False
    bpy.ops.object.mode_set(mode="OBJECT")
    armature.pose.bones["control"].location.z = 0.3
    for index, bone in enumerate(armature.pose.bones):
        bone.rotation_mode = ("QUATERNION", "ZXY", "AXIS_ANGLE")[index % 3]
    armature.location, armature.rotation_euler = (30, -20, 5), (0, 0, radians(130))
    armature.scale = (100, 100, 100)


def capture_error(operator, **options):
    """Call `operator`, and return its error message, or "" if it succeeds."""
    try:
        operator(**options)
    except RuntimeError as error:
        return str(error)
    return ""


def read_scene_state(scene):
    """Return the writable settings of `scene`, and the transform and selection of its objects."""
    owners = (scene, scene.render, scene.render.image_settings, scene.view_settings, scene.eevee)
    state = {
        f"{type(owner).__name__}.{name}": repr(getattr(owner, name))
        for owner in owners
        for name, definition in owner.bl_rna.properties.items()
        if definition.type != "COLLECTION" and not definition.is_readonly
    }
    view_layer = scene.view_layers[0]
    state["active_object"] = view_layer.objects.active.name
    for obj in scene.objects:
        state[obj.name] = repr((obj.matrix_basis, obj.select_get(view_layer=view_layer)))
    return state
