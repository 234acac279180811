"""Runs in Blender: exports one bundled character in several formats and rig conventions."""

import bpy
import numpy as np

import actlets_assets

BAKED_ARRAYS = dict(np.load(actlets_assets.resolve_character_path("man_slim")))
RED, GREEN = (0.8, 0, 0, 1), (0, 0.8, 0, 1)


def export_rigs(directory):
    """Write the character files that test_importers.py renders."""
    # Blender 3.4's glTF exporter uses np.bool, which numpy 1.24 removed.
    vars(np).setdefault("bool", bool)
    export_rig(directory / "reference.glb")
    export_rig(directory / "rolled.blend", roll_step=np.radians(117), mesh_count=3)
    export_rig(directory / "centimetres.fbx", scale=100, yaw=2.0)
    export_rig(directory / "numbered_bones.gltf", has_numbered_bones=True, yaw=np.pi)
    export_rig(directory / "detached_feet.glb", has_detached_feet=True)
    (directory / "detached_feet.glb").rename(directory / "detached_feet.vrm")
    bpy.data.objects.remove(bpy.data.objects["Rig"])
    bpy.ops.export_scene.gltf(filepath=str(directory / "unrigged.glb"))


def export_rig(path, **options):
    """Build a rig with `options`, and export it in the format that the suffix of `path` names."""
    armature = build_rig(**options)
    if path.suffix == ".blend":
        armature.pose.bones["thigh_l"].rotation_quaternion = (0.7, 0.7, 0, 0)
        add_unrendered_data()
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
    elif path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path))
    else:
        export_format = "GLTF_SEPARATE" if path.suffix == ".gltf" else "GLB"
        bpy.ops.export_scene.gltf(filepath=str(path), export_format=export_format)


def build_rig(
    roll_step=0.0,
    scale=1.0,
    yaw=0.0,
    has_numbered_bones=False,
    has_detached_feet=False,
    mesh_count=1,
):
    """Replace the scene with a red character, and return its armature. Angles are in radians."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bone_names = BAKED_ARRAYS["bone_names"].tolist()
    if has_numbered_bones:
        bone_names = [f"Bone.{index:03}" for index in range(len(bone_names))]
    armature = add_armature(bone_names, roll_step, has_detached_feet)
    material = bpy.data.materials.new("Shirt")
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = RED
    for triangles in np.array_split(BAKED_ARRAYS["low_triangles"], mesh_count):
        add_skinned_mesh(armature, bone_names, triangles, material)
    armature.scale, armature.rotation_euler.z = (scale,) * 3, yaw
    return armature


def add_armature(bone_names, roll_step, has_detached_feet):
    armature = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.collection.objects.link(armature)
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    bones = armature.data.edit_bones
    bones.new("Root").tail = (0, 0.3, 0)
    for index, name in enumerate(bone_names):
        bone, parent_index = bones.new(name), BAKED_ARRAYS["parents"][index]
        bone.head, bone.tail = BAKED_ARRAYS["heads"][index], BAKED_ARRAYS["tails"][index]
        bone.roll = roll_step * index
        is_child_of_root = parent_index < 0 or (has_detached_feet and name.startswith("foot"))
        bone.parent = bones["Root" if is_child_of_root else bone_names[parent_index]]
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature


def add_skinned_mesh(armature, bone_names, triangles, material):
    source_indices, corner_indices = np.unique(triangles, return_inverse=True)
    mesh = bpy.data.meshes.new("Body")
    vertices = BAKED_ARRAYS["low_vertices"][source_indices]
    mesh.from_pydata(vertices.tolist(), [], corner_indices.reshape(-1, 3).tolist())
    mesh.materials.append(material)
    mesh_object = bpy.data.objects.new("Body", mesh)
    bpy.context.collection.objects.link(mesh_object)
    groups = [mesh_object.vertex_groups.new(name=name) for name in bone_names]
    for vertex_index, source_index in enumerate(source_indices):
        bone_indices = BAKED_ARRAYS["low_bone_indices"][source_index]
        weights = BAKED_ARRAYS["low_bone_weights"][source_index]
        for bone_index, weight in zip(bone_indices, weights, strict=True):
            groups[bone_index].add([vertex_index], float(weight), "ADD")
    mesh_object.parent = armature
    mesh_object.modifiers.new("Skin", "ARMATURE").object = armature


def add_unrendered_data():
    """Add a hidden mesh, a lower level of detail and a disconnected shader, all to be ignored."""
    scene_collection = bpy.context.scene.collection
    hidden_collection = bpy.data.collections.new("Hidden")
    hidden_collection.hide_render = True
    scene_collection.children.link(hidden_collection)
    for name, collection in (("Outfit", hidden_collection), ("Body_LOD1", scene_collection)):
        duplicate = bpy.data.objects["Body"].copy()
        duplicate.name, duplicate.location.x = name, 0.3
        collection.objects.link(duplicate)
    tree = bpy.data.materials["Shirt"].node_tree
    tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = GREEN
    connected_shader = tree.nodes.new("ShaderNodeBsdfDiffuse")
    connected_shader.inputs["Color"].default_value = RED
    tree.links.new(connected_shader.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
