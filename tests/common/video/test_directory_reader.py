import cv2
import numpy as np
import pytest

from actlets_common.video.source import Video, VideoError
from tests.support.images import make_still_image
from tests.support.videos import decode_frame_numbers, make_numbered_frames


def test_images_are_read_in_natural_order(tmp_path):
    for index, frame in enumerate(make_numbered_frames(12)):
        cv2.imwrite(str(tmp_path / f"shot[a]_{index * 3}.{'JPG' if index % 2 else 'png'}"), frame)
    (tmp_path / "._shot[a]_0.png").write_text("resource fork")
    (tmp_path / "notes.txt").write_text("not a frame")
    assert decode_frame_numbers(Video(tmp_path).frames(height=24, fps=25)) == list(range(12))
    resampled_frames = Video(tmp_path, source_fps=50).frames(fps=25)
    assert decode_frame_numbers(resampled_frames) == list(range(0, 12, 2))


@pytest.mark.parametrize("content", [b"", b"plain text"])
def test_error_names_the_corrupt_image(tmp_path, content):
    cv2.imwrite(str(tmp_path / "1.png"), make_numbered_frames(1)[0])
    (tmp_path / "2.png").write_bytes(content)
    with pytest.raises(VideoError, match=r"2\.png: not an image"):
        list(Video(tmp_path).frames())


@pytest.mark.parametrize("is_broken_symlink", [False, True])
def test_one_corrupt_image_is_skipped_with_a_warning(tmp_path, is_broken_symlink):
    for index, frame in enumerate(make_numbered_frames(6)):
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame)
    corrupt_path = tmp_path / "3.png"
    corrupt_path.unlink()
    if is_broken_symlink:
        corrupt_path.symlink_to("missing")
    else:
        corrupt_path.touch()
    video = Video(tmp_path)
    assert decode_frame_numbers(video.frames(fps=25)) == [0, 1, 2, 2, 4, 5]
    assert video.warnings == [f"{tmp_path}: 1 frame(s) are corrupt, such as 3.png"]


def _write_frames(directory, file_names):
    for name, frame in zip(file_names, make_numbered_frames(len(file_names)), strict=True):
        cv2.imwrite(str(directory / name), frame)


@pytest.mark.parametrize(
    ("name_patterns", "expected_message"),
    [
        (["img_{}.jpg", "flow_x_{}.jpg", "flow_y_{}.jpg"], r"flow_x_#.*flow_y_#.*img_#"),
        (["cam1_{}.png", "cam2_{}.png"], r"cam1_#.*cam2_#"),
        (["cam1_1{}.png", "cam2_5{}.png"], r"cam1_#.*cam2_#"),
        (["{}_view1.png", "{}_view2.png"], r"#_view1.*#_view2"),
        (["{}.png", "{}_mask.png"], r"#\.png.*#_mask"),
        (["{}.jpg", "{}.png"], r"#\.jpg.*#\.png"),
        (["{}l.png", "{}r.png"], r"#l.*#r"),
    ],
)
def test_several_numbered_series_are_rejected_by_name(tmp_path, name_patterns, expected_message):
    _write_frames(
        tmp_path, [pattern.format(index) for pattern in name_patterns for index in range(4)]
    )
    with pytest.raises(
        VideoError, match=f"{len(name_patterns)} numbered series.*{expected_message}"
    ):
        list(Video(tmp_path).frames())


@pytest.mark.parametrize(
    "file_names",
    [
        ["s_1.png", "s_2.png", "s_2b.png", "s_3.png", "s_4.png", "s_4b.png", "s_5.png"],
        [f"2024-05-01_12-00-0{second}_{index}.png" for second in range(3) for index in range(4)],
        [f"1700000{second}_{index}.png" for second in range(3) for index in range(4)],
        [f"t{second}.{index}.png" for second in range(3) for index in (25, 50, 75)],
        [f"frame{index}_{index * 40}ms.png" for index in range(5)],
        [f"frame_{letter}.png" for letter in "abcdefghijkl"],
    ],
)
def test_one_series_may_have_irregular_names(tmp_path, file_names):
    _write_frames(tmp_path, file_names)
    assert decode_frame_numbers(Video(tmp_path).frames()) == list(range(len(file_names)))


def test_number_sign_in_a_file_name_is_not_a_frame_number(tmp_path):
    _write_frames(tmp_path, [*(f"f{index}.png" for index in range(5)), "f#.png", "#cover.png"])
    assert decode_frame_numbers(Video(tmp_path).frames()) == list(range(5))


def test_images_outside_the_series_are_not_frames(tmp_path):
    _write_frames(tmp_path, [*(f"f{index}.png" for index in range(5)), "cover.png", "plot2.png"])
    assert decode_frame_numbers(Video(tmp_path).frames()) == list(range(5))


@pytest.mark.parametrize(
    "file_names", [["cat", "dog", "tree"], ["1", "2", "3"], [f"IMG_{index}" for index in range(40)]]
)
def test_unrelated_stills_are_not_a_video(tmp_path, file_names):
    for seed, name in enumerate(file_names):
        make_still_image(seed).save(tmp_path / f"{name}.jpg")
    with pytest.raises(VideoError, match="unrelated still images"):
        list(Video(tmp_path).frames())


def test_aspect_ratio_is_preserved_when_the_image_size_changes(tmp_path):
    for index in range(6):
        image = np.full((64, 64 if index < 4 else 128), 50, np.uint8)
        image[16:48, 16:48] = 255
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    frames = list(Video(tmp_path).frames())
    assert frames[-1].shape == (64, 64)
    assert [np.ptp(indices) for indices in np.nonzero(frames[-1] > 127)] == [15, 15]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tif", ".webp", ".ppm"])
def test_frames_equal_those_that_stored_models_were_fitted_on(tmp_path, suffix):
    for index in range(2):
        make_still_image().save(path := tmp_path / f"{index}{suffix}")
    assert np.array_equal(next(Video(tmp_path).frames()), cv2.imread(path, cv2.IMREAD_GRAYSCALE))
    assert np.array_equal(next(Video(tmp_path).frames(colour=True)), cv2.imread(path)[..., ::-1])
