"""Invalid file contents, with a manifest whose checksums match them."""

import shutil

import h5py
import numpy as np
import pytest

from actlets_common.errors import DatasetError
from actlets_render.dataset.tracks import read_validated_tracks
from actlets_render.release.verify import verify_dataset
from tests.support.copied_datasets import (
    FIXTURE_DATASET,
    update_manifest_checksums,
    write_long_dataset,
)

PROJECTION_ERROR = "differs between joints_2d and projected joints_3d"


@pytest.mark.parametrize(
    ("key", "transform", "expected_message"),
    [
        ("joints_2d", lambda array: array + 0.1, f"head in frame 0 {PROJECTION_ERROR}"),
        ("K", lambda array: array * [[1.02], [1], [1]], PROJECTION_ERROR),
        ("world_to_camera", lambda array: array[::-1], PROJECTION_ERROR),
        ("world_to_camera", lambda array: 2 * array, "frame 0 is not a rigid transform"),
        ("coco_keypoints", lambda array: array[:, ::-1], "between coco_keypoints and joints_2d"),
        ("height_px", lambda array: array[1:], "height_px has shape (3,), expected (4,)"),
        ("joints_3d", lambda array: array * np.nan, "joints_3d contains non-finite values"),
        ("box", lambda array: array.astype(str), "box has the unsupported dtype"),
        ("K", lambda _: None, "cannot read the tracks: missing arrays: K"),
        ("visible", lambda array: array.astype(object), "cannot read the tracks"),
    ],
)
def test_reports_invalid_tracks(small_dataset_directory, key, transform, expected_message):
    arrays = FIXTURE_DATASET.tracks(FIXTURE_DATASET.clips[1]).to_arrays()
    if (modified_array := transform(arrays.pop(key))) is not None:
        arrays[key] = modified_array
    np.savez(small_dataset_directory / "clips" / "b.npz", **arrays)
    update_manifest_checksums(small_dataset_directory)
    (problem,) = verify_dataset(small_dataset_directory).problems
    assert problem.clip == "b"
    assert "b.npz: " in problem.message
    assert expected_message in problem.message


def test_reports_missing_required_joint():
    clip = FIXTURE_DATASET.clips[0]
    with pytest.raises(DatasetError, match=r"\.npz: no track for tail$"):
        read_validated_tracks(FIXTURE_DATASET, clip, required_joints=["head", "tail"])


def test_reports_invalid_videos_and_passes(small_dataset_directory, tmp_path):
    clips_directory = small_dataset_directory / "clips"
    video_bytes = (clips_directory / "a.mp4").read_bytes()
    (clips_directory / "a.mp4").write_bytes(video_bytes[:-300] + bytes(300))
    long_dataset_directory = write_long_dataset(tmp_path / "long", frame_count=5, fps=4)
    shutil.copy(long_dataset_directory / "clips" / "long.mp4", clips_directory / "b.mp4")
    with h5py.File(clips_directory / "c.h5", "r+") as file:
        file["flow"] = file.pop("flow")[:3]
    update_manifest_checksums(small_dataset_directory)
    decoding_problem, frame_count_problem, pass_problem = verify_dataset(
        small_dataset_directory, workers=1
    ).problems
    assert "a.mp4: cannot be decoded" in decoding_problem.message
    assert "b.mp4: has 5 frames, but the manifest has frames=4" in frame_count_problem.message
    assert "c.h5: cannot read the passes: flow has shape (3, 30, 40, 2)" in pass_problem.message
