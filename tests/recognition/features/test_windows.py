import pytest

from actlets_common.video.source import Video
from actlets_recognition.features.windows import iterate_windows
from tests.support.videos import decode_frame_numbers, make_numbered_frames, write_video


@pytest.mark.parametrize(
    ("frame_count", "expected_starts"), [(8, [0]), (21, [0]), (30, [0, 10]), (32, [0, 10])]
)
def test_windows_cover_the_video_in_every_frame_format(tmp_path, frame_count, expected_starts):
    video = Video(write_video(tmp_path / "a.mp4", make_numbered_frames(frame_count), fps=20))
    actual = [
        (
            decode_frame_numbers(window.frames(fps=20)),
            decode_frame_numbers(window.frames(height=24, fps=10)),
        )
        for window in iterate_windows(video, duration=1, stride=0.5)
    ]
    expected = [list(range(start, min(start + 20, frame_count))) for start in expected_starts]
    assert actual == [(frame_numbers, frame_numbers[::2]) for frame_numbers in expected]
