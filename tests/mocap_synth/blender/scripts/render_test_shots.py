"""Runs in Blender: renders small test shots, and saves their arrays for the tests to check."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import bpy
import numpy as np
from blender_oracle import evaluate_joints

import actlets_assets
from actlets_common.errors import EngineError
from mocap_synth.annotation.annotate import compute_tracks
from mocap_synth.blender import compat
from mocap_synth.blender.clip import build_shot, render_frames
from mocap_synth.blender.importers.characters import load_character
from mocap_synth.blender.raster.gl import TextureCache
from mocap_synth.blender.scene.engines import render_scene_frames
from mocap_synth.blender.scene.stage import create_shot_scene
from mocap_synth.character.model import Surface
from mocap_synth.character.skinning import Skin
from mocap_synth.motion.normalization import load_motion
from mocap_synth.retargeting.retarget import retarget_motion
from mocap_synth.spec import (
    ENGINES,
    BackgroundSpec,
    CameraSpec,
    CharacterSpec,
    ClipSpec,
    LightSpec,
    MotionSpec,
)

MOTION_PATH = str(actlets_assets.STARTER_MOTION_DIRECTORY / "synthetic_walk_1.bvh")
CHARACTER_SPEC = CharacterSpec(actlets_assets.resolve_character_path("woman_tall"))
BLACK_PIXELS = np.zeros((2, 2, 4), np.uint8)
FPS = 5


def build_test_shot(background, frame_count, **settings):
    """Build a shot of a walking character. `settings` are fields of `ClipSpec`."""
    motion_spec = MotionSpec(MOTION_PATH, max_seconds=frame_count / FPS)
    settings = {"camera": CameraSpec(azimuth=70, motion="pan", fill=0.8)} | settings
    spec = ClipSpec(motion_spec, CHARACTER_SPEC, background, fps=FPS, **settings)
    animation = retarget_motion(load_motion(motion_spec, FPS), load_character(CHARACTER_SPEC))
    return build_shot(spec, animation)


def build_coverage_shot(shot, surface):
    """Return `shot` with only `surface`, white on black, so that brightness equals coverage."""
    white_texture = surface.texture.copy()
    white_texture[..., :3] = 255
    white_colour = np.ones(3)
    shot = replace(
        shot,
        backdrop=replace(shot.backdrop, image=replace(shot.backdrop.image, pixels=BLACK_PIXELS)),
        lighting=replace(
            shot.lighting, sun=white_colour * 1e-6, sky=white_colour, ground=white_colour
        ),
    )
    vars(shot)["surfaces"] = (replace(surface, texture=white_texture),)  # a cached property
    return shot


def create_wrist_marker():
    """Create a sphere that is centred on the left wrist and skinned to the left hand."""
    character = load_character(CHARACTER_SPEC)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3)
    mesh, bone_index = bpy.context.object.data, character.bone_names.index("hand_l")
    normals = np.float32([vertex.co for vertex in mesh.vertices])
    vertex_count = len(normals)
    return Surface(
        triangles=np.array([polygon.vertices for polygon in mesh.polygons]),
        texture=np.full((2, 2, 4), 255, np.uint8),
        vertices=np.float32(character.heads[bone_index] + 0.1 * normals),
        normals=normals,
        uv=np.full((vertex_count, 2), 0.5, np.float32),
        colours=np.ones((vertex_count, 3), np.float32),
        bone_indices=np.full((vertex_count, 1), bone_index),
        bone_weights=np.ones((vertex_count, 1), np.float32),
        garment=np.zeros(vertex_count, int),
    )


def build_engine_shots(directory, engine, marker):
    """Return the test shots of `engine`, by name."""
    grey_background = BackgroundSpec(str(directory / "grey.png"))
    video_background = BackgroundSpec(str(directory / "video"))
    city_background = BackgroundSpec(heading=130, **actlets_assets.get_background_settings("city"))
    landscape_settings = {"engine": engine, "width": 64, "height": 48}
    portrait_settings = {"engine": engine, "width": 48, "height": 64}
    # On a CPU, an EEVEE sample with shadows takes about one second.
    shadow_settings = landscape_settings | {"samples": 2 if engine == "eevee" else 8}
    background_settings = shadow_settings | {"light": LightSpec(0.8, 0.5), "passes": ["mask"]}
    character_shot = build_test_shot(
        grey_background, 1, engine=engine, width=96, height=128, passes=["mask"]
    )
    high_angle_camera = CameraSpec(elevation=50, fill=0.5)
    tracking_camera = CameraSpec(azimuth=70, motion="track", fill=0.6)
    return {
        "landscape": build_coverage_shot(
            build_test_shot(grey_background, 2, **landscape_settings), marker
        ),
        "portrait": build_coverage_shot(
            build_test_shot(grey_background, 2, **portrait_settings), marker
        ),
        "character": build_coverage_shot(character_shot, character_shot.surfaces[0]),
        "shadow": build_test_shot(grey_background, 1, camera=high_angle_camera, **shadow_settings),
        "panorama": build_test_shot(city_background, 1, **background_settings),
        "video": build_test_shot(
            video_background, 2, camera=tracking_camera, **background_settings
        ),
    }


def render_engine_shots(directory):
    """Render each test shot with each engine, as SHOT-ENGINE.npz."""
    bpy.context.preferences.system.anisotropic_filter = "FILTER_0"  # as in a worker
    compat.create_gpu_context()
    marker, texture_cache = create_wrist_marker(), TextureCache()
    for engine in ENGINES:
        for name, shot in build_engine_shots(directory, engine, marker).items():
            # EEVEE's shadows are slow on a CPU, and uniform lighting casts none.
            has_sun = shot.lighting.sun.max() > 0.01
            with nullcontext() if has_sun else patch.object(compat, "enable_eevee_shadows"):
                frames = list(render_frames(shot, texture_cache))
            np.savez(
                directory / f"{name}-{engine}.npz",
                sun_direction=shot.lighting.sun_direction,
                **{key: np.array([frame[key] for frame in frames]) for key in frames[0]},
                **compute_tracks(shot).to_arrays(),
            )


def render_motion_blur(directory):
    """Render a marker at constant velocity with a static camera and shutter=1, as blur.npz."""
    camera = CameraSpec(azimuth=90, motion="still", fill=0.5)
    settings = {"width": 96, "height": 64, "engine": "cycles", "samples": 32, "shutter": 1.0}
    background = BackgroundSpec(str(directory / "grey.png"))
    shot = build_test_shot(background, 3, camera=camera, **settings)
    displacements = np.outer([-1, 0, 1], [0, 0.6, 0])[:, None]
    animation = replace(
        shot.animation,
        rotations=shot.animation.rotations[[1, 1, 1]],
        translations=shot.animation.translations[[1, 1, 1]] + displacements,
    )
    shot = build_coverage_shot(replace(shot, animation=animation), create_wrist_marker())
    frames = [frame["colour"] for frame in render_frames(shot, None)]
    np.savez(directory / "blur.npz", colour=frames, **compute_tracks(shot).to_arrays())


def check_scene_lifecycle(directory):
    """Assert that a shot's scene is skinned as `Skin` computes, and leaks no data-blocks."""
    background = BackgroundSpec(str(directory / "grey.png"))
    shot = build_test_shot(background, 2, engine="cycles", width=16, height=16)
    initial_datablocks = set(bpy.data.user_map())

    def list_new_datablocks():
        datablocks = set(bpy.data.user_map()) - initial_datablocks
        return [datablock.name for datablock in datablocks if datablock.name != "Render Result"]

    frames = render_frames(shot, None)
    next(frames)
    assert len(list_new_datablocks()) > 10
    frames.close()
    assert not list_new_datablocks(), list_new_datablocks()

    with create_shot_scene(shot) as (scene, _):
        scene.frame_set(2)
        (mesh_object,) = (obj for obj in scene.objects if obj.modifiers)
        mesh = mesh_object.evaluated_get(scene.view_layers[0].depsgraph).data
        actual_positions = np.array([vertex.co[:] for vertex in mesh.vertices])
    pose = next(shot.animation.iterate_poses(np.array([1])))
    expected_positions = Skin(shot.surfaces[0]).compute_positions(pose).T
    assert np.abs(actual_positions - expected_positions).max() < 1e-4

    bpy.ops.preferences.addon_disable(module="cycles")
    try:
        next(render_frames(shot, None))
    except EngineError as error:
        assert "raster" in str(error)
    else:
        raise AssertionError("expected EngineError with the Cycles add-on disabled")
    assert not list_new_datablocks(), list_new_datablocks()


def render_saved_scene(directory):
    """Open scene.blend, render it with Cycles, and save the frames and joints as scene.npz."""
    bpy.ops.wm.open_mainfile(filepath=str(directory / "scene.blend"))
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 4, False
    frames = list(render_scene_frames(scene))
    np.savez(directory / "scene.npz", colour=frames, **evaluate_joints(scene))
