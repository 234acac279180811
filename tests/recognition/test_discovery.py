import logging

import pytest

from actlets_recognition import discovery
from actlets_recognition.discovery import find_clips
from tests.support.evaluation import create_empty_files
from tests.support.images import make_still_image
from tests.support.video_variants import write_frame_directory
from tests.support.videos import make_numbered_frames


def test_elementary_streams_are_clips(tmp_path):
    create_empty_files(tmp_path, "a.264", "b.H264", "c.hevc", "d.mjpeg")
    assert find_clips(tmp_path) == sorted(tmp_path.iterdir())


@pytest.mark.parametrize("names", [["cat", "dog", "tree"], ["thumb1", "thumb2", "thumb3"]])
def test_unrelated_stills_are_skipped_files(tmp_path, names):
    frame_directory = write_frame_directory(tmp_path / "frames", make_numbered_frames(3))
    paths = [tmp_path / f"thumbnails/{name}.jpg" for name in names]
    paths[0].parent.mkdir()
    for seed, path in enumerate(paths):
        make_still_image(seed).save(path)
    assert find_clips(tmp_path) == [frame_directory]
    assert discovery.find_skipped_files(tmp_path) == [frame_directory / "notes.txt", *paths]


def test_skipped_files_are_counted_and_named(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("actlets"), "handlers", [caplog.handler])
    create_empty_files(tmp_path, "a.mp4", "b.braw", "c/d.txt", ".hidden", "Thumbs.db", ".git/e")
    assert discovery.expand_clip_paths([tmp_path]) == [tmp_path / "a.mp4"]
    assert caplog.messages[0] == (
        f"{tmp_path}: Skipped 2 files that are neither videos nor frames of a clip: b.braw, c/d.txt"
    )


def test_frames_of_the_given_directory_are_not_skipped(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("actlets"), "handlers", [caplog.handler])
    create_empty_files(tmp_path, "1.jpg", "2.jpg")
    assert discovery.expand_clip_paths([tmp_path]) == [tmp_path]
    assert caplog.messages == []


def test_many_files_of_one_type_do_not_truncate_the_list_of_another_type(tmp_path):
    paths = [*(tmp_path / f"{index}.json" for index in range(100)), tmp_path / "z.braw"]
    description = discovery.describe_skipped_files(paths, tmp_path)
    assert description.startswith("Skipped 101 files")
    assert "80 more .json" in description
    assert "z.braw" in description


def test_annotations_of_a_benchmark_are_not_reported(tmp_path):
    annotation_names = ["a/gt/1.tif.txt", "a/1.jpg", "a/b.xgtf", "joints.mat", "README"]
    create_empty_files(tmp_path, "a/a.avi", "a/b.avi.part", *annotation_names)
    skipped_paths = discovery.find_skipped_files(tmp_path, ignore_annotations=True)
    assert skipped_paths == [tmp_path / "a/b.avi.part"]
