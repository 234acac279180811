import csv
import tarfile
from dataclasses import replace

import numpy as np
import pytest

import actlets_assets
from mocap_synth.motion.cmu.identification import identify_cmu_file
from mocap_synth.motion.cmu.table import load_cmu_table
from mocap_synth.motion.normalization import load_motion
from mocap_synth.spec import MotionSpec
from tests.support.cmu_motions import STARTER_PATH, build_cmu_trial, write_cmu_trial


def identify_subject_and_trial(path):
    match = identify_cmu_file(path)
    return match and (match.subject, match.trial and match.trial.name)


@pytest.mark.parametrize(
    ("trial", "stem", "expected_names"),
    [
        ("02_01", "walk", ("2", "02_01")),
        ("02_01", "02_02", ("2", "02_01")),
        ("20_01", "shared skeleton", ("20", "20_01")),
        ("77_01", "139_01", ("139", "139_01")),
        ("139_01", "copy", ("77", "77_01")),
        ("12_04", "cmu_12_04", ("12", "12_04")),  # a trial without a signature
        ("12_04", "tai chi", ("12", None)),
    ],
)
def test_content_identifies_the_trial(tmp_path, trial, stem, expected_names):
    assert (
        identify_subject_and_trial(write_cmu_trial(tmp_path / f"{stem}.bvh", trial))
        == expected_names
    )


def test_generic_skeleton_requires_matching_angles_and_frame_count(tmp_path):
    recording = build_cmu_trial("88_03", has_subject_skeleton=False)
    assert identify_subject_and_trial(recording.write(tmp_path / "daz.bvh")) == ("88", "88_03")
    recording.values = recording.values[:200]
    assert identify_subject_and_trial(recording.write(tmp_path / "88_03.bvh")) is None


def test_trimmed_trial_in_another_unit_is_identified(tmp_path):
    recording = build_cmu_trial("88_03")
    for joint in recording.joints:
        joint.offset *= 5.6444
    prefix_recording = replace(recording, values=recording.values[:80])
    suffix_recording = replace(recording, values=recording.values[80:])
    assert identify_subject_and_trial(prefix_recording.write(tmp_path / "start.bvh")) == (
        "88",
        "88_03",
    )
    assert identify_subject_and_trial(suffix_recording.write(tmp_path / "88_03_end.bvh")) == (
        "88",
        "88_03",
    )
    assert identify_subject_and_trial(suffix_recording.write(tmp_path / "end.bvh")) == ("88", None)
    assert identify_cmu_file(tmp_path / "end.bvh").fps == 60


@pytest.mark.parametrize("content", [b"", b"motion", STARTER_PATH.read_bytes()], ids=range(3))
def test_file_name_without_matching_content_is_not_identified(tmp_path, content):
    (tmp_path / "01_01.bvh").write_bytes(content)
    assert identify_cmu_file(tmp_path / "01_01.bvh") is None


def test_no_starter_motion_is_identified():
    assert not any(map(identify_cmu_file, actlets_assets.STARTER_MOTION_DIRECTORY.glob("*.bvh")))


def test_lying_trial_is_y_up(tmp_path):
    recording = build_cmu_trial("126_08")
    recording.values[:, :3] = np.linspace([16, 20, 0], [16, 20, 1], len(recording.values))
    # A lying pose whose feet may be mistaken for floor contact along a horizontal axis.
    recording.values[70:, 3:6] = [-90, 0, 0]
    motion = load_motion(MotionSpec(str(recording.write(tmp_path / "126_08.bvh"))), 5)
    trunk = motion.poses.compute_midpoint(motion.body.arms)[-1] - motion.poses.positions[-1, 0]
    assert abs(trunk[2]) < 0.2 * np.linalg.norm(trunk)


def test_frames_before_the_body_is_tracked_are_skipped(tmp_path):
    recording = build_cmu_trial("02_01")
    expected_motion = load_motion(MotionSpec(str(recording.write(tmp_path / "a.bvh"))), 25)
    recording.values = np.vstack([np.zeros((60, recording.values.shape[1])), recording.values])
    actual_motion = load_motion(MotionSpec(str(recording.write(tmp_path / "b.bvh"))), 25)
    np.testing.assert_allclose(
        actual_motion.poses.positions, expected_motion.poses.positions, atol=1e-6
    )


def test_table_matches_the_real_list_of_trials(real_data_directory):
    trials = load_cmu_table().trials
    with (real_data_directory / "cmu_trials.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["trial"] for row in rows] == list(trials)
    for row in rows:
        assert row["capture_fps"] in {"", str(trials[row["trial"]].capture_fps)}


@pytest.mark.parametrize("archive_name", ["cmu.tar.xz", "motion_formats.tar.xz"])
def test_every_real_file_is_identified_under_another_name(
    real_data_directory, tmp_path, archive_name
):
    expected_names, actual_names = [], []
    with tarfile.open(real_data_directory / archive_name, "r|xz") as archive:
        for member in archive:
            if member.name.endswith(".bvh"):
                path = tmp_path / f"motion{len(actual_names)}.bvh"
                path.write_bytes(archive.extractfile(member).read())
                actual_names.append(identify_cmu_file(path).trial.name)
                path.unlink()
                stem = member.name.rpartition("/")[2].removesuffix(".bvh")
                expected_names.append(load_cmu_table().trials[stem].original_name)
    assert actual_names == expected_names != []
