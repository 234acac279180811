from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from actlets_common.errors import ActletsError
from actlets_render.pipeline.backgrounds import convert_background
from mocap_synth.spec import BackgroundSpec, CharacterSpec, ClipSpec, MotionSpec
from tests.support.images import (
    compute_mean_error,
    make_still_image,
    write_16_bit_image,
    write_oriented_image,
)
from tests.support.rendering import get_starter_path, read_clip
from tests.support.videos import make_numbered_frames, write_video

IMAGE = make_still_image()


def convert_file(path):
    output_directory = path.parent / "converted"
    output_directory.mkdir()
    spec = ClipSpec(MotionSpec(""), CharacterSpec(""), BackgroundSpec(str(path)))
    return convert_background(spec, lambda: output_directory)


def assert_converts_to_image(path):
    # IMREAD_UNCHANGED ignores the orientation, as Blender does.
    pixels = cv2.imread(convert_file(path), cv2.IMREAD_UNCHANGED)
    assert compute_mean_error(pixels[..., ::-1], IMAGE) < 6


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".jfif", ".avif"])
def test_photo_is_upright(tmp_path, suffix):
    assert_converts_to_image(write_oriented_image(tmp_path / f"a{suffix}", IMAGE, 6))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bit_photo_has_the_levels_of_its_8_bit_copy(tmp_path, suffix):
    assert_converts_to_image(write_16_bit_image(tmp_path / f"a{suffix}", IMAGE))


def test_heic_photo_is_read(tmp_path):
    pillow_heif.from_pillow(IMAGE).save(tmp_path / "a.HEIC", quality=90)
    assert_converts_to_image(tmp_path / "a.HEIC")


@pytest.mark.parametrize("name", ["a.download", "a.gif"])
def test_photo_is_recognized_by_its_content(tmp_path, name):
    IMAGE.save(tmp_path / name, "GIF" if name == "a.gif" else "JPEG")
    assert_converts_to_image(tmp_path / name)


@pytest.mark.parametrize(
    ("suffix", "channel_shape"), [(".hdr", (3,)), (".tif", (3,)), (".tif", ())]
)
def test_hdr_image_is_not_converted(tmp_path, suffix, channel_shape):
    cv2.imwrite(path := tmp_path / f"a{suffix}", np.full((8, 16, *channel_shape), 5, np.float32))
    assert convert_file(path) == str(path)


@pytest.mark.parametrize(("name", "frame_count"), [("a.gif", 3), ("a.mp4", 3), ("a.mp4", 1)])
def test_video_is_converted_to_a_directory_of_frames(tmp_path, name, frame_count):
    path = write_video(tmp_path / name, make_numbered_frames(frame_count))
    assert len(list(Path(convert_file(path)).iterdir())) == frame_count


@pytest.mark.parametrize("name", ["a.png", "a.heic", "a.jpg"])
def test_error_names_the_corrupt_photo(tmp_path, name):
    (tmp_path / name).write_text("plain text")
    error = convert_file(tmp_path / name)
    assert isinstance(error, ActletsError)
    assert str(error).startswith(f"{tmp_path / name}: not an image")


def test_error_names_the_size_limit(tmp_path):
    Image.new("1", (16384, 8200)).save(tmp_path / "a.png")
    assert "16384x8192" in str(convert_file(tmp_path / "a.png"))


def test_image_with_an_aspect_ratio_of_two_can_be_declared_a_photo(tmp_path, run_actlets):
    pixels = np.zeros((64, 128), np.uint8)
    pixels[:, 64:] = 200
    pixels[32:] = 200 - pixels[32:]
    Image.fromarray(pixels).save(tmp_path / "wide.png")
    (tmp_path / "config.yaml").write_text(
        "{backgrounds: [wide.png], overrides: {wide.png: {photo: true}}, max_seconds: 0.1, "
        "resolution: [96, 48], camera: {motion: still}}"
    )
    result = run_actlets(
        *("render", "--config", tmp_path / "config.yaml", "--out", tmp_path / "dataset"),
        *("--motions", get_starter_path("walk_1")),
    )
    assert result.returncode == 0, result.stderr
    frame = read_clip(tmp_path / "dataset", "synthetic_walk_1")["frames"][0]
    corners = frame[[3, 3, -3, -3], [3, -3, 3, -3], 0]
    np.testing.assert_allclose(corners, [0, 200, 200, 0], atol=10)
