from collections import Counter

import pytest

from actlets_recognition.evaluation.protocols import open_protocol
from tests.support.evaluation import create_empty_files, list_clip_paths, list_folds
from tests.support.video_variants import write_frame_directory
from tests.support.videos import make_numbered_frames, write_video

FRAMES = make_numbered_frames(5)


def test_finds_all_clip_formats_and_excludes_the_mirrored_test_clip_from_training(tmp_path):
    create_empty_files(
        tmp_path / "ucf_sports_actions/ucf action",
        *("Diving-Side/001/a.avi", "Diving-Side/001/a.jpg", "Diving-Side/001/b.jpg"),
        *("Diving-Side/001/gt/a.tif.txt", "Diving-Side/008/a.jpg", "Diving-Side/008/b.jpg"),
        *("Golf-Swing-Back/001/jpeg/a.jpg", "Golf-Swing-Side/001/gt/a.tif.txt"),
    )
    write_video(tmp_path / "ucf_sports_actions/ucf action/Diving-Side/001/a.avi", FRAMES[:2])
    protocol = open_protocol("ucf-sports", tmp_path)
    assert [path.split("action/")[1] for path in list_clip_paths(protocol)[::2]] == [
        "Diving-Side/001/a.avi",
        "Diving-Side/008",
        "Golf-Swing-Back/001/jpeg",
        "Golf-Swing-Side/001",
    ]
    assert {example.label for example in protocol.examples} == {"dive", "golf_swing"}
    folds = list_folds(protocol)
    assert len(folds) == 4
    for fold in folds:
        (test_source,) = (protocol.examples[index].source for index in fold.test_indices)
        train_sources = [protocol.examples[index].source for index in fold.train_indices]
        assert not test_source.mirrored
        assert test_source.path not in {source.path for source in train_sources}
        assert Counter(source.mirrored for source in train_sources) == {False: 3, True: 3}


def test_clips_outside_the_numbered_directories_are_reported(tmp_path):
    create_empty_files(
        tmp_path,
        *("Lifting/001/a.avi", "Lifting/001/jpeg/1.jpg", "Lifting/001/jpeg/2.jpg"),
        *("Run-Side/001/1.jpg", "Run-Side/001/2.jpg", "Walking/001/a.avi"),
    )
    assert open_protocol("ucf-sports", tmp_path).notes == [
        "Skipped 1 clip(s) outside the numbered directories, such as Walking/001/a.avi"
    ]


@pytest.mark.parametrize(
    ("frame_counts", "expected"),
    [
        ({"": 5, "a.avi": 1}, ""),
        ({"jpeg": 5, "a.avi": 4}, "jpeg"),
        ({"": 5, "a.avi": 5}, "a.avi"),
        ({"": 2, "jpeg": 5}, "jpeg"),
        ({"a.avi": 1, "b.avi": 3}, "b.avi"),
    ],
)
def test_source_with_the_most_frames_is_used(tmp_path, frame_counts, expected):
    create_empty_files(tmp_path, "Run-Side/001/a.avi")
    directory = tmp_path / "Lifting/001"
    for name, frame_count in frame_counts.items():
        write_clip = write_video if name.endswith(".avi") else write_frame_directory
        write_clip(directory / name, FRAMES[:frame_count])
    assert open_protocol("ucf-sports", tmp_path).examples[0].source.path == directory / expected
