import numpy as np
import pytest

from mocap_synth.blender.importers.exif import read_orientation
from tests.support.images import make_still_image, write_oriented_image


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_random_corruption_yields_a_valid_orientation(tmp_path, name):
    path = write_oriented_image(tmp_path / name, make_still_image(size=(6, 4)), 6)
    assert read_orientation(path) == 6
    original_content, rng = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(200):
        content = original_content.copy()
        content[rng.integers(min(len(content), 200), size=3)] = rng.integers(256, size=3)
        content[: rng.integers(2 * len(content))].tofile(path)
        assert read_orientation(path) in range(1, 9)
