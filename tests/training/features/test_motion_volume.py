import cv2
import numpy as np
import pytest

from actlets_training.features.motion_volume import (
    EDGE_CHANNELS,
    FLOW_CHANNELS,
    compute_motion_volume,
    mirror_volume,
    reverse_volume,
)
from tests.support.synthetic_datasets import make_texture, make_translating_frames

RIGHT, DOWN, LEFT, UP = 0, 2, 4, 6
MOTION_CHANNELS = slice(EDGE_CHANNELS.start)
# The cells that the tile of `overlay_tile` covers in every frame.
TILE_CELLS = np.s_[:, 13:17, 18:22]


def overlay_tile(backgrounds, velocity):
    """Draw a 32-pixel tile that starts at (64, 44) and moves by `velocity` pixels per frame."""
    frames = [background.copy() for background in backgrounds]
    for index, frame in enumerate(frames):
        x, y = np.array([64, 44]) + np.array(velocity) * index
        frame[y : y + 32, x : x + 32] = make_texture((32, 32), 1)
    return frames


def decode_speeds(volume):
    """Return the mean flow in the eight directions, in pixels per frame."""
    return ((volume[..., FLOW_CHANNELS] / 64.0) ** 2).reshape(-1, 8).mean(axis=0)


@pytest.mark.parametrize(
    ("velocity", "expected_direction"),
    [((2, 0), RIGHT), ((0, 2), DOWN), ((-2, 0), LEFT), ((0, -2), UP)],
)
def test_translation_appears_in_its_direction_channel(velocity, expected_direction):
    volume = compute_motion_volume(overlay_tile(make_translating_frames((0, 0), 3), velocity))
    assert volume.shape == (1, 30, 40, 32)
    assert decode_speeds(volume[TILE_CELLS]) == pytest.approx(
        2 * np.eye(8)[expected_direction], abs=0.15
    )
    assert not volume[:, :8, :, MOTION_CHANNELS].any()


def test_flow_is_relative_to_background_during_pan():
    volume = compute_motion_volume(overlay_tile(make_translating_frames((-2, 0), 5), (0, 0)))
    assert decode_speeds(volume[TILE_CELLS]) == pytest.approx(2 * np.eye(8)[RIGHT], abs=0.15)
    assert decode_speeds(volume[:, :8]).sum() < 0.02


def test_motion_on_textureless_background_is_not_removed():
    volume = compute_motion_volume(overlay_tile([np.full((120, 160), 128, np.uint8)] * 3, (2, 0)))
    assert decode_speeds(volume[TILE_CELLS]) == pytest.approx(2 * np.eye(8)[RIGHT], abs=0.3)


def test_zoom_and_roll_are_removed():
    transforms = [
        cv2.getRotationMatrix2D((80, 60), index, 1.3 + 0.02 * index) for index in range(5)
    ]
    texture = make_texture((120, 160))
    frames = [cv2.warpAffine(texture, transform, (160, 120)) for transform in transforms]
    assert decode_speeds(compute_motion_volume(frames)).sum() < 0.1


def test_duplicate_frames_give_uniform_motion():
    frames = overlay_tile(make_translating_frames((0, 0), 3), (4, 0))
    volume = compute_motion_volume([frames[0]] * 4 + [frames[1]] * 4 + [frames[2]])
    speeds = [decode_speeds(step[13:17, 19:22])[RIGHT] for step in volume]
    assert speeds == pytest.approx([1] * 4, abs=0.1)


@pytest.mark.parametrize(
    ("transform_volume", "transform_frames"),
    [
        (mirror_volume, lambda frames: [frame[:, ::-1] for frame in frames]),
        (reverse_volume, lambda frames: frames[::-1]),
    ],
)
def test_volume_transform_matches_frame_transform(transform_volume, transform_frames):
    frames = overlay_tile(make_translating_frames((0, 0), 5), (2, 1))
    volume, expected_volume = (
        compute_motion_volume(frames),
        compute_motion_volume(transform_frames(frames)),
    )

    def compute_correlation(actual_volume, channels):
        return np.corrcoef(
            actual_volume[..., channels].ravel(), expected_volume[..., channels].ravel()
        )[0, 1]

    for channels in (FLOW_CHANNELS, slice(8, 16), slice(16, 24), EDGE_CHANNELS):
        assert compute_correlation(transform_volume(volume), channels) > 0.7
    assert compute_correlation(volume, FLOW_CHANNELS) < 0.3


@pytest.mark.parametrize("frame_count", [1, 2, 3, 20])
@pytest.mark.parametrize("width", [8, 67, 213])
def test_static_video_has_edges_and_no_motion(frame_count, width):
    volume = compute_motion_volume([make_texture((120, width))] * frame_count)
    assert volume.shape == (max((frame_count - 1) // 2, 1), 30, width // 4, 32)
    assert volume[..., EDGE_CHANNELS].mean() > 10
    assert not volume[..., MOTION_CHANNELS].any()
