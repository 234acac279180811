import numpy as np
import pytest

import actlets
from tests.support.recordings import make_recording
from tests.support.videos import write_video


@pytest.fixture
def video_paths(tmp_path):
    """Two clips of each of four recordings."""
    return [
        write_video(tmp_path / f"{seed}.mp4", make_recording(seed // 2, seed)) for seed in range(8)
    ]


def test_group_videos_merges_content_with_given_groups(video_paths):
    labels = np.repeat(["a", "b"], 4)
    assert actlets.group_videos(video_paths, labels).tolist() == [0, 0, 2, 2, 4, 4, 6, 6]
    groups = ["ann", "b", "c", "d", "ann", "f", "g", "h"]
    assert actlets.group_videos(video_paths, labels, groups).tolist() == [0, 0, 2, 2, 0, 0, 6, 6]
    with pytest.raises(ValueError, match=r"labels must have shape \(8,\), got \(2,\)"):
        actlets.group_videos(video_paths, ["a", "b"])


def test_classifier_rejects_one_clip_with_two_labels(video_paths):
    classifier = actlets.ActletClassifier(channels=["actlet"])
    with pytest.raises(actlets.ActletsError, match="in two classes"):
        classifier.fit([video_paths[0], video_paths[2], video_paths[0]], ["a", "b", "b"])
