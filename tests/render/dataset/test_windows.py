import pickle
import subprocess
import sys

import h5py
import numpy as np
import pytest

from actlets_common.errors import DatasetError
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.windows import ClipWindows
from actlets_render.release.build import release_dataset
from actlets_render.viewer.page import view_dataset
from tests.support.copied_datasets import flip_bit, update_manifest_checksums, write_long_dataset
from tests.support.dependencies import require_module


@pytest.mark.parametrize(("fps", "step"), [(25, 1), (29.97, 3), (12.5, 2)])
def test_seeking_matches_sequential_decoding(tmp_path, fps, step):
    dataset = Dataset.open(write_long_dataset(tmp_path / "long", 530, fps))
    expected_frames = np.array(list(dataset.video(dataset.clips[0]).frames(colour=True)))
    release_dataset(dataset.directory, tmp_path / "release")
    windows = ClipWindows(tmp_path / "release", length=5, step=step, stride=1)
    assert len(windows) == 530 - 4 * step
    for start_index in (len(windows) - 1, 0, 1, 2, 77, *range(244, 254), 499, 500):
        window, expected_indices = windows[start_index], start_index + step * np.arange(5)
        assert (
            window["frame_numbers"].tolist() == window["view_angle"].tolist() == [*expected_indices]
        )
        assert np.array_equal(window["frames"], expected_frames[expected_indices])


def test_last_window_is_aligned_with_the_end_of_the_clip(tmp_path):
    windows = ClipWindows(write_long_dataset(tmp_path, 10), length=4)
    assert [window["frame_numbers"][0] for window in windows] == [0, 4, 6]


def test_short_clip_is_padded_with_its_last_frame(tmp_path):
    (window,) = ClipWindows(write_long_dataset(tmp_path, 10), length=6, step=3)
    assert window["frame_numbers"].tolist() == [0, 3, 6, 9, 9, 9]
    assert window["valid"].tolist() == [True] * 4 + [False] * 2
    assert np.array_equal(window["frames"][5], window["frames"][3])


def test_release_and_dataset_give_equal_windows(dataset_directory, release_directory):
    expected_windows = ClipWindows(dataset_directory, length=2, passes=["mask", "flow"])
    actual_windows = ClipWindows(release_directory, length=2, passes=["mask", "flow"])
    assert len(actual_windows) == 40
    assert actual_windows.joint_names[:3] == ["head", "neck", "pelvis"]
    for index in (0, np.int64(17), -1):
        np.testing.assert_equal(
            pickle.loads(pickle.dumps(actual_windows))[index], expected_windows[index]
        )
    with h5py.File(dataset_directory / "clips" / "10_02.h5") as file:
        assert np.array_equal(actual_windows[-1]["flow"], file["flow"][2:])


def test_split_selects_only_its_clips(release_directory):
    expected_ids = {
        clip.id for clip in Dataset.open(release_directory).clips if clip.split == "test"
    }
    assert len(expected_ids) == 2
    assert {window["id"] for window in ClipWindows(release_directory, split="test")} == expected_ids


def test_works_with_torch_data_loader(release_directory):
    torch = require_module("torch")
    passes = ["mask", "parts", "depth", "normal", "flow"]
    windows = ClipWindows(str(release_directory), split="train", length=3, passes=passes)
    windows[0]  # State from a read in the parent process must not break the workers.
    batches = list(torch.utils.data.DataLoader(windows, 8, shuffle=True, num_workers=2))
    assert len(batches) == 4
    assert batches[0]["frames"].shape == (8, 3, 30, 40, 3)
    assert batches[0]["joints_2d"].shape == (8, 3, 20, 2)
    assert batches[0]["K"].shape == (8, 3, 3)
    window_starts = {
        (clip_id, int(frame_indices[0]))
        for batch in batches
        for clip_id, frame_indices in zip(batch["id"], batch["frame_numbers"], strict=True)
    }
    assert len(window_starts) == 32


def test_import_does_not_load_torch_bpy_or_sklearn():
    code = "import sys; from actlets import ClipWindows, Dataset; "
    code += "sys.exit(bool({'torch', 'bpy', 'sklearn'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_rejects_invalid_arguments(small_dataset_directory, release_directory):
    for directory, options, expected_message in (
        (small_dataset_directory, {"split": "train"}, "a dataset has no splits"),
        (release_directory, {"split": "val"}, "one of train, validation, test, got 'val'"),
        (
            small_dataset_directory,
            {"passes": ["masks"]},
            "no pass 'masks'. Available passes: mask, parts",
        ),
    ):
        with pytest.raises(DatasetError, match=expected_message):
            ClipWindows(directory, **options)
    with pytest.raises(ValueError, match="stride must be >= 1, got 0"):
        ClipWindows(small_dataset_directory, stride=0)


def test_undecodable_video_error_names_the_file(small_dataset_directory):
    (small_dataset_directory / "clips" / "b.mp4").write_bytes(b"no video")
    update_manifest_checksums(small_dataset_directory)
    with pytest.raises(DatasetError, match=r"b\.mp4: cannot be decoded"):
        ClipWindows(small_dataset_directory)[1]


def test_rejects_external_link_in_passes(small_dataset_directory):
    with h5py.File(small_dataset_directory / "clips" / "a.h5", "w") as file:
        file["mask"] = h5py.ExternalLink(str(small_dataset_directory / "clips" / "b.h5"), "mask")
    with pytest.raises(DatasetError, match="contains no pass 'mask'"):
        ClipWindows(small_dataset_directory, passes=["mask"])[0]


@pytest.mark.parametrize(
    ("fault", "expected_message"),
    [
        ("video_bit_flip", "a.mp4: checksum does not match"),
        ("swapped_tracks", "a.npz: checksum does not match"),
        ("wrong_fps", "has 4 fps, but the manifest has fps=2"),
    ],
)
def test_rejects_files_that_do_not_match_the_manifest(
    small_dataset_directory, fault, expected_message
):
    video_path, tracks_path = (
        small_dataset_directory / "clips" / "a.mp4",
        small_dataset_directory / "clips" / "a.npz",
    )
    if fault == "video_bit_flip":
        video_path.write_bytes(flip_bit(video_path.read_bytes(), 8 * 2500))
    elif fault == "swapped_tracks":
        tracks_path.write_bytes(tracks_path.with_stem("b").read_bytes())
    else:
        update_manifest_checksums(small_dataset_directory, fps=2)
    with pytest.raises(DatasetError, match=expected_message):
        ClipWindows(small_dataset_directory, length=2)[0]
    assert expected_message in view_dataset(small_dataset_directory).failures["a"]
