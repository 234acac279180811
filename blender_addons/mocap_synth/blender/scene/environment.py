"""Builds the floor, the world and the sun.

The background image is projected onto the floor and the world as `mocap_synth.scene.backdrop`
defines.
"""

from typing import Any

import bpy
import numpy as np

from ...math.rotations import UP, build_swing_rotation, to_quaternion
from ...scene.backdrop import Backdrop
from ...scene.shot import Shot
from .. import compat
from ..images import create_image
from .camera import compute_scale
from .nodes import NodeBuilder
from .video_background import IMAGE_NODE_NAME, TILE_NODE_NAME

_FLOOR_HALF_WIDTH_METRES = 1000.0  # beyond it, the world continues the same image
_SUN_DIAMETER_DEGREES = 4.0  # softens the shadow


def add_environment(scene: Any, shot: Shot, shot_to_scene: np.ndarray) -> Any:
    """Add the world, sun and floor. Return the floor, whose matrix is `shot_to_scene` (4, 4)."""
    image = create_image("Background", shot.backdrop.image.pixels, "sRGB")
    scale = compute_scale(shot_to_scene)
    rotation = shot_to_scene[:3, :3] / scale
    scene.world = _create_world(shot, image, rotation)
    sun = _create_sun(shot, rotation)
    floor = _create_floor(shot, image)
    floor.matrix_world = shot_to_scene.T.tolist()
    scene.collection.objects.link(sun)
    scene.collection.objects.link(floor)
    shadow_distance = shot.backdrop.floor_fade[1] + np.ptp(shot.camera.positions, axis=0).max()
    compat.enable_eevee_shadows(scene, sun.data, shadow_distance * scale)
    return floor


def _create_world(shot: Shot, image: Any, rotation: np.ndarray) -> Any:
    """Create a world that is `image` for camera rays, and a ground-to-sky gradient for lighting."""
    world, lighting = bpy.data.worlds.new("Stage"), shot.lighting
    builder = NodeBuilder(world)
    scene_direction = builder.add_node("TexCoord")["Generated"]
    components = builder.add_matrix_product(rotation.T, scene_direction)
    direction = builder.add_node("CombineXYZ", *components)[0]
    image_colour = _add_background_lookup(builder, shot.backdrop, image, direction)
    camera_colour = builder.add_vector_math("MULTIPLY", image_colour, lighting.backdrop_gain)
    camera_shader = builder.add_node("Background", camera_colour)[0]
    # On a diffuse surface, this gradient equals two uniform hemispheres, with less noise.
    direction_z = builder.add_vector_math("DOT_PRODUCT", direction, UP)
    sky_weight = builder.add_math("MULTIPLY_ADD", direction_z, 0.75, 0.5)
    ambient_colour = builder.add_mix(sky_weight, lighting.ground, lighting.sky)
    ambient_shader = builder.add_node("Background", ambient_colour)[0]
    is_camera_ray = builder.add_node("LightPath")["Is Camera Ray"]
    shader = builder.add_node("MixShader", is_camera_ray, ambient_shader, camera_shader)[0]
    builder.add_node("OutputWorld", shader)
    world.light_settings.distance = 1e-3  # disables occlusion for Cycles' `use_fast_gi`
    if hasattr(world, "cycles"):
        world.cycles.sampling_method = "NONE"
    return world


def _create_sun(shot: Shot, rotation: np.ndarray) -> Any:
    light, colour = bpy.data.lights.new("Sun", "SUN"), shot.lighting.sun
    light.color, light.energy = colour / colour.max(), np.pi * colour.max()
    light.angle = np.radians(_SUN_DIAMETER_DEGREES)
    if hasattr(light, "cycles"):
        light.cycles.use_multiple_importance_sampling = False  # all materials are diffuse
    sun = bpy.data.objects.new("Sun", light)
    sun.rotation_mode = "QUATERNION"
    direction = rotation @ shot.lighting.sun_direction
    sun.rotation_quaternion = to_quaternion(build_swing_rotation(UP, direction))
    return sun


def _create_floor(shot: Shot, image: Any) -> Any:
    mesh = bpy.data.meshes.new("Floor")
    corners = _FLOOR_HALF_WIDTH_METRES * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    mesh.from_pydata(corners.tolist(), [], [[0, 1, 2, 3]])
    mesh.materials.append(_create_floor_material(shot, image))
    floor = bpy.data.objects.new("Floor", mesh)
    floor.hide_select = True
    floor.visible_diffuse = False  # the world's lower hemisphere approximates its reflected light
    compat.disable_shadow_casting(floor)
    return floor


def _create_floor_material(shot: Shot, image: Any) -> Any:
    material, backdrop, lighting = bpy.data.materials.new("Floor"), shot.backdrop, shot.lighting
    builder = NodeBuilder(material)
    position = builder.add_node("TexCoord")["Object"]
    offset = builder.add_vector_math("SUBTRACT", position, backdrop.centre)
    colour = _add_background_lookup(builder, backdrop, image, offset)
    if backdrop.floor is not None:
        uv = builder.add_vector_math("DIVIDE", position, [backdrop.floor_size] * 3)
        horizontal_offset = builder.add_vector_math("MULTIPLY", offset, (1, 1, 0))
        distance = builder.add_vector_math("LENGTH", horizontal_offset)
        background_weight = builder.add_node(
            "MapRange", distance, *backdrop.floor_fade, interpolation_type="SMOOTHSTEP"
        )[0]
        floor_colour = builder.add_image_texture("Floor", backdrop.floor, uv)[0]
        colour = builder.add_mix(background_weight, floor_colour, colour)
    # Dividing by the irradiance makes the unshadowed floor match the image.
    gain = lighting.backdrop_gain / lighting.floor_irradiance
    albedo = builder.add_vector_math("MULTIPLY", colour, gain)
    builder.add_node("OutputMaterial", builder.add_node("BsdfDiffuse", albedo)[0])
    return material


def _add_background_lookup(
    builder: NodeBuilder, backdrop: Backdrop, image: Any, direction: Any
) -> Any:
    """Add nodes that sample `image` in `direction` from `backdrop.centre`. Return the colour."""
    x, y, z = builder.add_matrix_product(backdrop.projector, direction)
    if backdrop.image.is_panorama:
        panorama_direction = builder.add_node("CombineXYZ", x, y, z)[0]
        return builder.add_node("TexEnvironment", panorama_direction, image=image)[0]
    depth = builder.add_math("MAXIMUM", builder.add_math("ABSOLUTE", z), 1e-6)
    mirrored_coordinates = (
        builder.add_math("PINGPONG", builder.add_math("DIVIDE", coordinate, depth), 1)
        for coordinate in (x, y)
    )
    uv = builder.add_node("CombineXYZ", *mirrored_coordinates)[0]
    uv = builder.add_node("VectorMath", uv, (0, 0, 0), operation="ADD", name=TILE_NODE_NAME)[0]
    node_properties = {"image": image, "extension": "EXTEND", "name": IMAGE_NODE_NAME}
    return builder.add_node("TexImage", uv, **node_properties)[0]
