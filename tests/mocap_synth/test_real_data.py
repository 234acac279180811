"""Real motions and characters, processed without a joint map."""

import re
import tarfile
from itertools import cycle

import numpy as np
import pytest

import actlets_assets
from mocap_synth.retargeting import retarget
from tests.support.reference_bvh import Recording, compute_excess_foot_slide, compute_limb_errors
from tests.support.rendering import (
    compute_named_joints,
    index_by_joint_name,
    load_bundled_character,
    read_clip,
    read_manifest,
    sample_pass_at_joints,
)

PATHS_WITHOUT_T_POSE = ("max/", "104_43", "144_03", "144_05", "daz/14_37", "other_bvh/")
DROPOUT_ENDS = {"07_12": 2, "09_10": 5}  # earlier frames have only zeros
Z_UP_STEMS = ("fair_dab", "video2bvh_zup")


@pytest.fixture(scope="module")
def motions_directory(real_data_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("real")
    for name in ("cmu.tar.xz", "other_bvh.tar.xz"):
        with tarfile.open(real_data_directory / name) as archive:
            archive.extractall(directory)
    return directory


def has_initial_t_pose(path):
    return "pirouette" in path.stem or not any(
        substring in path.as_posix() for substring in PATHS_WITHOUT_T_POSE
    )


def test_every_motion_is_retargeted_at_its_capture_rate(motions_directory, monkeypatch):
    monkeypatch.setattr(retarget, "apply_arm_clearance", lambda *arguments: None)
    paths = sorted(motions_directory.rglob("*.bvh"))
    assert len(paths) == 181
    foot_slides = {}
    for path, character_name in zip(paths, cycle(actlets_assets.list_characters())):
        recording = Recording.read(path)
        fps = 60 if path.stem.startswith(("88_", "141_")) else round(1 / recording.frame_time)
        first_frame = DROPOUT_ENDS.get(path.stem, int(has_initial_t_pose(path)))
        frames = np.arange(first_frame, len(recording.values) - 0.999, fps / 25)
        source = recording.compute_limb_positions(frames, "z" if path.stem in Z_UP_STEMS else "y")
        joints = compute_named_joints(path, load_bundled_character(character_name))
        assert len(joints["head"]) == len(frames), path
        assert compute_limb_errors(source, joints).mean() < 3, path
        if (foot_slide := compute_excess_foot_slide(source, joints, 25)) is not None:
            foot_slides[path] = foot_slide
    # Foot slide is undefined for the 15 motions whose ankles are never stationary.
    assert len(foot_slides) == 166
    assert not {path: slide for path, slide in foot_slides.items() if abs(slide) >= 0.02}


def test_every_character_and_panorama_renders(
    real_data_directory, motions_directory, run_actlets, tmp_path
):
    motion_path = motions_directory / "cmu" / "motionbuilder" / "06_14.bvh"
    characters, panoramas = (
        ", ".join(map(str, sorted((real_data_directory / directory_name).iterdir())[:file_count]))
        for directory_name, file_count in (("characters", 5), ("backgrounds", 1))
    )
    settings = [f"characters=[{characters}]", f"backgrounds=[{panoramas}]"]
    settings += ["sampling=all", "views=front", "passes=mask", "fps=5"]
    options = [argument for setting in settings for argument in ("--set", setting)]
    result = run_actlets("render", "--motions", motion_path, "--out", tmp_path, *options)
    assert result.returncode == 0, result.stderr
    assert re.search(r"rocketbox_male_adult_01\.fbx: .*textures", result.stderr)
    records = read_manifest(tmp_path)
    assert len(records) == 5
    source = Recording.read(motion_path).compute_limb_positions(1 + 24 * np.arange(20))
    for record in records:
        clip = read_clip(tmp_path, record["id"])
        joints = index_by_joint_name(clip["joints_3d"])
        assert compute_limb_errors(source, joints).mean() < 3, record["id"]
        assert sample_pass_at_joints(clip, "mask").mean() >= 0.99, record["id"]
