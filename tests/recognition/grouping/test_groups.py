import shutil
from itertools import product

import av
import cv2
import numpy as np
import pytest

from actlets_common.errors import DatasetError
from actlets_recognition import fitting
from actlets_recognition.classification.classifier import Classifier
from tests.support.evaluation import evaluate_directory
from tests.support.fake_channels import FirstFrameChannel
from tests.support.recordings import make_recording
from tests.support.video_variants import add_black_bars
from tests.support.videos import write_video


def remux_video(source_path, output_path):
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(source_path) as source, av.open(output_path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                output.mux(packet)


def write_copies(original_path, frames, directory):
    """Write each type of copy of `frames`, in a group directory of its own."""
    remux_video(original_path, directory / "remuxed/copy.mkv")
    write_video(directory / "re-encoded/copy.webm", frames)
    write_video(directory / "resized/copy.mp4", [cv2.resize(frame, (192, 144)) for frame in frames])
    write_video(directory / "trimmed/copy.mp4", frames[9:27])
    write_video(directory / "mirrored/copy.mp4", [frame[:, ::-1] for frame in frames[3:]])
    write_video(directory / "letterboxed/copy.mp4", add_black_bars(frames, top=16))
    write_video(directory / "doubled_rate/copy.mp4", np.repeat(frames, 2, axis=0), fps=50)


def write_fixed_camera_clips(directory):
    """Write two classes of five different takes in one scene."""
    for seed in range(10):
        write_video(directory / "ab"[seed % 2] / f"{seed}.mp4", make_recording(0, seed))


def write_recordings(directory):
    """Write two classes of three recordings, each cut into three clips, with no group directory."""
    for scene_seed, number in product(range(6), range(3)):
        clip_seed = 3 * scene_seed + number
        frames = make_recording(scene_seed, clip_seed, pan_offset=3 * number)
        write_video(directory / "ab"[scene_seed % 2] / f"{clip_seed:02}.mp4", frames)


def list_groups(evaluation):
    """Return the groups as sorted lists of file stems, and check that no fold splits one."""
    groups = np.array([example.group for example in evaluation.examples])
    for fold in evaluation.folds:
        assert set(groups[fold.train_indices]).isdisjoint(groups[fold.test_indices])
    stems = np.array([example.source.path.stem for example in evaluation.examples])
    return sorted(sorted(stems[groups == group].tolist()) for group in set(groups))


def test_clips_of_one_recording_are_grouped_and_logged(tmp_path, capsys):
    write_recordings(tmp_path)
    groups = list_groups(evaluate_directory("folder", tmp_path))
    assert groups == [[f"{3 * scene + number:02}" for number in range(3)] for scene in range(6)]
    log = capsys.readouterr().err
    assert "The 18 clips form 6 group(s)" in log
    assert ", ".join(str(tmp_path / "a" / f"0{number}.mp4") for number in range(3)) in log


def test_fit_validates_and_calibrates_on_content_groups(tmp_path, monkeypatch):
    write_recordings(tmp_path)
    group_counts = []
    fit_classifier = Classifier.fit

    def record_groups(channels, labels, groups):
        group_counts.append(len(set(groups)))
        return fit_classifier(channels, labels, groups)

    monkeypatch.setattr(Classifier, "fit", record_groups)
    monkeypatch.setattr(fitting, "resolve_channels", lambda *_, **__: [FirstFrameChannel()])
    # The channel encodes only the scene, which is independent of the class.
    assert fitting.fit(tmp_path, workers=1).accuracy.mean_class_accuracy < 75
    assert group_counts == [6]


def test_copies_are_grouped_with_their_original_under_a_fixed_camera(tmp_path):
    write_fixed_camera_clips(tmp_path)
    write_copies(tmp_path / "a/0.mp4", make_recording(0, 0), tmp_path / "a")
    evaluation = evaluate_directory("folder", tmp_path)
    assert list_groups(evaluation) == [
        ["0", *["copy"] * 7],
        *([str(seed)] for seed in range(1, 10)),
    ]
    assert any("accuracy applies to that scene" in note for note in evaluation.notes)


def test_content_merges_group_directories(tmp_path):
    for seed in range(8):
        directory = tmp_path / "ab"[seed % 2] / f"group{seed}"
        for number in range(2):
            frames = make_recording(seed, 2 * seed + number)
            write_video(directory / f"{seed}{number}.mp4", frames)
    remux_video(tmp_path / "a/group0/00.mp4", tmp_path / "a/group2/copy.mkv")
    write_video(tmp_path / "b/group3/same_scene.mp4", make_recording(1, 99))
    groups = list_groups(evaluate_directory("folder", tmp_path))
    assert groups[:2] == [["00", "01", "20", "21", "copy"], ["10", "11", "30", "31", "same_scene"]]
    assert len(groups) == 6


@pytest.mark.parametrize("copy_type", ["exact", "remuxed", "re-encoded", "trimmed"])
def test_one_clip_in_two_classes_is_an_error(tmp_path, copy_type):
    write_fixed_camera_clips(tmp_path / "clips")
    original_path = tmp_path / "clips/a/0.mp4"
    write_copies(original_path, make_recording(0, 0), tmp_path)
    (tmp_path / "exact").mkdir()
    shutil.copy(original_path, tmp_path / "exact/copy.mp4")
    shutil.copytree(tmp_path / copy_type, tmp_path / "clips/b", dirs_exist_ok=True)
    with pytest.raises(DatasetError, match=r"b/copy\.\w+: is the same clip as .*a/0\.mp4, but in"):
        evaluate_directory("folder", tmp_path / "clips")


def test_mirror_images_and_overlapping_segments_may_have_different_classes(tmp_path):
    write_fixed_camera_clips(tmp_path)
    write_video(tmp_path / "b/mirror.mp4", [frame[:, ::-1] for frame in make_recording(0, 0)])
    write_video(tmp_path / "b/overlap.mp4", make_recording(0, 0, 40)[10:])
    assert ["0", "mirror", "overlap"] in list_groups(evaluate_directory("folder", tmp_path))


def test_one_motion_in_different_scenes_is_not_a_copy(tmp_path):
    for seed in range(6):
        write_video(tmp_path / "ab"[seed % 2] / f"{seed}.mp4", make_recording(seed, 0))
    assert len(list_groups(evaluate_directory("folder", tmp_path))) == 6


def test_one_recording_per_class_gives_no_accuracy(tmp_path, monkeypatch):
    for seed in range(8):
        frames = [frame // (1 + 2 * (seed % 2)) for frame in make_recording(seed % 2, seed)]
        write_video(tmp_path / "ab"[seed % 2] / f"{seed}.mp4", frames)
    monkeypatch.setattr(fitting, "resolve_channels", lambda *_, **__: [FirstFrameChannel()])
    assert fitting.fit(tmp_path, workers=1).accuracy is None
    with pytest.raises(DatasetError, match="every class has only one group"):
        evaluate_directory("folder", tmp_path)


def test_one_take_per_class_from_a_fixed_camera_can_be_cross_validated(tmp_path):
    for seed in range(10):
        frames = make_recording(0, seed)
        for frame in frames:  # An object that is present only in this class's take.
            frame[:32, 96 * (seed % 2) :][:, :32] = 255 * (seed % 2)
        write_video(tmp_path / "ab"[seed % 2] / f"{seed}.mp4", frames)
    evaluation = evaluate_directory("folder", tmp_path)
    assert len(list_groups(evaluation)) == 10
    assert any("may all be from one recording" in note for note in evaluation.notes)


def test_published_folds_are_not_regrouped(tmp_path):
    for seed, (actor, label) in enumerate(product(["ann", "bob", "cy"], ["run", "walk"])):
        write_video(tmp_path / f"{actor}_{label}.mp4", make_recording(seed % 2, seed))
    groups = list_groups(evaluate_directory("weizmann", tmp_path))
    assert groups == [[f"{actor}_run", f"{actor}_walk"] for actor in ("ann", "bob", "cy")]


def test_flat_everyday_clips_are_grouped_by_source_video(tmp_path, real_data_directory):
    for label in ("brush_hair", "pour", "pullup"):
        (tmp_path / label).mkdir()
        for path in (real_data_directory / "everyday" / label).glob("*/*.mp4"):
            (tmp_path / label / path.name).symlink_to(path)
    groups = list_groups(evaluate_directory("folder", tmp_path))
    sources = [{stem.split("_")[-2] for stem in stems} for stems in groups]
    assert sum(len(names) > 1 for names in sources) <= 1
    assert sum(map(len, sources)) <= len(set().union(*sources)) + 2


def test_weizmann_scene_grouping_allows_five_folds(real_data_directory):
    evaluation = evaluate_directory("folder", real_data_directory / "weizmann")
    assert len(list_groups(evaluation)) > 45
    assert len(evaluation.folds) == 20
