"""Converts a Blender armature and its meshes to a `Character`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...character.model import Character, Surface
from ...character.rig import Rig, to_character
from ...errors import CharacterError
from ...math.rotations import normalize_vectors
from ...scene.backdrop import to_srgb
from ...skeleton.limbs import JointMatchError
from ..compat import get_uv_collection
from .materials import Material, read_material

MAX_BONE_COUNT = 2000
MAX_TRIANGLE_COUNT = 2_000_000
_MAX_BONES_PER_VERTEX = 4
# Object and material name patterns, by their value in `Surface.garment`.
_GARMENT_PATTERNS = {
    1: r"shirt|top|jacket|coat|sweater|hoodie|dress|suit|vest|blouse|cloth|outfit",
    2: r"pants|trousers|jeans|shorts|skirt|bottom|legging",
}


def read_rig(
    armature: Any, joint_map: Mapping[str, str], source_name: str | None = None
) -> tuple[Character, np.ndarray]:
    """Return the character, and the similarity transform (4, 4) from world space to its space.

    The character has the bones of `armature` that deform vertices, and the bones between them.
    Messages start with `source_name`, which defaults to the armature's name.
    """
    source_name = source_name or armature.name
    bones = [bone for bone in armature.data.bones if not bone.parent]
    for bone in bones:  # breadth-first, so that parents precede children
        bones += bone.children
    if len(bones) > MAX_BONE_COUNT:
        raise CharacterError(
            f"{source_name}: has {len(bones)} bones; the limit is {MAX_BONE_COUNT}"
        )
    index_by_name = {bone.name: index for index, bone in enumerate(bones)}
    material_cache: dict[Any, Material] = {}
    with _evaluate_rest_pose(armature) as depsgraph:
        bone_heads = np.array([armature.matrix_world @ bone.head_local for bone in bones])
        surfaces = tuple(
            surface
            for mesh_object in find_rig_meshes(armature)
            for surface in _read_surfaces(mesh_object, depsgraph, index_by_name, material_cache)
        )
    if not surfaces:
        raise CharacterError(f"{source_name}: no mesh is bound to its armature")
    triangle_count = sum(len(surface.triangles) for surface in surfaces)
    if triangle_count > MAX_TRIANGLE_COUNT:
        raise CharacterError(
            f"{source_name}: has {triangle_count} triangles; the limit is {MAX_TRIANGLE_COUNT}"
        )
    parent_indices = tuple(index_by_name[bone.parent.name] if bone.parent else -1 for bone in bones)
    rig = Rig(
        tuple(index_by_name),
        parent_indices,
        bone_heads,
        surfaces,
        armature.matrix_world.is_negative,
    )
    try:
        character, world_to_character = to_character(rig, joint_map)
    except JointMatchError as error:
        raise CharacterError(f"{source_name}: {error}") from error
    image_names = {material.missing_image_name for material in material_cache.values()}
    if missing_names := ", ".join(sorted(filter(None, image_names))):
        import_note = f"{source_name}: rendered without these missing textures: {missing_names}"
        character = replace(character, import_notes=(import_note,))
    return character, world_to_character


def find_rig_meshes(armature: Any) -> list[Any]:
    """Return the mesh objects skinned or parented to `armature`, at the highest level of detail."""
    bone_shapes = {bone.custom_shape for bone in armature.pose.bones}
    descendants = set(armature.children_recursive)
    mesh_objects = [
        obj
        for obj in armature.users_scene[0].objects
        if obj.type == "MESH" and not obj.hide_render and obj not in bone_shapes
        if obj in descendants or armature in _list_modifier_armatures(obj)
    ]
    return [obj for obj in mesh_objects if not re.search(r"LOD_?[1-9]", obj.name)] or mesh_objects


def _list_modifier_armatures(mesh_object: Any) -> list[Any]:
    """Return the target of each Armature modifier, which is None if unset."""
    return [modifier.object for modifier in mesh_object.modifiers if modifier.type == "ARMATURE"]


@contextmanager
def _evaluate_rest_pose(armature: Any) -> Iterator[Any]:
    """Yield the dependency graph, with `armature` in its rest pose."""
    previous_position, armature.data.pose_position = armature.data.pose_position, "REST"
    try:
        bpy.context.view_layer.update()
        yield bpy.context.evaluated_depsgraph_get()
    finally:
        armature.data.pose_position = previous_position


def _read_surfaces(
    mesh_object: Any,
    depsgraph: Any,
    bone_index_by_name: dict[str, int],
    material_cache: dict[Any, Material],
) -> Iterator[Surface]:
    """Yield one surface per visible material, with shape keys and modifiers applied."""
    evaluated_object = mesh_object.evaluated_get(depsgraph)
    mesh = evaluated_object.to_mesh(preserve_all_data_layers=True, depsgraph=depsgraph)
    try:
        mesh.calc_loop_triangles()
        if hasattr(mesh, "calc_normals_split"):
            mesh.calc_normals_split()
        matrix = np.array(evaluated_object.matrix_world)
        positions = _read_array(mesh.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        normals = _read_array(mesh.loops, "normal", 3) @ np.linalg.pinv(matrix[:3, :3])
        normals = normalize_vectors(normals)
        bone_indices, bone_weights = _read_skin_weights(mesh_object, mesh, bone_index_by_name)
        triangle_vertices = _read_array(mesh.loop_triangles, "vertices", 3, np.int32)
        triangle_loops = _read_array(mesh.loop_triangles, "loops", 3, np.int32)
        slot_indices = _read_array(mesh.loop_triangles, "material_index", 1, np.int32)[:, 0]
        slots = mesh_object.material_slots
        for slot_index in np.unique(slot_indices).tolist():
            blender_material = slots[slot_index].material if slot_index < len(slots) else None
            if blender_material not in material_cache:
                material_cache[blender_material] = read_material(blender_material)
            material = material_cache[blender_material]
            if material.is_invisible:
                continue
            vertex_indices = triangle_vertices[slot_indices == slot_index].ravel()
            loop_indices = triangle_loops[slot_indices == slot_index].ravel()
            uv = _read_uv(mesh, material)[loop_indices]
            # Merge the loops that have the same vertex, UV coordinates and normal.
            loop_keys = np.column_stack(
                [vertex_indices, np.round(uv * 4096), np.round(normals[loop_indices] * 16)]
            )
            _, unique_rows, triangles = np.unique(
                loop_keys, axis=0, return_index=True, return_inverse=True
            )
            vertex_indices, loop_indices = vertex_indices[unique_rows], loop_indices[unique_rows]
            garment = _classify_garment(mesh_object, blender_material)
            yield Surface(
                triangles=triangles.reshape(-1, 3),
                texture=material.texture,
                vertices=positions[vertex_indices],
                normals=normals[loop_indices],
                uv=uv[unique_rows],
                colours=_read_colours(mesh, material, vertex_indices, loop_indices),
                bone_indices=bone_indices[vertex_indices],
                bone_weights=bone_weights[vertex_indices],
                garment=np.full(len(vertex_indices), garment),
            )
    finally:
        evaluated_object.to_mesh_clear()


def _read_array(
    collection: Any, attribute_name: str, component_count: int, dtype: type = np.float32
) -> np.ndarray:
    values: np.ndarray = np.empty(len(collection) * component_count, dtype)
    collection.foreach_get(attribute_name, values)
    return values.reshape(-1, component_count)


def _read_skin_weights(
    mesh_object: Any, mesh: Any, bone_index_by_name: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices (V, 4) and weights (V, 4) of each vertex's highest-weighted bones."""
    indices = np.zeros((len(mesh.vertices), _MAX_BONES_PER_VERTEX), np.int32)
    weights = np.zeros(indices.shape, np.float32)
    ancestor = mesh_object
    while ancestor.parent and ancestor.parent.type != "ARMATURE":
        ancestor = ancestor.parent
    if ancestor.parent_type == "BONE" and not _list_modifier_armatures(mesh_object):
        indices[:], weights[:, 0] = bone_index_by_name.get(ancestor.parent_bone, 0), 1
        return indices, weights
    bone_index_by_group = {
        group.index: bone_index_by_name[group.name]
        for group in mesh_object.vertex_groups
        if group.name in bone_index_by_name
    }
    for vertex in mesh.vertices:
        influences = [
            (element.weight, bone_index_by_group[element.group])
            for element in vertex.groups
            if element.group in bone_index_by_group
        ]
        influences.sort(reverse=True)
        for column, (weight, bone_index) in enumerate(influences[:_MAX_BONES_PER_VERTEX]):
            indices[vertex.index, column], weights[vertex.index, column] = bone_index, weight
    return indices, weights


def _read_uv(mesh: Any, material: Material) -> np.ndarray:
    """Return the transformed UV coordinates (L, 2) of the mesh's loops."""
    if not mesh.uv_layers:
        return np.zeros((len(mesh.loops), 2), np.float32)
    uv_layer = mesh.uv_layers.get(material.uv_map_name) or mesh.uv_layers[0]
    uv = _read_array(*get_uv_collection(uv_layer), 2)
    return (uv @ material.uv_transform[:, :2].T + material.uv_transform[:, 2]).astype(np.float32)


def _read_colours(
    mesh: Any, material: Material, vertex_indices: np.ndarray, loop_indices: np.ndarray
) -> np.ndarray:
    """Return sRGB factors (V, 3): the material's colour times its colour attribute, if any."""
    colours = np.tile(material.colour, (len(vertex_indices), 1))
    attributes = mesh.color_attributes
    if material.colour_attribute_name is not None and attributes:
        attribute = attributes.get(material.colour_attribute_name) or attributes[0]
        indices = vertex_indices if attribute.domain == "POINT" else loop_indices
        colours *= to_srgb(_read_array(attribute.data, "color", 4)[indices][:, :3])
    return colours.astype(np.float32)


def _classify_garment(mesh_object: Any, blender_material: Any) -> int:
    """Return the `Surface.garment` value that the object's and the material's names imply."""
    search_text = f"{mesh_object.name} {blender_material.name if blender_material else ''}".lower()
    matching_values = (
        value for value, pattern in _GARMENT_PATTERNS.items() if re.search(pattern, search_text)
    )
    return max(matching_values, default=0)
