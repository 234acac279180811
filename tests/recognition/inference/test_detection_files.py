import json

import numpy as np
import pytest

from actlets_common.video.source import Video, VideoError
from actlets_recognition.inference.detection import find_actlets
from actlets_recognition.inference.detection_files import detect
from tests.support.videos import make_noise_frames, write_video


def test_command_writes_detections_and_overlay(moving_block_frames, run_actlets, tmp_path):
    video_path, output_directory = (
        write_video(tmp_path / "a.mp4", moving_block_frames),
        tmp_path / "results",
    )
    process = run_actlets("detect", video_path, "--out", output_directory, "--threshold", -2)
    assert process.returncode == 0
    document = json.loads((output_directory / "detections.json").read_text())
    assert list(document) == [
        *("format_version", "video", "video_digest", "width", "height", "recipe", "detections"),
    ]
    assert document["video"] == "a.mp4"  # An absolute path is not stored.
    assert (document["width"], document["height"]) == (160, 120)
    records, expected_detections = (
        document["detections"],
        list(find_actlets(video_path, threshold=-2)),
    )
    assert list(records[0]) == [
        *("time", "joint", "x", "y", "score", "actlet", "height", "trajectory"),
    ]
    assert [record["joint"] for record in records] == [
        detection.joint for detection in expected_detections
    ]
    assert np.allclose(records[0]["trajectory"], expected_detections[0].trajectory, atol=0.06)
    overlay_frames = np.array(list(Video(output_directory / "overlay.mp4").frames(colour=True)))
    assert overlay_frames.shape == (30, 480, 640, 3)
    # The source is greyscale, so any colour above the legend comes from a detection.
    assert np.ptp(overlay_frames[:, :-30], axis=3).max() > 100


def test_static_video_has_no_detections(moving_block_frames, tmp_path):
    video_path = write_video(tmp_path / "a.mp4", moving_block_frames[:1] * 5)
    assert json.loads(detect(video_path, tmp_path / "results").json.read_text())["detections"] == []


def test_results_are_overwritten_only_for_the_same_video(moving_block_frames, tmp_path):
    output_directory = tmp_path / "results"
    for frame_count in (2, 3, 4, 4):
        detect(write_video(tmp_path / "a.mp4", moving_block_frames[:frame_count]), output_directory)
    frame_counts = {
        path.name: len(list(Video(path).frames())) for path in output_directory.glob("*.mp4")
    }
    assert frame_counts == {"overlay-1.mp4": 2, "overlay-2.mp4": 3, "overlay.mp4": 4}
    documents = [json.loads(path.read_text()) for path in output_directory.glob("*.json")]
    assert len({document["video_digest"] for document in documents}) == 3


def test_truncated_video_leaves_no_output_files(tmp_path):
    video_path = write_video(tmp_path / "a.avi", make_noise_frames(30))
    video_path.write_bytes(video_path.read_bytes()[: video_path.stat().st_size // 2])
    with pytest.raises(VideoError, match="truncated"):
        detect(video_path, tmp_path / "results")
    assert [path.name for path in (tmp_path / "results").iterdir()] == [".actlets"]


@pytest.mark.parametrize("recipe", ["best", "paper"])
def test_two_frame_video_gets_an_overlay(moving_block_frames, tmp_path, recipe):
    video_path = write_video(tmp_path / "a.mp4", moving_block_frames[:2])
    result = detect(video_path, tmp_path / "results", recipe=recipe)
    assert len(list(Video(result.overlay).frames())) == 2
