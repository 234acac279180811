import pytest

from actlets_recognition.stip import extract_stips
from tests.support.stip_inputs import make_smooth_noise


@pytest.fixture(scope="session")
def noise_frames():
    """A (100, 61, 80) clip of noise that is smooth in space and time."""
    return make_smooth_noise((100, 61, 80), sigma=3.0)


@pytest.fixture(scope="session")
def noise_stips(noise_frames):
    return extract_stips(noise_frames)
