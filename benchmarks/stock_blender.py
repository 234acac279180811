"""The rendering baseline: Blender's engines at their defaults, on a scene of similar complexity.

An ellipsoid of 24,000 triangles crosses a floor. `call_in_blender` runs this module.
"""

import tempfile
import time

import bpy

ENGINE_IDS = {"Workbench": "BLENDER_WORKBENCH", "Cycles": "CYCLES"}


def build_scene(
    engine: str, frame_count: int, width: int, height: int, output_directory: str
) -> None:
    scene = bpy.context.scene
    scene.frame_end = frame_count
    scene.cycles.samples = 16
    scene.cycles.use_denoising = False
    render_settings = {
        "engine": ENGINE_IDS[engine],
        "resolution_x": width,
        "resolution_y": height,
        "resolution_percentage": 100,
        "use_persistent_data": True,
        "filepath": f"{output_directory}/",
    }
    for name, value in render_settings.items():
        setattr(scene.render, name, value)
    scene.render.image_settings.file_format = "BMP"  # excludes compression from the timing

    bpy.data.batch_remove(
        [scene_object for scene_object in scene.objects if scene_object.type == "MESH"]
    )
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, -1.8), size=40)
    bpy.ops.mesh.primitive_uv_sphere_add(ring_count=110, segments=110, scale=(0.5, 0.4, 1.8))
    ellipsoid = bpy.context.object
    for x, frame in zip((-1, 1), (1, frame_count), strict=True):
        ellipsoid.location = (x, 0, 0)
        ellipsoid.keyframe_insert("location", index=0, frame=frame)


def time_engine(engine: str, frame_count: int, width: int, height: int) -> float:
    """Return the wall seconds for `frame_count` frames, excluding start-up and a warm-up frame."""
    with tempfile.TemporaryDirectory() as output_directory:
        build_scene(engine, frame_count, width, height, output_directory)
        bpy.ops.render.render()
        start_time = time.perf_counter()
        bpy.ops.render.render(animation=True)
        return time.perf_counter() - start_time
