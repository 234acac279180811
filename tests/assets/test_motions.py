import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

ASSET_DIRECTORY = Path(__file__).parents[2] / "assets"
MOTION_DIRECTORY = ASSET_DIRECTORY / "actlets_assets" / "motions"
ACTIONS = ["walk", "run", "jump", "wave", "kick", "bend", "punch", "jacks"]
EXPECTED_FILE_NAMES = sorted(
    f"synthetic_{action}_{take}.bvh" for action in ACTIONS for take in (1, 2, 3, 4)
)
METRES_PER_UNIT, FPS = 0.056444, 60


def read_bvh(path):
    header, motion_text = path.read_text().split("Frame Time:")
    return header, np.loadtxt(motion_text.splitlines()[1:])


def compute_left_leg_positions(name):
    """Return (T, 3) positions in metres of the pelvis and of the ball of the left foot."""
    header, frames = read_bvh(MOTION_DIRECTORY / name)
    offsets = np.loadtxt(
        [line.split("OFFSET")[1] for line in header.splitlines() if "OFFSET" in line]
    )
    pelvis_positions = ball_positions = frames[1:, :3]
    rotation = Rotation.identity()
    for joint_index in range(1, 6):
        angles = frames[1:, 3 * joint_index : 3 * joint_index + 3]
        rotation = rotation * Rotation.from_euler("ZYX", angles, degrees=True)
        ball_positions = ball_positions + rotation.apply(offsets[joint_index])
    return METRES_PER_UNIT * pelvis_positions, METRES_PER_UNIT * ball_positions


def test_the_script_reproduces_the_bundled_files(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "assets.bake.motions", tmp_path],
        cwd=ASSET_DIRECTORY.parent,
        check=True,
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == EXPECTED_FILE_NAMES
    assert sorted(path.name for path in MOTION_DIRECTORY.glob("*.bvh")) == EXPECTED_FILE_NAMES
    for name in EXPECTED_FILE_NAMES:
        header, frames = read_bvh(tmp_path / name)
        expected_header, expected_frames = read_bvh(MOTION_DIRECTORY / name)
        assert header == expected_header
        # Another numpy version may round the last decimal differently.
        np.testing.assert_allclose(frames, expected_frames, rtol=0, atol=0.011, err_msg=name)


@pytest.mark.parametrize("name", EXPECTED_FILE_NAMES)
def test_a_planted_foot_has_no_slide_or_floor_penetration(name):
    _, ball_positions = compute_left_leg_positions(name)
    assert ball_positions[:, 1].min() == pytest.approx(0.04, abs=0.002)
    is_grounded = ball_positions[:, 1] < 0.041
    # Exclude the transition frames at each end of a contact.
    is_planted = np.convolve(is_grounded, np.ones(6), "same")[1:] == 6
    assert is_planted.sum() > 20
    assert np.linalg.norm(np.diff(ball_positions, axis=0), axis=1)[is_planted].max() < 0.002


@pytest.mark.parametrize("take", [1, 2, 3, 4])
def test_jump_acceleration_equals_gravity(take):
    pelvis_positions, _ = compute_left_leg_positions(f"synthetic_jump_{take}.bvh")
    frame_offsets = np.arange(-7, 8)
    heights = pelvis_positions[pelvis_positions[:120, 1].argmax() + frame_offsets, 1]
    assert 2 * np.polyfit(frame_offsets / FPS, heights, 2)[0] == pytest.approx(-9.81, abs=0.15)


def test_the_skeleton_and_t_pose_are_those_of_cmu(real_data_directory):
    def parse_layout(text):
        header, motion_text = text.split("MOTION")
        lines = [line.split() for line in header.splitlines() if "OFFSET" not in line]
        return lines, motion_text.strip().splitlines()[2].split()[3:]

    with tarfile.open(real_data_directory / "cmu.tar.xz") as archive:
        member = next(entry for entry in archive if entry.name.endswith("motionbuilder/02_01.bvh"))
        expected_text = archive.extractfile(member).read().decode()
    assert parse_layout((MOTION_DIRECTORY / EXPECTED_FILE_NAMES[0]).read_text()) == parse_layout(
        expected_text
    )
