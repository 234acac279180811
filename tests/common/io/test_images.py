import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from actlets_common.io.images import ImageError, read_image
from tests.support.images import (
    compute_mean_error,
    make_still_image,
    write_16_bit_image,
    write_oriented_image,
)

SOURCE_IMAGE = make_still_image()


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_orientation_is_applied_once(tmp_path, suffix, orientation):
    pillow_heif.register_heif_opener()
    path = write_oriented_image(tmp_path / f"a{suffix}", SOURCE_IMAGE, orientation)
    assert compute_mean_error(read_image(path, colour=True), SOURCE_IMAGE) < 6
    assert compute_mean_error(read_image(path, colour=False), SOURCE_IMAGE.convert("L")) < 6


@pytest.mark.parametrize(
    ("file_name", "mode"), [("a.png", "RGB"), ("a.png", "L"), ("a.tif", "L"), ("a.pgm", "L")]
)
def test_16_bit_samples_are_scaled(tmp_path, file_name, mode):
    path = write_16_bit_image(tmp_path / file_name, SOURCE_IMAGE.convert(mode))
    assert np.array_equal(read_image(path, colour=True), SOURCE_IMAGE.convert(mode).convert("RGB"))


@pytest.mark.parametrize(
    ("file_name", "mode"),
    [
        *[("a.png", mode) for mode in ("1", "P", "LA", "RGBA")],
        *[("a.jpg", "CMYK"), ("a.tif", "CMYK"), ("a.tga", "RGB"), ("a.jp2", "RGB")],
    ],
)
def test_every_mode_is_converted(tmp_path, file_name, mode):
    (image := SOURCE_IMAGE.convert(mode)).save(tmp_path / file_name)
    assert (
        compute_mean_error(read_image(tmp_path / file_name, colour=True), image.convert("RGB")) < 3
    )
    assert (
        compute_mean_error(read_image(tmp_path / file_name, colour=False), image.convert("L")) < 3
    )


def test_transparent_pixels_are_black(tmp_path):
    pixels = np.array([[[200, 100, 50, alpha] for alpha in (0, 128, 255)]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    expected_pixels = [[[0, 0, 0], [100, 50, 25], [200, 100, 50]]]
    assert read_image(tmp_path / "a.png", colour=True).tolist() == expected_pixels


def test_icc_profile_is_applied(tmp_path):
    # Swapping the tags of two primaries gives a colour space whose first channel is blue.
    icc_profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    icc_profile = (
        icc_profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    )
    icc_profile = icc_profile.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))
    Image.fromarray(np.array(SOURCE_IMAGE)[..., ::-1]).save(
        tmp_path / "a.png", icc_profile=icc_profile
    )
    assert compute_mean_error(read_image(tmp_path / "a.png", colour=True), SOURCE_IMAGE) < 1


def test_invalid_icc_profile_is_ignored(tmp_path):
    SOURCE_IMAGE.save(tmp_path / "a.png", icc_profile=b"invalid" * 30)
    assert np.array_equal(read_image(tmp_path / "a.png", colour=True), SOURCE_IMAGE)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_random_corruption_yields_an_image_or_raises_image_error(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    path = write_oriented_image(tmp_path / f"a{suffix}", make_still_image(size=(24, 16)), 6)
    original_content, rng = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for _ in range(60):
        content = original_content.copy()
        content[rng.integers(min(len(content), 400), size=3)] = rng.integers(256, size=3)
        content.tofile(path)
        try:
            assert read_image(path, colour=True).shape[2] == 3
        except ImageError as error:
            assert str(error).startswith(f"{path}: ")
