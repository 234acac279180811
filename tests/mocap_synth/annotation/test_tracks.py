import numpy as np
import pytest

from mocap_synth.annotation.tracks import OPTIONAL_TRACK_KEYS, REQUIRED_TRACK_KEYS, Tracks

EXPECTED_KEYS = [
    "joint_names",
    "joints_2d",
    "joints_3d",
    "visible",
    "K",
    "world_to_camera",
    "height_px",
    "view_angle",
    "joint_rotations",
    "coco_keypoints",
    "box",
    "visible_box",
    "visible_area",
]


def test_key_constants_match_file_format():
    assert list(REQUIRED_TRACK_KEYS) == EXPECTED_KEYS[:8]
    assert list(OPTIONAL_TRACK_KEYS) == EXPECTED_KEYS[8:]


@pytest.mark.parametrize("keys", [EXPECTED_KEYS, EXPECTED_KEYS[:8]], ids=["all", "required only"])
def test_round_trip_preserves_keys_order_and_values(tmp_path, keys):
    arrays = {key: np.array(index) for index, key in enumerate(keys)}
    tracks = Tracks.from_arrays(arrays)
    assert all(getattr(tracks, key) is array for key, array in arrays.items())
    tracks.save(tmp_path / "clip.npz")
    with np.load(tmp_path / "clip.npz") as file:
        assert list(file.items()) == list(arrays.items())


def test_missing_required_key_raises():
    with pytest.raises(KeyError, match="visible"):
        Tracks.from_arrays({key: np.zeros(1) for key in EXPECTED_KEYS if key != "visible"})
