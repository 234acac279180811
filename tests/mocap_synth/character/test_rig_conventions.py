"""Imported rigs with hair, hats, constraint-driven sleeves and misleading feet."""

from dataclasses import replace

import numpy as np
import pytest

import actlets_assets
from mocap_synth.character.model import merge_surfaces
from mocap_synth.character.rig import Rig, to_character
from mocap_synth.character.skinning import Skin
from mocap_synth.motion.normalization import load_motion
from mocap_synth.retargeting.retarget import retarget_motion
from mocap_synth.spec import MotionSpec
from tests.support.rendering import get_starter_path, load_bundled_character

# Cylinders around the head: the radius, and the bottom and top relative to the eyes, in metres.
# Each has an opening in front of the face.
ACCESSORIES = {
    "waist_length_hair": (0.13, -0.6, 0.16),
    "top_hat": (0.11, 0.06, 0.45),
    "sombrero": (0.4, 0.07, 0.09),
    "afro": (0.22, -0.08, 0.3),
}


def build_rig(character, *extra_surfaces):
    surfaces = (*character.baked_lods[0], *extra_surfaces)
    return Rig(character.bone_names, character.parents, character.heads, surfaces)


def build_accessory(character, radius, bottom, top):
    eye_z, centre = character.face_points[1, 2], character.heads[character.body.head]
    angles, heights = np.meshgrid(np.linspace(0, 2 * np.pi, 25), np.linspace(bottom, top, 12))
    vertices = np.column_stack(
        [
            centre[0] + radius * np.sin(angles.ravel()),
            centre[1] - radius * np.cos(angles.ravel()),
            eye_z + heights.ravel(),
        ]
    )
    grid = np.arange(len(vertices)).reshape(angles.shape)
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], -1)
    triangles = quads.reshape(-1, 4)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
    is_over_face = (np.cos(angles) > 0.7) & (heights > -0.2) & (heights < 0.05)
    triangles = triangles[~is_over_face.ravel()[triangles].any(1)]
    surface = character.baked_lods[0][0].select_vertices(np.zeros(len(vertices), int), triangles)
    return replace(
        surface,
        vertices=vertices.astype(np.float32),
        bone_indices=np.full_like(surface.bone_indices, character.body.head),
    )


def compute_face_errors(original_character, rig):
    """Return the (5,) errors in metres of the face points, relative to the head joint."""
    converted_character, _ = to_character(rig, {})
    actual, expected = (
        character.face_points - character.heads[character.body.head]
        for character in (converted_character, original_character)
    )
    return np.linalg.norm(actual - expected, axis=1)


@pytest.mark.parametrize("name", actlets_assets.list_characters())
def test_face_points_are_near_the_true_landmarks(name):
    character = load_bundled_character(name)
    assert compute_face_errors(character, build_rig(character)).max() < 0.035


@pytest.mark.parametrize("accessory", ACCESSORIES)
@pytest.mark.parametrize("name", ["woman_petite", "man_heavy"])
def test_face_points_are_independent_of_hair_and_hats(name, accessory):
    character = load_bundled_character(name)
    rig = build_rig(character, build_accessory(character, *ACCESSORIES[accessory]))
    assert compute_face_errors(character, rig).max() < 0.035


@pytest.mark.parametrize("limb_bone", ["upperarm_l", "lowerarm_r", "thigh_l", "calf_r"])
def test_clothing_on_a_sibling_of_a_limb_bone_follows_the_limb(limb_bone):
    character = load_bundled_character("man_tall")
    rig, bone = build_rig(character), character.bone_names.index(limb_bone)
    body_surface = rig.surfaces[0]
    is_sleeve = (body_surface.find_dominant_bones() == bone)[body_surface.triangles].all(1)
    sleeve = body_surface.select_triangles(is_sleeve)
    helper_indices = np.where(sleeve.bone_indices == bone, len(rig.names), sleeve.bone_indices)
    helper_rig = Rig(
        (*rig.names, "Bone.099"),
        (*rig.parents, rig.parents[bone]),
        np.vstack([rig.heads, rig.heads[bone]]),
        (body_surface, replace(sleeve, bone_indices=helper_indices)),
    )
    motion = load_motion(MotionSpec(str(get_starter_path("run_1"))), 5)
    positions = []
    for variant in (helper_rig, build_rig(character, sleeve)):
        converted_character, _ = to_character(variant, {})
        animation = retarget_motion(motion, converted_character)
        skin = Skin(converted_character.full_surfaces[1])
        poses = animation.iterate_poses(np.arange(len(animation)))
        positions.append([skin.compute_positions(pose) for pose in poses])
    np.testing.assert_allclose(*positions, atol=0.005)


def test_side_names_outweigh_feet_that_point_backwards():
    character = load_bundled_character("man_slim")
    rig = build_rig(character)
    is_foot_bone = np.array([name.startswith(("foot", "ball")) for name in rig.names])
    ankle_y, surface = rig.heads[rig.names.index("foot_l"), 1], rig.surfaces[0]
    heads, vertices = rig.heads.copy(), surface.vertices.copy()
    for points, is_foot in (
        (heads, is_foot_bone),
        (vertices, is_foot_bone[surface.find_dominant_bones()]),
    ):
        points[is_foot, 1] = 2 * ankle_y - points[is_foot, 1]
    converted_character, _ = to_character(
        replace(rig, heads=heads, surfaces=(replace(surface, vertices=vertices),)), {}
    )
    left_limbs = converted_character.body.arms[0], converted_character.body.legs[0]
    assert [converted_character.bone_names[limb.root] for limb in left_limbs] == [
        "upperarm_l",
        "thigh_l",
    ]


def test_mirrored_rig_still_faces_forwards():
    rig = build_rig(load_bundled_character("man_slim"))
    surface, mirror = rig.surfaces[0], np.array([-1, 1, 1], np.float32)
    surfaces = (replace(surface, vertices=surface.vertices * mirror),)
    converted_character, _ = to_character(
        Rig(rig.names, rig.parents, rig.heads * mirror, surfaces, True), {}
    )
    np.testing.assert_allclose(
        merge_surfaces(converted_character.full_surfaces).vertices[:, 1]
        - converted_character.heads[0, 1],
        surface.vertices[:, 1] - rig.heads[0, 1],
        atol=0.02,
    )
