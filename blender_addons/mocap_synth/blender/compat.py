"""Wrappers for the API differences between Blender 3.4 and 5.3."""

import os
from collections.abc import Callable
from typing import Any

import bpy
import gpu


def disable_vulkan() -> None:
    """Make this process use OpenGL. Call it before `create_gpu_context`.

    Blender 5.3 prefers Vulkan if it finds a driver, and bpy has no option to select the backend.
    """
    os.environ.setdefault("VK_LOADER_DRIVERS_DISABLE", "*")


def create_gpu_context() -> None:
    """Create a GPU context in background mode. On failure, Blender aborts or raises SystemError."""
    if hasattr(gpu, "init"):
        gpu.init()
        return
    # Without gpu.init, only a render creates the context.
    scene = bpy.data.scenes.new("context")
    scene.camera = bpy.data.objects.new("context", bpy.data.cameras.new("context"))
    scene.render.engine = "BLENDER_WORKBENCH"
    scene.render.resolution_x = scene.render.resolution_y = 8
    scene.display.render_aa = "OFF"
    bpy.ops.render.render(scene=scene.name)
    bpy.data.batch_remove([scene, scene.camera, scene.camera.data])


def enable_bilinear_filter(texture: Any) -> None:
    """Filter a GPUTexture bilinearly. Versions without `filter_mode` always do."""
    if hasattr(texture, "filter_mode"):
        texture.filter_mode(True)


def get_eevee_identifier() -> str:
    """Return the value of `scene.render.engine` that selects EEVEE."""
    return "BLENDER_EEVEE_NEXT" if (4, 2) <= bpy.app.version < (5, 0) else "BLENDER_EEVEE"


def apply_anisotropic_filter_preference(scene: Any) -> None:
    """Make EEVEE use the anisotropic filter of the preferences, where scenes have their own."""
    if hasattr(scene.render, "anisotropic_filter"):
        scene.render.anisotropic_filter = bpy.context.preferences.system.anisotropic_filter


def enable_eevee_shadows(scene: Any, sun_light: Any, max_distance: float) -> None:
    """Enable soft shadows up to `max_distance` scene units from the camera."""
    if bpy.app.version >= (4, 2):
        scene.eevee.use_shadows = True
    else:
        scene.eevee.use_soft_shadows = True
        scene.eevee.shadow_cascade_size = "1024"
        sun_light.shadow_cascade_count = 2
        sun_light.shadow_cascade_max_distance = max_distance
        sun_light.shadow_buffer_bias = 0.1


def set_motion_blur(scene: Any, shutter_frames: float) -> None:
    """Set the exposure time to `shutter_frames`. A new scene centres it on the frame."""
    engine_settings = [scene.render] if bpy.app.version >= (4, 2) else [scene.render, scene.eevee]
    for settings in engine_settings:
        settings.use_motion_blur, settings.motion_blur_shutter = shutter_frames > 0, shutter_frames


def ensure_node_tree(owner: Any) -> Any:
    """Return the node tree of a material or a world, creating it if necessary."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    return owner.node_tree


def enable_alpha_clipping(material: Any) -> None:
    """Make EEVEE discard the transparent fragments of `material`, in its shadow too."""
    if bpy.app.version < (4, 2):
        material.blend_method = material.shadow_method = "CLIP"


def disable_shadow_casting(mesh_object: Any) -> None:
    """Exclude `mesh_object` from the shadows of Cycles and EEVEE."""
    mesh_object.visible_shadow = False
    if bpy.app.version < (4, 2):
        mesh_object.active_material.shadow_method = "NONE"


def set_vertex_normals(mesh: Any, normals: list[list[float]]) -> None:
    """Shade `mesh` smoothly with the custom unit `normals` (V, 3)."""
    if bpy.app.version < (4, 1):
        mesh.use_auto_smooth = True
    mesh.polygons.foreach_set("use_smooth", [True] * len(mesh.polygons))
    mesh.normals_split_custom_set_from_vertices(normals)


def get_uv_collection(uv_layer: Any) -> tuple[Any, str]:
    """Return the per-loop collection of `uv_layer`, and the name of its coordinate attribute."""
    return (uv_layer.uv, "vector") if bpy.app.version >= (3, 5) else (uv_layer.data, "uv")


def create_action(owner: Any, name: str) -> Callable[[str, int, str], Any]:
    """Assign an empty action to `owner`. Return `add_curve(data_path, index, group_name)`."""
    action, animation_data = bpy.data.actions.new(name), owner.animation_data_create()
    animation_data.action = action
    if bpy.app.version < (4, 4):
        return lambda data_path, index, group_name: action.fcurves.new(
            data_path, index=index, action_group=group_name
        )
    animation_data.action_slot = action.slots.new(owner.id_type, owner.name)
    strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
    channelbag = strip.channelbag(animation_data.action_slot, ensure=True)

    def add_curve(data_path: str, index: int, group_name: str) -> Any:
        curve = channelbag.fcurves.new(data_path, index=index)
        curve.group = channelbag.groups.get(group_name) or channelbag.groups.new(group_name)
        return curve

    return add_curve


def set_file_format(image_settings: Any, file_format: str) -> None:
    """Set the `file_format` of a scene's `render.image_settings`."""
    if bpy.app.version >= (5, 0):
        image_settings.media_type = "VIDEO" if file_format == "FFMPEG" else "IMAGE"
    image_settings.file_format = file_format


def ensure_sequencer_strips(scene: Any) -> Any:
    """Return the strip collection of `scene`, creating its sequence editor if necessary."""
    editor = scene.sequence_editor_create()
    return editor.strips if bpy.app.version >= (4, 4) else editor.sequences


def get_path_property_options() -> set[str]:
    """Return the `options` that allow a path property to be relative to the .blend file."""
    return {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
