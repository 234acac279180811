import csv
import json

import cv2
import numpy as np
import pytest

from actlets_recognition.discovery import find_clips
from actlets_recognition.inference.timelines import timeline
from tests.support.action_clips import NOD, SHAKE, make_action_frames
from tests.support.videos import write_video


def test_static_video_is_one_unlabelled_segment(model, tmp_path):
    rng = np.random.default_rng(0)
    (image,) = make_action_frames(NOD, 1)
    frames = [image + rng.integers(0, 6, image.shape, np.uint8) for _ in range(80)]
    (segment,) = timeline(model, write_video(tmp_path / "a.mp4", frames)).segments
    assert (segment.start, segment.end, segment.label) == (0, 3.2, None)


def test_command_segments_actions_and_pauses(model_path, run_actlets, tmp_path):
    nod_frames, shake_frames = make_action_frames(NOD, 100), make_action_frames(SHAKE, 100)
    static_frames = shake_frames[-1:] * 75
    video_paths = ["a/long.mp4", "b/long.mp4"]
    write_video(tmp_path / video_paths[0], nod_frames + shake_frames + static_frames + shake_frames)
    write_video(tmp_path / video_paths[1], shake_frames[:10])
    process = run_actlets("predict", model_path, *video_paths, "--timeline", "--json", cwd=tmp_path)
    assert process.returncode == 0
    output_directory = tmp_path / "timelines"
    records = [
        json.loads((output_directory / name).read_text()) for name in ("long.json", "long-2.json")
    ]
    assert records == list(map(json.loads, process.stdout.splitlines()))
    segments = records[0]["segments"]
    assert [segment["label"] for segment in segments] == [NOD, SHAKE, None, SHAKE]
    end_times = [segment["end"] for segment in segments]
    assert end_times == pytest.approx([4, 8, 11, 15], abs=0.6)
    assert [segment["start"] for segment in segments] == [0, *end_times[:-1]]
    with (output_directory / "long.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == [f"'{NOD}", SHAKE, "", SHAKE]
    assert cv2.imread(str(output_directory / "long.png")).shape[1] > 1000
    # The two plots must not be discovered as a frame directory.
    assert find_clips(tmp_path) == [tmp_path / name for name in video_paths]
