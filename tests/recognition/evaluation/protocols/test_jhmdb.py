import pytest

from actlets_common.errors import DatasetError
from actlets_recognition.evaluation.protocols import open_protocol
from tests.support.evaluation import create_empty_files, list_clip_paths, list_folds

CLASSES = ("catch", "kick_ball")


def write_split_files(directory, name_template, split_texts):
    directory.mkdir(exist_ok=True)
    for label in CLASSES:
        for split_number, text in enumerate(split_texts, 1):
            path = directory / name_template.format(label, split_number)
            path.write_bytes(text.encode("utf-8-sig"))


@pytest.mark.parametrize("name_template", ["{}_test_split{}.txt", "{}_test_split_{}.txt"])
def test_folds_follow_the_largest_set_of_split_files(tmp_path, name_template):
    for label in CLASSES:
        video_directory = tmp_path / "ReCompress_Videos" / label
        create_empty_files(video_directory, "a.b_(1).avi", "c.avi", "unlisted.avi")
        image_directory = tmp_path / "Rename_Images" / label
        create_empty_files(image_directory, "c/1.png", "c/2.png", "d/1.png", "d/2.png")
    split_texts = [
        "a.b_(1).avi 1 \r\nc.avi 2\r\nd.avi 1\r\n\r\n",
        "a.b_(1).avi 2\nc.avi 1\nd.avi 0",
    ]
    write_split_files(tmp_path / "splits", name_template, split_texts)
    write_split_files(tmp_path, "{}_test_split_{}.txt", ["c.avi 1"])
    protocol = open_protocol("jhmdb", tmp_path)
    first_fold, second_fold = list_folds(protocol)
    assert list_clip_paths(protocol, first_fold.train_indices)[:2] == [
        "ReCompress_Videos/catch/a.b_(1).avi",
        "Rename_Images/catch/d",
    ]
    test_paths = list_clip_paths(protocol, first_fold.test_indices)
    assert test_paths == list_clip_paths(protocol, second_fold.train_indices)
    assert test_paths[0] == "ReCompress_Videos/catch/c.avi"
    coverage = protocol.describe_partial_coverage()
    assert coverage == "6 of 928 clips, in 2 of 21 classes, with 2 of 3 splits"


def test_missing_or_malformed_split_file_is_reported(tmp_path):
    create_empty_files(tmp_path, "catch/a.avi")
    with pytest.raises(DatasetError, match="no split files"):
        open_protocol("jhmdb", tmp_path)
    write_split_files(tmp_path, "{}_test_split{}.txt", ["a.avi 1\nb.avi"])
    with pytest.raises(DatasetError, match=r"catch_test_split1\.txt, line 2: .* got 'b\.avi'"):
        open_protocol("jhmdb", tmp_path)
