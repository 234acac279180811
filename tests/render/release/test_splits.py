import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlets_render.config.loading import load_config
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline.job import render_dataset
from actlets_render.release.splits import split_clips
from tests.support.copied_datasets import FIXTURE_DATASET, FIXTURE_DIRECTORY
from tests.support.rendering import get_starter_path

SPLIT_WEIGHTS = {"train": 80, "validation": 10, "test": 10}


def build_clips(*motions):
    template = FIXTURE_DATASET.clips[0]
    return [
        template.model_copy(update={"id": name, "motion": name, "motion_checksum": name})
        for name in motions
    ]


def get_split_by_clip_id(splits):
    return {clip.id: split for split, clips in splits.items() for clip in clips}


@given(st.lists(st.integers(1, 40), min_size=1, max_size=17))
def test_partitions_by_subject_and_fills_splits_in_priority_order(trial_counts):
    clips = build_clips(
        *(
            f"{subject:02d}_{trial:02d}"
            for subject, trial_count in enumerate(trial_counts, start=1)
            for trial in range(trial_count)
        )
    )
    splits = split_clips(clips, SPLIT_WEIGHTS)
    assert set(splits) == set(["train", "test", "validation"][: len(trial_counts)])
    assigned_ids = sorted(clip.id for member_clips in splits.values() for clip in member_clips)
    assert assigned_ids == [clip.id for clip in clips]
    subject_counts = [
        len({clip.id[:2] for clip in member_clips}) for member_clips in splits.values()
    ]
    assert sum(subject_counts) == len(trial_counts)
    assert split_clips(clips[::-1], SPLIT_WEIGHTS) == splits


def test_equal_subject_numbers_and_duplicate_files_are_in_one_split():
    clips = build_clips("07_01", "007_02", "07_03 copy", "renamed", "09_01", *"abcdefg")
    clips[3] = clips[3].model_copy(update={"motion_checksum": "09_01"})
    for test_weight in range(5, 50, 5):
        weights = {"train": 50, "validation": 50 - test_weight, "test": test_weight}
        split_by_id = get_split_by_clip_id(split_clips(clips, weights))
        assert split_by_id["07_01"] == split_by_id["007_02"] == split_by_id["07_03 copy"]
        assert split_by_id["renamed"] == split_by_id["09_01"]


@pytest.mark.parametrize(
    ("first_trial", "second_trial"),
    [
        ("18_01", "19_01"),
        ("33_01", "34_02"),
        ("60_01", "61_01"),
        ("18_01", "20_05"),  # one skeleton
        ("77_01", "139_02"),
    ],
)
def test_partners_and_subjects_with_one_skeleton_are_in_one_split(first_trial, second_trial):
    split_by_id = get_split_by_clip_id(
        split_clips(build_clips(first_trial, second_trial, "a"), SPLIT_WEIGHTS)
    )
    assert split_by_id[first_trial] == split_by_id[second_trial] != split_by_id["a"]


def test_copies_with_other_line_endings_are_in_one_split(tmp_path):
    content = get_starter_path("run_1").read_bytes()
    (tmp_path / "motions").mkdir()
    (tmp_path / "motions" / "lf.bvh").write_bytes(content)
    (tmp_path / "motions" / "crlf.bvh").write_bytes(content.replace(b"\n", b"\r\n"))
    (tmp_path / "motions" / "walk.bvh").write_bytes(get_starter_path("walk_1").read_bytes())
    settings = {"motions": tmp_path / "motions", "out": tmp_path / "dataset"}
    render_dataset(load_config(None, ["max_seconds=0.1", "resolution=64x48"], settings), workers=1)
    split_by_id = get_split_by_clip_id(
        split_clips(Dataset.open(settings["out"]).clips, SPLIT_WEIGHTS)
    )
    assert split_by_id["lf"] == split_by_id["crlf"] != split_by_id["walk"]


def test_motions_with_one_stem_or_a_cmu_name_may_be_in_different_splits():
    clips = [
        clip.model_copy(
            update={"motion": "01_01", "motion_path": f"{clip.id}/01_01.bvh", "cmu_trial": ""}
        )
        for clip in build_clips(*"abc")
    ]
    assert len(split_clips(clips, SPLIT_WEIGHTS)) == 3


def test_non_cmu_motions_are_split_in_proportion_to_the_weights():
    clips = build_clips(*(f"motion{index}" for index in range(100)))
    assert [*map(len, split_clips(clips, SPLIT_WEIGHTS).values())] == [80, 10, 10]
    assert list(split_clips(clips, {"train": 0, "validation": 0, "test": 1})) == ["test"]


def test_assignment_matches_the_format_1_fixture():
    expected_splits = {
        clip.id: clip.split for clip in Dataset.open(FIXTURE_DIRECTORY / "release-1").clips
    }
    assert (
        get_split_by_clip_id(split_clips(FIXTURE_DATASET.clips, SPLIT_WEIGHTS)) == expected_splits
    )
