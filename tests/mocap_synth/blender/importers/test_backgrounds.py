"""Tests of the add-on's background loader, which runs without an image library."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.blender import run_script
from tests.support.images import (
    compute_mean_error,
    make_still_image,
    write_16_bit_image,
    write_oriented_image,
)

IMAGE = make_still_image()
ORIENTATIONS = {f"{orientation}.png": orientation for orientation in range(2, 9)} | {
    "6.jpg": 6,
    "8.webp": 8,
}


@pytest.fixture(scope="module")
def loaded_arrays(tmp_path_factory):
    directory = tmp_path_factory.mktemp("backgrounds")
    for name, orientation in ORIENTATIONS.items():
        write_oriented_image(directory / name, IMAGE, orientation)
    for name in ("16-bit.png", "16-bit.tif"):
        write_16_bit_image(directory / name, IMAGE)
    make_still_image(size=(128, 64)).save(directory / "wide.png")
    run_script(Path(__file__).with_name("background_probe.py"), "load_backgrounds", directory)
    return dict(np.load(directory / "results.npz"))


@pytest.mark.parametrize("name", ORIENTATIONS)
def test_photo_is_upright(loaded_arrays, name):
    assert compute_mean_error(loaded_arrays[name], IMAGE) < 6


@pytest.mark.parametrize("name", ["16-bit.png", "16-bit.tif"])
def test_16_bit_photo_is_as_bright_as_its_8_bit_copy(loaded_arrays, name):
    assert compute_mean_error(loaded_arrays[name], IMAGE) < 0.5


def test_image_with_an_aspect_ratio_of_two_can_be_declared_a_photo(loaded_arrays):
    assert loaded_arrays["is_panorama"].tolist() == [True, False]
