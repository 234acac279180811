import pytest

from actlets_common.errors import DatasetError
from actlets_recognition.evaluation.protocols import base, open_protocol
from tests.support.evaluation import create_empty_files


@pytest.mark.parametrize(
    ("protocol_name", "relative_paths", "expected_message"),
    [
        ("youtube", ["a/1.mp4"], "contains no clips with the layout <class>/v_"),
        ("youtube", ["old/v_golf_01_01.avi", "new/v_golf_01_01.mpg"], "one copy of the dataset"),
        ("weizmann", ["ido_run.avi", "ido_walk.avi"], "cannot be split"),
        ("folder", ["a/1.mp4", "a/2.mp4"], "at least two classes"),
        ("folder", ["a/1.mp4", "b/1.mp4"], "cannot be split"),
        ("folder", ["b/1.mp4", "a/" * 20 + "1.mp4"], "maximum directory depth of 12"),
        (
            "folder",
            [f"{label}/{number}.mp4" for label in "ab" for number in range(3)],
            "the limit is 5",
        ),
        ("hmdb", [], "Choose from: ucf-sports"),
    ],
)
def test_invalid_dataset_is_rejected_on_construction(
    tmp_path, monkeypatch, protocol_name, relative_paths, expected_message
):
    monkeypatch.setattr(base, "MAX_CLIP_COUNT", 5)
    create_empty_files(tmp_path, *relative_paths)
    with pytest.raises(DatasetError, match=expected_message):
        open_protocol(protocol_name, tmp_path)
