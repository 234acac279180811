"""Builds a character as an armature with skinned meshes."""

from typing import Any

import bpy
import numpy as np

from ...character.model import Character, Surface
from ...math.rotations import UP, compute_norms, normalize_vectors
from .. import compat
from ..datablocks import create_temporary_scene
from .nodes import NodeBuilder

_COLOUR_ATTRIBUTE_NAME = "Colour"
_GAMMA = 2.2  # `Surface.colours` multiply sRGB values, but shader nodes multiply linear values


def add_character(
    collection: Any, name: str, character: Character, surfaces: tuple[Surface, ...]
) -> Any:
    """Add an armature at rest, in the character's space, and its meshes. Return the armature."""
    armature = _create_armature(name, character)
    collection.objects.link(armature)
    for surface in surfaces:
        mesh_object = add_surface(collection, f"{name} skin", surface)
        _add_vertex_groups(mesh_object, character, surface)
        mesh_object.parent = armature
        modifier = mesh_object.modifiers.new("Armature", "ARMATURE")
        modifier.object, modifier.use_deform_preserve_volume = armature, True
    return armature


def add_surface(collection: Any, name: str, surface: Surface) -> Any:
    """Add `surface` to `collection` as a mesh object with a material, and return the object."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(surface.vertices.tolist(), [], surface.triangles.tolist())
    uv = surface.uv[surface.triangles].astype(np.float32)
    uv_collection, uv_attribute_name = compat.get_uv_collection(mesh.uv_layers.new())
    uv_collection.foreach_set(uv_attribute_name, uv.ravel())
    colours = np.pad(surface.colours**_GAMMA, [(0, 0), (0, 1)], constant_values=1)
    attribute = mesh.attributes.new(_COLOUR_ATTRIBUTE_NAME, "FLOAT_COLOR", "POINT")
    attribute.data.foreach_set("color", colours.astype(np.float32).ravel())
    mesh.validate()  # setting custom normals crashes on a degenerate triangle
    compat.set_vertex_normals(mesh, normalize_vectors(surface.normals).tolist())
    mesh.materials.append(_create_material(name, surface.texture))
    mesh_object = bpy.data.objects.new(name, mesh)
    collection.objects.link(mesh_object)
    return mesh_object


def _create_armature(name: str, character: Character) -> Any:
    armature = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    armature.data.display_type, armature.show_in_front = "STICK", True
    # In the user's scene, every selected armature would enter edit mode.
    with create_temporary_scene() as scene:
        scene.collection.objects.link(armature)
        scene.view_layers[0].objects.active = armature
        with bpy.context.temp_override(active_object=armature, object=armature):
            bpy.ops.object.mode_set(mode="EDIT")
            bones = [armature.data.edit_bones.new(bone_name) for bone_name in character.bone_names]
            tails = _compute_bone_tails(character)
            for bone, parent_index, head, tail in zip(
                bones, character.parents, character.heads, tails, strict=True
            ):
                bone.head, bone.tail = head, tail
                bone.parent = bones[parent_index] if parent_index >= 0 else None
            bpy.ops.object.mode_set(mode="OBJECT")
    return armature


def _compute_bone_tails(character: Character) -> np.ndarray:
    """Compute tails (B, 3) for display: a bone points at its children, a leaf along its parent."""
    heads, parent_indices, body = character.heads, np.array(character.parents), character.body
    min_bone_length = 0.01 * character.height
    spine_successors = dict(zip(body.spine, (*body.spine[1:], body.neck), strict=True))
    offsets = np.zeros_like(heads)
    for bone_index, parent_index in enumerate(parent_indices):
        successor_index = spine_successors.get(bone_index)
        child_heads = heads[[successor_index] if successor_index else parent_indices == bone_index]
        if len(child_heads):
            offset = child_heads.mean(0) - heads[bone_index]
        else:
            offset = 4 * min_bone_length * normalize_vectors(offsets[parent_index])
        offsets[bone_index] = (
            offset if compute_norms(offset) > min_bone_length else min_bone_length * UP
        )
    return heads + offsets


def _add_vertex_groups(mesh_object: Any, character: Character, surface: Surface) -> None:
    vertex_groups = [mesh_object.vertex_groups.new(name=name) for name in character.bone_names]
    vertex_indices, columns = np.nonzero(surface.bone_weights)
    bone_indices = surface.bone_indices[vertex_indices, columns]
    weights = surface.bone_weights[vertex_indices, columns]
    for vertex_index, bone_index, weight in zip(
        vertex_indices.tolist(), bone_indices.tolist(), weights.tolist(), strict=True
    ):
        vertex_groups[bone_index].add((vertex_index,), weight, "ADD")


def _create_material(name: str, texture: np.ndarray) -> Any:
    material = bpy.data.materials.new(name)
    builder = NodeBuilder(material)
    texture_colour, alpha = builder.add_image_texture(name, texture)
    tint = builder.add_node("VertexColor", layer_name=_COLOUR_ATTRIBUTE_NAME)[0]
    tinted_colour = builder.add_vector_math("MULTIPLY", texture_colour, tint)
    albedo = builder.add_vector_math("MINIMUM", tinted_colour, (1, 1, 1))
    shader = builder.add_node("BsdfDiffuse", albedo)[0]
    if texture[..., 3].min() < 128:
        is_opaque = builder.add_math("GREATER_THAN", alpha, 0.5)
        transparent_shader = builder.add_node("BsdfTransparent")[0]
        shader = builder.add_node("MixShader", is_opaque, transparent_shader, shader)[0]
        compat.enable_alpha_clipping(material)
    builder.add_node("OutputMaterial", shader)
    return material
