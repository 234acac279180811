import pytest

from tests.support.videos import make_noise_frames


@pytest.fixture(scope="session")
def moving_block_frames():
    """30 frames of 160x120 in which a textured block moves right at 2 pixels per frame."""
    background = make_noise_frames(1, (120, 160))[0] // 8 + 60
    block = make_noise_frames(1, (40, 14))[0] // 4 + 170
    frames = [background.copy() for _ in range(30)]
    for index, frame in enumerate(frames):
        frame[70:110, 10 + 2 * index : 24 + 2 * index] = block
    return frames
