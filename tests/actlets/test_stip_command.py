import cv2
import numpy as np

from actlets_recognition.stip import Stips, extract_video_stips, write_stips
from tests.support.videos import make_numbered_frames, make_oscillating_square, write_video

EXPECTED_HEADER = "# point-type y-norm x-norm t-norm y x t sigma2 tau2 dscr-hog(72) dscr-hof(90)"


def read_comment_lines(path):
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line.startswith("#")]


def test_output_has_the_stip_text_format(tmp_path):
    coordinates = np.array([[86], [93], [8], [4], [2]], np.int32)
    stips = Stips(*coordinates, np.full((1, 162), 1 / 3, np.float32), (106, 120, 160))
    write_stips(tmp_path / "points.txt", [("a", stips), ("two\nlines", stips)])
    expected_line = "5 0.708333 0.575 0.0660377 86 93 8 4 2 " + "0.333333 " * 162
    expected_text = f"{EXPECTED_HEADER}\n# a\n{expected_line}\n\n# two lines\n{expected_line}\n"
    assert (tmp_path / "points.txt").read_bytes() == expected_text.encode()


def test_valid_videos_are_written_and_invalid_ones_reported(tmp_path, run_actlets):
    moving_video_path = write_video(
        tmp_path / "swing é.avi", make_oscillating_square((1, 0), seed=0)
    )
    static_video_path = write_video(tmp_path / "static.avi", make_numbered_frames(1) * 20)
    (invalid_video_path := tmp_path / "invalid.avi").write_text("not a video")
    output_path = tmp_path / "new/points.txt"
    result = run_actlets(
        "stip",
        invalid_video_path,
        moving_video_path,
        static_video_path,
        "--out",
        output_path,
        "--workers",
        2,
    )
    assert result.returncode == 1
    assert f"{invalid_video_path}: not a video" in result.stderr
    assert read_comment_lines(output_path) == [EXPECTED_HEADER, "# swing é", "# static"]
    expected_stips = extract_video_stips(moving_video_path)
    rows = np.loadtxt(output_path, encoding="utf-8")
    assert len(rows) == len(expected_stips) > 0
    np.testing.assert_array_equal(
        rows[:, 4:7].T, [expected_stips.y, expected_stips.x, expected_stips.t]
    )
    np.testing.assert_allclose(rows[:, 9:], expected_stips.descriptors, atol=1e-5)


def test_frame_directories_with_equal_names_get_distinct_headers(tmp_path, run_actlets):
    directories = [tmp_path / "dive/001", tmp_path / "kick/001"]
    for directory in directories:
        directory.mkdir(parents=True)
        for index, frame in enumerate(make_oscillating_square((0, 1), seed=1)):
            cv2.imwrite(str(directory / f"{index}.png"), frame)
    output_path = tmp_path / "points.txt"
    result = run_actlets("stip", *directories, "--out", output_path, "--height", 96, "--workers", 1)
    assert result.returncode == 0
    assert read_comment_lines(output_path)[1:] == [f"# {directory}" for directory in directories]
    rows = np.loadtxt(output_path)
    np.testing.assert_allclose(rows[:, 1], (rows[:, 4] - 1) / 96, atol=1e-5)


def test_existing_output_file_is_not_overwritten(tmp_path, run_actlets):
    (output_path := tmp_path / "points.txt").write_text(EXPECTED_HEADER)
    result = run_actlets("stip", tmp_path / "walk.avi", "--out", output_path)
    assert result.returncode == 1
    assert "already exists" in result.stderr
    assert output_path.read_text() == EXPECTED_HEADER


def test_no_file_is_written_if_no_video_is_readable(tmp_path, run_actlets):
    result = run_actlets("stip", tmp_path / "missing.avi", "--out", tmp_path / "points.txt")
    assert result.returncode == 1
    assert "missing.avi: no such file" in result.stderr
    assert not list(tmp_path.iterdir())
