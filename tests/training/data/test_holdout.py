import pytest

from actlets_render.dataset.records import Clip
from actlets_training.data.holdout import split_clips


@pytest.mark.parametrize(
    ("motion_count", "expected_holdout_count"), [(1, 0), (2, 1), (30, 5), (2000, 150)]
)
def test_split_is_disjoint_by_motion(motion_count, expected_holdout_count):
    common_fields = {"character": "", "background": "", "frames": 30, "fps": 25}
    clips = [
        Clip(id=f"{motion}{view}", motion=str(motion), view=view, **common_fields)
        for motion in range(motion_count)
        for view in ("front", "left")
    ]
    train_clips, holdout_clips = split_clips(clips, seed=0)
    assert len(train_clips) == 2 * (motion_count - expected_holdout_count)
    assert len(holdout_clips) == 2 * expected_holdout_count
    assert {clip.motion for clip in train_clips}.isdisjoint(clip.motion for clip in holdout_clips)


@pytest.mark.parametrize(
    ("first_fields", "second_fields"),
    [
        ({"motion_checksum": "1"}, {"motion_checksum": "1"}),
        ({"motion_fingerprint": "a-b-c"}, {"motion_fingerprint": "d-b-e"}),
        ({"cmu_trial": "77_01"}, {"cmu_trial": "139_01"}),
        ({"cmu_trial": "18_01"}, {"cmu_trial": "19_01"}),
        ({"motion": "14_31"}, {"motion": "14_36"}),
        ({"motion": "60_02"}, {"motion": "61_02"}),
    ],
    ids=["bytes", "formatting", "cmu-copy", "cmu-take", "old-record-copy", "old-record-take"],
)
def test_copies_and_halves_of_a_take_are_held_out_together(first_fields, second_fields):
    common_fields = {"character": "", "background": "", "view": "", "frames": 30, "fps": 25}
    clips = [
        Clip(id=name, **{"motion": name} | fields, **common_fields)
        for name, fields in {"first": first_fields, "second": second_fields, "other": {}}.items()
    ]
    holdout_id_tuples = {
        tuple(clip.id for clip in split_clips(clips, seed)[1]) for seed in range(12)
    }
    assert holdout_id_tuples == {("first", "second"), ("other",)}
