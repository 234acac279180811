"""Visibility flags and visible pixels, against a z-buffer of the rendered mesh."""

from dataclasses import replace

import numpy as np
import pytest

import actlets_assets
from mocap_synth.annotation.annotate import compute_tracks
from mocap_synth.character.joints import JOINT_NAMES
from mocap_synth.character.model import PARTS, merge_surfaces
from mocap_synth.character.skinning import Skin
from mocap_synth.spec import OccluderSpec
from tests.support.rendering import get_starter_path, load_bundled_character, retarget_file
from tests.support.shots import plan_test_shot

ADJACENT_PARTS = {
    "elbow": ("upper_arm", "forearm"),
    "wrist": ("forearm", "hand"),
    "knee": ("thigh", "shin"),
    "ankle": ("shin", "foot"),
}


def retarget_walk(character_name="woman_tall", fps=5):
    character = load_bundled_character(character_name)
    return retarget_file(get_starter_path("walk_1"), character, fps=fps, max_seconds=1.2)


def build_occluder(azimuth=0, width=1.0, height=0.8):
    return OccluderSpec(azimuth=azimuth, gap=0.2, width=width, height=height, colour=[1, 0, 0])


def sample_parts(shot, frame, pixels):
    """Return the index (N,) in PARTS of the nearest surface at each of `pixels` (N, 2)."""
    mesh, camera = merge_surfaces(shot.surfaces), shot.camera.interpolate_frames(np.array([frame]))
    (pose,) = shot.animation.iterate_poses(np.array([frame]))
    corners = Skin(mesh).compute_positions(pose).T[mesh.triangles]
    parts = np.median(shot.character.bone_parts[mesh.find_dominant_bones()][mesh.triangles], axis=1)
    if shot.occluders:
        corners = np.vstack([corners, shot.occluders.vertices[shot.occluders.triangles]])
        parts = np.pad(parts, (0, len(shot.occluders.triangles)))
    corner_pixels = camera.project_points(corners)
    depths = camera.to_camera_space(corners)[..., 2]
    min_corners, max_corners = corner_pixels.min(1), corner_pixels.max(1)
    part_indices = np.zeros(len(pixels), int)
    for index, pixel in enumerate(pixels):
        candidate_indices = np.flatnonzero(((min_corners <= pixel) & (pixel <= max_corners)).all(1))
        x, y = (corner_pixels[candidate_indices] - pixel).T
        areas = x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]
        weights = areas / areas.sum(0) / depths[candidate_indices].T
        is_hit = (weights >= 0).all(0) & (
            (weights * corners[candidate_indices, :, 2].T).sum(0) >= 0
        )
        if is_hit.any():
            part_indices[index] = parts[candidate_indices[is_hit][weights.sum(0)[is_hit].argmax()]]
    return part_indices


@pytest.mark.parametrize("character_name", actlets_assets.list_characters())
def test_limb_flags_agree_with_parts(character_name):
    animation, agreements = retarget_walk(character_name), []
    joint_parts = {
        JOINT_NAMES.index(f"{side}_{joint}"): [PARTS.index(f"{side}_{part}") for part in parts]
        for side in ("left", "right")
        for joint, parts in ADJACENT_PARTS.items()
    }
    for azimuth in (0, 90, -70):
        shot = plan_test_shot(animation, azimuth=azimuth)
        tracks = compute_tracks(shot)
        for frame in range(len(shot)):
            parts = sample_parts(shot, frame, tracks.joints_2d[frame].round())
            agreements += [
                tracks.visible[frame, joint] == (parts[joint] in expected_parts)
                for joint, expected_parts in joint_parts.items()
            ]
    assert np.mean(agreements) >= 0.99


def test_loose_jacket_does_not_occlude_near_elbow():
    tracks = compute_tracks(plan_test_shot(retarget_walk("man_elderly", fps=25), azimuth=90))
    assert tracks.visible[:, JOINT_NAMES.index("left_elbow")].all()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fill": 2},
        {"occluders": [build_occluder()]},
        {"occluders": [build_occluder(azimuth=180, width=3, height=3)]},
        {"occluders": [build_occluder(width=0.1, height=3), build_occluder(azimuth=20)]},
    ],
    ids=["unoccluded", "cropped", "box in front", "box behind", "post and box"],
)
def test_visible_box_and_area_are_those_of_mask(settings):
    shot = plan_test_shot(retarget_walk(), image_size=(30, 60), **settings)
    tracks, pixels = compute_tracks(shot), np.indices((30, 60)).reshape(2, -1).T
    visible_pixels = pixels[sample_parts(shot, 3, pixels) > 0]
    assert tracks.visible_area[3] == pytest.approx(len(visible_pixels), rel=0.02)
    expected_box = [*visible_pixels.min(0) - 0.5, *np.ptp(visible_pixels, axis=0) + 1]
    np.testing.assert_allclose(tracks.visible_box[3], expected_box, atol=1)


@pytest.mark.parametrize("cause", ["occluder", "outside frame", "below floor"])
def test_invisible_character_has_no_keypoints_or_visible_box(cause):
    occluders = [build_occluder(width=3, height=3)] if cause == "occluder" else []
    shot = plan_test_shot(retarget_walk(), occluders=occluders)
    offset = {"occluder": [0, 0, 0], "outside frame": [30, 0, 0], "below floor": [0, 0, -2]}[cause]
    animation = replace(shot.animation, translations=shot.animation.translations + offset)
    tracks = compute_tracks(replace(shot, animation=animation))
    assert not tracks.coco_keypoints.any()
    assert not tracks.visible.any()
    assert not tracks.visible_box.any()
    assert not tracks.visible_area.any()


def test_transparent_surface_is_neither_visible_nor_occluding():
    character = load_bundled_character()
    (body,) = character.baked_lods[-1]
    shell = replace(body, vertices=body.vertices + 0.1 * body.normals, texture=0 * body.texture)
    animation = retarget_walk()
    shot = plan_test_shot(animation)
    expected, actual = (
        compute_tracks(replace(shot, animation=replace(animation, character=variant)))
        for variant in (character, replace(character, baked_lods=((body, shell),) * 2))
    )
    np.testing.assert_array_equal(actual.visible, expected.visible)
    np.testing.assert_array_equal(actual.visible_area, expected.visible_area)
