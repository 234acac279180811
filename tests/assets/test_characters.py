"""The bundled characters conform to the format that the renderer reads."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

import actlets_assets

CHARACTER_DIRECTORY = Path(actlets_assets.__file__).parent / "characters"
CHARACTER_NAMES = sorted(path.stem for path in CHARACTER_DIRECTORY.glob("*.npz"))
LIMB_BONE_NAMES = [
    f"{bone}_{side}" for bone in ("upperarm", "lowerarm", "thigh", "calf") for side in "lr"
]
MESH_ARRAY_NAMES = (
    "vertices",
    "normals",
    "uv",
    "triangles",
    "bone_indices",
    "bone_weights",
    "garment",
)


def load_character(name, level="low"):
    with np.load(CHARACTER_DIRECTORY / f"{name}.npz", allow_pickle=False) as file:
        character = dict(file) | {key: file[f"{level}_{key}"] for key in MESH_ARRAY_NAMES}
    character["bone_index_by_name"] = {
        bone: bone_index for bone_index, bone in enumerate(character["bone_names"])
    }
    character["level"] = level
    character["atlas"] = cv2.imread(str(CHARACTER_DIRECTORY / f"{name}.webp"), cv2.IMREAD_UNCHANGED)
    return character


@pytest.fixture(
    scope="module",
    params=[(name, level) for name in CHARACTER_NAMES for level in ("full", "low", "least")],
    ids="-".join,
)
def character(request):
    return load_character(*request.param)


def sample_texels(character, face_mask):
    u, v = character["uv"][character["triangles"][face_mask]].mean(axis=1).T
    return character["atlas"][((1 - v) * 1024).astype(int), (u * 1024).astype(int)]


def select_garment_faces(character, garment_id):
    return character["garment"][character["triangles"][:, 0]] == garment_id


def cast_ray(corners, origin, direction):
    """Return the distance along a ray to the nearest triangle."""
    a, b, c = (corners - origin).transpose(1, 0, 2)
    signed_volumes = np.array([np.cross(p, q) @ direction for p, q in ((a, b), (b, c), (c, a))])
    is_hit = (signed_volumes > 0).all(axis=0) | (signed_volumes < 0).all(axis=0)
    distances = (np.cross(a, b) * c).sum(axis=1)[is_hit] / signed_volumes.sum(axis=0)[is_hit]
    return distances[distances > 0].min(initial=np.inf)


def test_five_women_and_five_men_are_credited():
    assert [name.split("_")[0] for name in CHARACTER_NAMES] == ["man"] * 5 + ["woman"] * 5
    credits = json.loads((CHARACTER_DIRECTORY / "credits.json").read_bytes())
    assert sorted(credits) == CHARACTER_NAMES
    for entry in credits.values():
        assert entry["licence"] == "CC0-1.0"
        assert entry["description"] and entry["credit"] and entry["sources"]
    assert sum(path.stat().st_size for path in CHARACTER_DIRECTORY.iterdir()) < 15e6


def test_heights_and_outfits_differ():
    characters = [load_character(name) for name in CHARACTER_NAMES]
    heights = [character["vertices"][:, 2].max() for character in characters]
    assert 1.5 < min(heights) < 1.6 and 1.9 < max(heights) < 2.05
    upper_colours = [
        np.median(sample_texels(character, select_garment_faces(character, 1)), axis=0)
        for character in characters
    ]
    assert pdist(upper_colours).min() > 40


@pytest.mark.parametrize("name", CHARACTER_NAMES)
def test_skeleton_and_face_are_upright_and_face_negative_y(name):
    character = load_character(name, "full")
    parents, heads, bone_indices = (
        character["parents"],
        character["heads"],
        character["bone_index_by_name"],
    )
    assert parents[0] == -1 and (parents[1:] >= 0).all()
    assert (parents < np.arange(len(parents))).all()
    bones_top_down = ["head", "neck_01", "spine_01", "thigh_l", "calf_l", "foot_l", "ball_l"]
    assert (np.diff([heads[bone_indices[bone_name], 2] for bone_name in bones_top_down]) < 0).all()
    for left_bone_name in (
        "clavicle_l",
        "hand_l",
        "index_01_l",
        "pinky_01_l",
        "thumb_01_l",
        "foot_l",
    ):
        assert heads[bone_indices[left_bone_name], 0] > 0
        expected_head = heads[bone_indices[left_bone_name[:-1] + "r"]] * (-1, 1, 1)
        np.testing.assert_allclose(heads[bone_indices[left_bone_name]], expected_head, atol=0.002)
    assert heads[bone_indices["ball_l"], 1] < heads[bone_indices["foot_l"], 1]

    nose, left_eye, right_eye, left_ear, right_ear = character["face"]
    assert left_ear[0] > left_eye[0] > nose[0] > right_eye[0] > right_ear[0]
    assert nose[1] < left_eye[1] < left_ear[1]
    assert 0.015 < left_eye[2] - nose[2] < 0.06
    assert KDTree(character["vertices"]).query(character["face"])[0].max() < 0.004


def test_mesh_is_within_budget_and_has_soles_at_zero_height(character):
    expected_ranges = {"full": (20_000, 30_000), "low": (5_500, 6_100), "least": (3_000, 3_800)}
    min_triangle_count, max_triangle_count = expected_ranges[character["level"]]
    assert min_triangle_count <= len(character["triangles"]) <= max_triangle_count
    assert np.array_equal(np.unique(character["triangles"]), np.arange(len(character["vertices"])))
    for side in (1, -1):
        assert character["vertices"][side * character["vertices"][:, 0] > 0, 2].min() == 0


def test_weights_sum_to_one_and_follow_nearby_bones(character):
    np.testing.assert_allclose(character["bone_weights"].sum(axis=1, dtype=float), 1, atol=2e-3)
    assert character["bone_weights"].min() >= 0
    for name in LIMB_BONE_NAMES:
        bone_index = character["bone_index_by_name"][name]
        weights = (character["bone_weights"] * (character["bone_indices"] == bone_index)).sum(
            axis=1
        )
        head, tail = character["heads"][bone_index], character["tails"][bone_index]
        centre = character["vertices"][weights > 0.5].mean(axis=0)
        assert np.linalg.norm(centre - (head + tail) / 2) < 0.6 * np.linalg.norm(tail - head)


def test_triangles_wind_counter_clockwise_from_outside(character):
    normals = character["normals"].astype(float)
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), 1, atol=2e-3)
    corners = character["vertices"][character["triangles"]]
    face_normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert (
        (face_normals * normals[character["triangles"]].sum(axis=1)).sum(axis=1) > 0
    ).mean() > 0.95
    outward_vectors = (
        corners.mean(axis=1) - character["heads"][character["bone_index_by_name"]["spine_02"]]
    )
    assert (face_normals * outward_vectors)[select_garment_faces(character, 1)].sum() > 0


def test_seam_vertices_have_equal_normals_and_weights(character):
    first_indices, second_indices = (
        KDTree(character["vertices"]).query_pairs(0, output_type="ndarray").T
    )
    is_garment = character["garment"][first_indices] > 0
    assert is_garment.any()
    for key in ("normals", "bone_indices", "bone_weights"):
        assert np.array_equal(
            character[key][first_indices[is_garment]], character[key][second_indices[is_garment]]
        )


def test_no_limb_has_a_gap(character):
    """Removing hidden skin must not remove a hand, or a shin between hem and sock."""
    corners = character["vertices"][character["triangles"]].astype(float)
    for name in [*LIMB_BONE_NAMES, "hand_l", "hand_r"]:
        bone_index = character["bone_index_by_name"][name]
        head, tail = character["heads"][bone_index], character["tails"][bone_index]
        perpendicular = np.cross(tail - head, (1, 0, 0))
        perpendicular /= np.linalg.norm(perpendicular)
        nearby_triangles = corners[np.linalg.norm(corners[:, 0] - (head + tail) / 2, axis=1) < 0.4]
        for point in np.linspace(head, tail, 15):
            assert cast_ray(nearby_triangles, point, perpendicular) < 0.25, name
            assert cast_ray(nearby_triangles, point, -perpendicular) < 0.25, name


def test_skin_is_removed_under_chest_and_hip_clothing(character):
    skin_vertices = character["vertices"][character["garment"] == 0]
    hip = character["heads"][character["bone_index_by_name"]["thigh_l"]]
    assert not (
        (np.abs(skin_vertices[:, 0]) < 0.2) & (np.abs(skin_vertices[:, 2] - hip[2] + 0.02) < 0.02)
    ).any()
    chest_height = character["heads"][character["bone_index_by_name"]["upperarm_l"], 2] - 0.08
    is_in_front = (skin_vertices[:, 1] < hip[1]) & (
        np.abs(np.abs(skin_vertices[:, 0]) - 0.09) < 0.02
    )
    assert not (is_in_front & (np.abs(skin_vertices[:, 2] - chest_height) < 0.01)).any()


def test_only_hair_is_transparent(character):
    assert character["atlas"].shape == (1024, 1024, 4)
    assert 0 < character["uv"].min() < character["uv"].max() < 1
    is_leg_face = character["vertices"][character["triangles"]][..., 2].max(axis=1) < 0.7
    is_opaque_face = (
        select_garment_faces(character, 1) | select_garment_faces(character, 2) | is_leg_face
    )
    assert (sample_texels(character, is_opaque_face)[:, 3] == 255).all()
    assert character["atlas"][..., 3].min() < 128
