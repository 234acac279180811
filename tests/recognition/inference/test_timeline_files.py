import json

import pytest

from actlets_common.errors import ActletsError
from actlets_recognition.inference.timeline_files import choose_output_stem, write_timeline
from actlets_recognition.inference.timelines import timeline
from tests.support.action_clips import NOD, SHAKE, make_action_frames
from tests.support.videos import write_video


def test_json_has_the_documented_keys(model, tmp_path):
    video_path = write_video(tmp_path / "a.mp4", make_action_frames(NOD, 8))
    json_path, _, _ = write_timeline(timeline(model, video_path), tmp_path / "a")
    record = json.loads(json_path.read_text())
    expected_keys = ["video", "label", "status", "scores", "segments", "video_digest"]
    assert list(record) == [*expected_keys, "format_version"]
    assert record["video"] == "a.mp4"  # An absolute path is not stored.
    assert list(record["segments"][0]) == ["start", "end", "label", "score", "status"]


@pytest.mark.parametrize("file_name", ["a.json", "a.csv", "a.png"])
def test_unrelated_file_is_not_overwritten(model, tmp_path, file_name):
    video_path = write_video(tmp_path / "a.mp4", make_action_frames(NOD, 8))
    result, user_content = timeline(model, video_path), json.dumps({"video": str(video_path)})
    (tmp_path / file_name).write_text(user_content)
    with pytest.raises(ActletsError, match=f"{file_name}: already exists"):
        write_timeline(result, tmp_path / "a")
    assert (tmp_path / file_name).read_text() == user_content
    assert choose_output_stem(tmp_path, result) == tmp_path / "a-2"


def test_stem_is_reused_only_for_the_same_video_content(model, tmp_path, monkeypatch):
    def write_from_directory(directory_name):
        """Write the timeline of `directory_name`/a.mp4, and return the output stem."""
        monkeypatch.chdir(tmp_path / directory_name)
        result = timeline(model, "a.mp4")
        return write_timeline(result, choose_output_stem(tmp_path / "timelines", result))[0].stem

    for label in (NOD, SHAKE):
        write_video(tmp_path / label / "a.mp4", make_action_frames(label, 8))
    assert list(map(write_from_directory, [NOD, SHAKE, NOD])) == ["a", "a-2", "a"]
    write_video(tmp_path / NOD / "a.mp4", make_action_frames(NOD, 9))
    assert write_from_directory(NOD) == "a-3"
