"""Tests of user-supplied character files, in each supported format."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support.blender import BLENDER_OPTIONS, run_script
from tests.support.rendering import get_starter_path, read_clip, read_manifest

EXPORT_SCRIPT_PATH = Path(__file__).parent / "scripts" / "export_rigs.py"
VARIANT_FILE_NAMES = ("rolled.blend", "centimetres.fbx", "numbered_bones.gltf", "detached_feet.vrm")


@pytest.fixture(scope="module")
def rig_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rigs")
    run_script(EXPORT_SCRIPT_PATH, "export_rigs", directory)
    return directory


@pytest.fixture(scope="module")
def render_result(run_actlets, rig_directory):
    """The completed `actlets render` process, which renders one clip per character."""
    settings = [
        f"characters=[man_slim, reference.glb, unrigged.glb, {', '.join(VARIANT_FILE_NAMES)}]",
        *("sampling=all", "views=front", "backgrounds=city", "passes=mask", "fps=2"),
    ]
    return run_actlets(
        *("render", "--motions", get_starter_path("kick_1"), *BLENDER_OPTIONS),
        *(argument for setting in settings for argument in ("--set", setting)),
        cwd=rig_directory,
    )


@pytest.fixture(scope="module")
def clip_by_character(render_result, rig_directory):
    dataset_directory = rig_directory / "dataset"
    return {
        record["character"]: read_clip(dataset_directory, record["id"])
        for record in read_manifest(dataset_directory)
    }


def test_imported_character_has_the_tracks_of_its_bundled_source(clip_by_character):
    expected_joints, actual_joints = (
        clip_by_character[name]["joints_3d"][:, :15] for name in ("man_slim", "reference")
    )
    # Positions are relative to the pelvis in the first frame.
    np.testing.assert_allclose(
        actual_joints - actual_joints[:1, 2:3],
        expected_joints - expected_joints[:1, 2:3],
        atol=0.005,
    )


@pytest.mark.parametrize("file_name", VARIANT_FILE_NAMES)
def test_clip_is_invariant_to_format_roll_scale_yaw_and_hierarchy(clip_by_character, file_name):
    expected_clip, actual_clip = (
        clip_by_character["reference"],
        clip_by_character[Path(file_name).stem],
    )
    np.testing.assert_allclose(actual_clip["joints_3d"], expected_clip["joints_3d"], atol=0.003)
    actual_mask, expected_mask = actual_clip["mask"], expected_clip["mask"]
    iou = (actual_mask & expected_mask).sum() / (actual_mask | expected_mask).sum()
    assert iou > 0.97
    red, green, _ = actual_clip["frames"][actual_clip["mask"]].mean(0)
    assert red > 4 * green


def test_error_names_a_file_without_an_armature(render_result):
    assert render_result.returncode == 1
    assert "unrigged.glb: contains no armature" in render_result.stderr


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_draco_mesh_compression"])
def test_error_gives_the_command_that_decompresses_a_file(
    run_actlets, rig_directory, tmp_path, extension
):
    document = json.loads((rig_directory / "numbered_bones.gltf").read_bytes())
    document["extensionsUsed"] = document["extensionsRequired"] = [extension]
    buffer_view = document["bufferViews"][0]
    if "meshopt" in extension:
        buffer_view["extensions"] = {
            extension: buffer_view | {"byteStride": 12, "count": 1, "mode": "ATTRIBUTES"}
        }
    else:
        primitive = document["meshes"][0]["primitives"][0]
        primitive["extensions"] = {extension: {"bufferView": 0, "attributes": {"POSITION": 0}}}
    path = rig_directory / f"my {extension}.gltf"
    path.write_text(json.dumps(document))
    result = run_actlets(
        *("render", "--motions", get_starter_path("kick_1"), "--out", tmp_path, *BLENDER_OPTIONS),
        *("--set", f"characters=[{path}]"),
    )
    assert result.returncode == 1
    assert f"Run: npx @gltf-transform/cli copy '{path}' " in result.stderr
